#include "data/sample.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/bits.h"
#include "core/radix_sort.h"
#include "core/random.h"

namespace gradwood {
namespace {

// The least gives each of 256 bins 128 rows; a table of few columns can afford to look at more.
constexpr size_t kFewestRows = size_t{1} << 15U;
constexpr size_t kMostRows = size_t{1} << 18U;
constexpr size_t kAffordableCells = size_t{1} << 21U;

std::vector<RowId> choose_rows(size_t count, double share) {
  std::vector<RowId> rows;
  for (RowId row = 0; row < count; ++row) {
    if (is_sampled(row, share)) rows.push_back(row);
  }
  return rows;
}

std::vector<int64_t> integer_weights(Span<const double> weights, const std::vector<RowId>& rows,
                                     double heaviest) {
  if (weights.empty()) return {};
  int exponent = 0;
  std::frexp(heaviest, &exponent);
  std::vector<int64_t> integers(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    integers[i] = std::max<int64_t>(
        1, round_to_integer(std::ldexp(weights[rows[i]], kWeightBits - exponent)));
  }
  return integers;
}

void append(std::vector<WeightedValue>& distinct, double value, int64_t weight) {
  if (std::isnan(value)) return;
  if (!distinct.empty() && distinct.back().value == value) {
    distinct.back().weight += weight;
  } else {
    distinct.push_back({value + 0.0, weight});  // adding zero turns −0 into 0
  }
}

// The same as appending each value with one unit of weight, but without branches.
void count_runs(const std::vector<int64_t>& sorted, std::vector<WeightedValue>& distinct) {
  const auto first = std::lower_bound(sorted.begin(), sorted.end(), ordered_key(-HUGE_VAL));
  const auto last = std::upper_bound(first, sorted.end(), ordered_key(HUGE_VAL));
  distinct.resize(static_cast<size_t>(last - first));
  size_t count = 0;
  int64_t previous = INT64_MIN;
  int64_t weight = 0;
  for (auto key = first; key != last; ++key) {
    const bool is_new = *key != previous;
    previous = *key;
    count += is_new ? 1 : 0;
    weight = (weight & (int64_t{is_new} - 1)) + kUnitWeight;
    distinct[count - 1] = {from_ordered_key(previous), weight};
  }
  distinct.resize(count);
}

}  // namespace

double sample_share(size_t rows, size_t features) {
  const size_t wanted =
      std::clamp(kAffordableCells / std::max<size_t>(features, 1), kFewestRows, kMostRows);
  return static_cast<double>(wanted) / static_cast<double>(std::max(wanted, rows));
}

// The user's seed plays no part, so one binning serves every seed.
bool is_sampled(size_t row, double share) {
  return RandomKey(0).with(Purpose::kCutSample).with(row).chance(share);
}

Sample::Sample(const Table& table, Span<const double> weights)
    : Sample(table, weights,
             weights.empty() ? 1 : *std::max_element(weights.begin(), weights.end()),
             sample_share(table.rows(), table.features())) {}

Sample::Sample(const Table& table, Span<const double> weights, double heaviest, double share)
    : table_(table),
      rows_(choose_rows(table.rows(), share)),
      weights_(integer_weights(weights, rows_, heaviest)) {
  for (size_t i = 0; i < rows_.size(); ++i) total_weight_ += weight(i);
  if (table.is_sparse()) transpose_sparse_rows();
}

void Sample::transpose_sparse_rows() {
  entry_starts_.assign(table_.features() + 1, 0);
  for (const RowId row : rows_) {
    for (const int32_t feature : table_.stored_features(row)) {
      ++entry_starts_[static_cast<size_t>(feature) + 1];
    }
  }
  std::partial_sum(entry_starts_.begin(), entry_starts_.end(), entry_starts_.begin());
  entries_.resize(entry_starts_.back());
  std::vector<size_t> next = entry_starts_;
  std::vector<double> values;
  for (size_t position = 0; position < rows_.size(); ++position) {
    const Span<const int32_t> stored = table_.stored(rows_[position], values);
    for (size_t i = 0; i < stored.size(); ++i) {
      entries_[next[static_cast<size_t>(stored[i])]++] = {values[i], weight(position)};
    }
  }
}

void Sample::distinct_values(FeatureId feature, Scratch& scratch,
                             std::vector<WeightedValue>& out) const {
  auto& [values, keys, spare_keys, pairs, spare_pairs] = scratch;
  if (table_.is_sparse()) {
    pairs.assign(entries_.data() + entry_starts_[feature],
                 entries_.data() + entry_starts_[feature + 1]);
    int64_t absent_weight = total_weight_;
    for (const WeightedValue& entry : pairs) absent_weight -= entry.weight;
    if (absent_weight > 0) pairs.push_back({table_.absent(feature), absent_weight});
  } else {
    values.resize(rows_.size());
    table_.read(feature, rows_, values.data());
    if (weights_.empty()) {  // bare keys sort in half the time
      keys.resize(values.size());
      std::transform(values.begin(), values.end(), keys.begin(), ordered_key);
      radix_sort(keys, spare_keys, [](int64_t key) { return key; });
      count_runs(keys, out);
      return;
    }
    pairs.resize(values.size());
    for (size_t i = 0; i < values.size(); ++i) pairs[i] = {values[i], weights_[i]};
  }
  radix_sort(pairs, spare_pairs, [](const WeightedValue& pair) { return ordered_key(pair.value); });
  out.clear();
  for (const WeightedValue& pair : pairs) append(out, pair.value, pair.weight);
}

}  // namespace gradwood
