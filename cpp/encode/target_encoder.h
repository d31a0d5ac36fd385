// Between a user's table and the target-encoded one. A threshold on an encoded column is a set of
// its source's categories, so a forest on the one is an ordinary forest on the other.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "encode/category_effects.h"
#include "model/forest.h"

namespace gradwood {

// A table with the memory that it reads, besides that of the original.
struct EncodedTable {
  std::vector<std::vector<uint8_t>> codes;
  std::vector<int64_t> row_starts;
  std::vector<int32_t> features;
  std::vector<double> values;
  std::vector<double> absent;
  std::optional<Table> table;
};

class TargetEncoder {
 public:
  TargetEncoder(std::vector<EncodedColumn> all, size_t features);

  // For each feature of an encoded table, the original's that it comes from.
  const std::vector<FeatureId>& sources() const { return sources_; }
  bool is_encoded(FeatureId feature) const { return at_[feature] != nullptr; }

  const std::vector<EncodedColumn>& all() const { return all_; }
  size_t original_features() const { return features_; }

  // Training rows have `folds`, and other rows none.
  std::unique_ptr<EncodedTable> encode(const Table& table, Span<const uint8_t> folds) const;

  // Each set's split keeps the column and the bin that it came from. The rounds before the `first`
  // are on the original columns already.
  void to_sets(Forest& forest, size_t first) const;

  // The inverse. It returns false, and spoils the forest, unless the sets are these encoded
  // columns'.
  bool to_thresholds(Forest& forest) const;

  TargetEncoder(const TargetEncoder&) = delete;

 private:
  void encode_sparse(const Table& table, EncodedTable& out) const;

  std::vector<EncodedColumn> all_;
  size_t features_;
  std::vector<const EncodedColumn*> at_;  // each feature of an encoded table, or null
  std::vector<FeatureId> sources_;
};

}  // namespace gradwood
