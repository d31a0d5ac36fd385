// Between a user's table and the one with stand-ins. A threshold on a stand-in is a set of its
// source's categories, so a forest on the one is an ordinary forest on the other.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/forest.h"
#include "train/level_effects.h"

namespace gradwood {

// A table with the memory that it reads, besides that of the original.
struct RestatedTable {
  std::vector<std::vector<uint8_t>> codes;
  std::vector<int64_t> row_starts;
  std::vector<int32_t> features;
  std::vector<double> values;
  std::vector<double> absent;
  std::optional<Table> table;
};

class StandIns {
 public:
  StandIns(std::vector<StandIn> all, size_t features);

  // For each feature of a restated table, the original's that it comes from.
  const std::vector<FeatureId>& sources() const { return sources_; }
  bool stands_in(FeatureId feature) const { return at_[feature] != nullptr; }

  const std::vector<StandIn>& all() const { return all_; }
  size_t original_features() const { return features_; }

  // Training rows have `folds`, and other rows none.
  std::unique_ptr<RestatedTable> restate(const Table& table, Span<const uint8_t> folds) const;

  // Each set's split keeps, as a negative threshold, which stand-in and code it came from. The
  // rounds before the `first` are on the original columns already.
  void to_sets(Forest& forest, size_t first) const;

  // The inverse. It returns false, and spoils the forest, unless the sets are these stand-ins'.
  bool to_thresholds(Forest& forest) const;

  StandIns(const StandIns&) = delete;

 private:
  void restate_sparse(const Table& table, RestatedTable& out) const;

  std::vector<StandIn> all_;
  size_t features_;
  std::vector<const StandIn*> at_;  // each feature of a restated table, or null
  std::vector<FeatureId> sources_;
};

}  // namespace gradwood
