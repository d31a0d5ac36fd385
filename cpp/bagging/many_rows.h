// The best cut of any node of a bag, a feature at a time, from the sums at its occupied ordinals.
#pragma once

#include <optional>
#include <vector>

#include "bagging/binary_sums.h"
#include "bagging/class_search.h"
#include "bagging/histogram_stack.h"
#include "bagging/ordinal_cut.h"
#include "bagging/sparse_histogram.h"
#include "hist/best_cut.h"

namespace gradwood {

class ManyRows {
 public:
  ManyRows(const BinnedTable& table, const Bag& bag, size_t classes);

  // All must outlive the node's search. Without a `sheet`, the rows are added up.
  void start(const OpenLeaf& leaf, const Regulariser& regulariser,
             const HistogramStack::Sheet* sheet);

  // A cut that beats `best` replaces it, and its ordinals `occupied`.
  void search(Span<const FeatureId> features, OrdinalCut& best, std::vector<uint32_t>& occupied);

 private:
  void search_binaries(const OfBinaries<FeatureId>& ids, OrdinalCut& best);
  Span<const uint32_t> add_up(FeatureId id);
  void search_ordinals(FeatureId id, OrdinalCut& best, std::vector<uint32_t>& occupied);
  bool beats(double gain, const OrdinalCut& best) const {
    return gain > best.gain && search_->is_real(gain);
  }

  const Bag& bag_;
  const OpenLeaf* leaf_ = nullptr;
  const Regulariser* regulariser_ = nullptr;
  const HistogramStack::Sheet* sheet_ = nullptr;
  std::optional<CutSearch> search_;
  SparseHistogram histogram_;
  std::optional<ClassSearch> classes_;
  Histogram lefts_;
  std::vector<FeatureId> binary_ids_;
};

}  // namespace gradwood
