// A block of a table's rows as doubles, feature by feature, for just the features a forest tests.
#pragma once

#include <cstdint>
#include <vector>

#include "data/table.h"
#include "model/forest.h"

namespace gradwood {

struct UsedFeatures {
  static constexpr uint32_t kUnused = UINT32_MAX;

  UsedFeatures(const Forest& forest, size_t features);

  std::vector<FeatureId> ids;
  std::vector<uint32_t> positions;  // of each of the table's features in `ids`
};

class Tile {
 public:
  Tile(const Table& table, const UsedFeatures& used, size_t height);

  size_t height() const { return height_; }

  // Reads at most that many rows. A feature's values start at its position × the height, and after
  // the last feature comes one of only missing values.
  const double* load(Range rows);

 private:
  template <class Value>
  void transpose(Range rows);
  void scatter(Range rows);

  const Table* table_;
  const UsedFeatures* used_;
  size_t height_;
  std::vector<double> values_;
  std::vector<double> stored_;
  std::vector<size_t> written_;  // the cells that do not hold their feature's absent value
};

}  // namespace gradwood
