#include "grow/bag_finder.h"

#include <algorithm>
#include <cmath>

namespace gradwood {

BagFinder::BagFinder(const BinnedTable& table, Bag& bag, size_t classes, const Workers& workers)
    : table_(table),
      bag_(bag),
      workers_(workers),
      few_(bag, classes > 2),
      many_(table, bag, classes) {}

void BagFinder::start(const Regulariser& regulariser, Span<const uint8_t> features, double share) {
  regulariser_ = regulariser;
  features_.clear();
  for (FeatureId id = 0; id < table_.cuts().size(); ++id) {
    if (features.empty() || features[id] != 0) features_.push_back(id);
  }
  wanted_ =
      static_cast<size_t>(std::max(1L, std::lround(share * static_cast<double>(features_.size()))));
}

void BagFinder::divide(const Tree& tree, Span<const NodeId> parents) {
  constexpr size_t kRowsBetweenPolls = 4096;
  for (const NodeId parent : parents) {
    unpolled_rows_ += bag_.draws(parent).size();
    bag_.divide(tree, parent);
  }
  if (unpolled_rows_ < kRowsBetweenPolls) return;
  unpolled_rows_ = 0;
  workers_.poll();
}

void BagFinder::find_one(const Site& site, Split& split) {
  split.gain = 0;
  if (bag_.is_pure(site.node)) return;
  const PlaceCut cut = search(site);
  if (cut.gain > 0) split_at(cut, occupied_, site, bag_, split);
}

// Ties go to the feature that was drawn first.
PlaceCut BagFinder::search(const Site& site) {
  const bool has_few = few_.start(site, *regulariser_);
  if (!has_few) many_.start(site, *regulariser_);

  // Any cut of two rows is as good as another.
  const size_t wanted = has_few && bag_.draws(site.node).size() == 2 ? 1 : wanted_;
  const RandomKey key = site.path.with(Purpose::kNodeColumns);
  const auto draw = [&, features = features_.data(), count = features_.size()](size_t i) {
    std::swap(features[i], features[i + key.with(i).below(count - i)]);
  };
  // Those that are surely wanted are drawn together, so that none waits for its lot.
  const size_t drawn = std::min(wanted, features_.size());
  for (size_t i = 0; i < drawn; ++i) draw(i);
  PlaceCut best;
  size_t tried = 0;
  for (size_t i = 0; i < features_.size() && (tried < wanted || best.gain == 0); ++i) {
    if (i >= drawn) draw(i);
    const FeatureId id = features_[i];
    if (!site.may_test(id)) continue;
    if (bag_.layout_of(id).can_split()) {
      if (!few_.has_room(id)) few_.search(best, occupied_);
      has_few ? few_.add(id, wanted - std::min(wanted, tried + 1)) : many_.search(id, best, occupied_);
    }
    if (++tried >= wanted) few_.search(best, occupied_);
  }
  few_.search(best, occupied_);
  return best;
}

}  // namespace gradwood
