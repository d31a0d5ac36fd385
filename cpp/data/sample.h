// The rows that cuts are chosen from. A small table is taken whole.
#pragma once

#include <cstdint>
#include <vector>

#include "core/span.h"
#include "data/table.h"

namespace gradwood {

// Weights become integers, so that dense and sparse copies of a table add up to the same bits.
constexpr int kWeightBits = 40;
constexpr int64_t kUnitWeight = int64_t{1} << (kWeightBits - 1);

struct WeightedValue {
  double value;
  int64_t weight;
};

// The share of a table's rows that its sample has, and whether a row is among that share. The
// rows of a smaller share are all among those of a larger one.
double sample_share(size_t rows, size_t features);
bool is_sampled(size_t row, double share);

class Sample {
 public:
  // Space that one thread reuses from feature to feature.
  struct Scratch {
    std::vector<double> values;
    std::vector<int64_t> keys, spare_keys;
    std::vector<WeightedValue> pairs, spare_pairs;
  };

  Sample(const Table& table, Span<const double> weights);

  // Of a share of these rows, which come from a table whose largest weight is `heaviest`.
  Sample(const Table& table, Span<const double> weights, double heaviest, double share);

  const Table& table() const { return table_; }
  size_t rows() const { return rows_.size(); }

  // The feature's distinct present values in ascending order, each with its total weight.
  void distinct_values(FeatureId feature, Scratch& scratch, std::vector<WeightedValue>& out) const;

 private:
  void transpose_sparse_rows();
  int64_t weight(size_t position) const {
    return weights_.empty() ? kUnitWeight : weights_[position];
  }

  const Table& table_;
  std::vector<RowId> rows_;
  std::vector<int64_t> weights_;  // empty when every row weighs 1
  int64_t total_weight_ = 0;
  // A sparse table's sampled entries, feature by feature.
  std::vector<size_t> entry_starts_;
  std::vector<WeightedValue> entries_;
};

}  // namespace gradwood
