// The best cut of any node of a bag, a feature at a time, from the sums at its occupied places.
#pragma once

#include <optional>
#include <vector>

#include "grow/best_cut.h"
#include "grow/class_search.h"
#include "grow/flag_sums.h"
#include "grow/place_cut.h"
#include "grow/tally.h"
#include "grow/tally_stack.h"

namespace gradwood {

class ManyRows {
 public:
  ManyRows(const BinnedTable& table, const Bag& bag, size_t classes);

  // All must outlive the node's search. Without a `sheet`, the rows are added up.
  void start(const Site& site, const Regulariser& regulariser, const TallyStack::Sheet* sheet);

  // A cut that beats `best` replaces it, and its places `occupied`.
  void search(Span<const FeatureId> features, PlaceCut& best, std::vector<uint32_t>& occupied);

 private:
  void search_flags(const OfFlags<FeatureId>& ids, PlaceCut& best);
  Span<const uint32_t> add_up(FeatureId id);
  void search_places(FeatureId id, PlaceCut& best, std::vector<uint32_t>& occupied);
  bool beats(double gain, const PlaceCut& best) const {
    return gain > best.gain && search_->is_real(gain);
  }

  const Bag& bag_;
  const Site* site_ = nullptr;
  const Regulariser* regulariser_ = nullptr;
  const TallyStack::Sheet* sheet_ = nullptr;
  std::optional<CutSearch> search_;
  Tally tally_;
  std::optional<ClassSearch> classes_;
  Histogram lefts_;
  std::vector<FeatureId> flagged_;
};

}  // namespace gradwood
