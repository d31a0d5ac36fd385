#include "grow/bag_finder.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "grow/two_rows.h"

namespace gradwood {

BagFinder::BagFinder(const BinnedTable& table, Bag& bag, size_t classes, bool hands_down,
                     const Workers& workers)
    : table_(table),
      bag_(bag),
      workers_(workers),
      has_classes_(classes > 2),
      few_(bag, has_classes_),
      many_(table, bag, classes) {
  if (hands_down) tallies_.emplace(table, bag, FewRows::kMost);
}

void BagFinder::start(const Regulariser& regulariser, Span<const uint8_t> features, double share) {
  regulariser_ = regulariser;
  features_.clear();
  for (FeatureId id = 0; id < table_.cuts().size(); ++id) {
    if (features.empty() || features[id] != 0) features_.push_back(id);
  }
  wanted_ =
      static_cast<size_t>(std::max(1L, std::lround(share * static_cast<double>(features_.size()))));
  if (tallies_) tallies_->start(features_);
}

void BagFinder::divide(const Tree& tree, Span<const NodeId> parents) {
  constexpr size_t kRowsBetweenPolls = 4096;
  for (const NodeId parent : parents) {
    const size_t rows = bag_.draws(parent).size();
    unpolled_rows_ += rows;
    bag_.divide(tree, parent);
    if (tallies_ && rows > FewRows::kMost) tallies_->divide(parent, tree.nodes[parent].left);
  }
  if (unpolled_rows_ < kRowsBetweenPolls) return;
  unpolled_rows_ = 0;
  workers_.poll();
}

bool BagFinder::wants_left_first(NodeId left) const {
  return tallies_ && bag_.draws(left + 1).size() > FewRows::kMost &&
         tallies_->is_left_smaller(left);
}

void BagFinder::find_one(const Site& site, Split& split) {
  split.gain = 0;
  if (bag_.is_pure(site.node)) return;
  const bool has_two = bag_.draws(site.node).size() == 2 && site.directions.empty();
  const PlaceCut cut = has_two ? search_two_rows(site) : search(site);
  if (cut.gain > 0) split_at(cut, occupied_, site, bag_, split);
}

// Fills a position of features_ with one of those from there on.
void BagFinder::draw_feature(RandomKey key, size_t position) {
  std::swap(features_[position],
            features_[position + key.with(position).below(features_.size() - position)]);
}

PlaceCut BagFinder::search_two_rows(const Site& site) {
  PlaceCut cut;
  cut.gain = gain_of_two_rows(bag_, site, *regulariser_, has_classes_);
  const RandomKey key = site.path.with(Purpose::kNodeColumns);
  for (size_t i = 0; i < features_.size() && cut.gain > 0; ++i) {
    draw_feature(key, i);
    const FeatureId id = features_[i];
    if (site.may_test(id) && bag_.can_split(id) &&
        cut_two_rows(bag_, site.node, id, cut, occupied_))
      return cut;
  }
  return {};
}

// Ties go to the feature that was drawn first.
PlaceCut BagFinder::search(const Site& site) {
  const bool has_few = few_.start(site, *regulariser_);
  if (!has_few)
    many_.start(site, *regulariser_, tallies_ ? tallies_->sheet_of(site.node) : nullptr);

  const RandomKey key = site.path.with(Purpose::kNodeColumns);
  PlaceCut best;
  size_t tried = 0;
  for (size_t next = 0; next < features_.size() && (tried < wanted_ || best.gain == 0);) {
    std::array<FeatureId, FewCuts::kMostFeatures> batch;
    size_t count = 0;
    const size_t goal = std::min(std::max(wanted_, tried + 1), tried + batch.size());
    for (; next < features_.size() && tried < goal; ++next) {
      draw_feature(key, next);
      const FeatureId id = batch[count] = features_[next];
      if (!site.may_test(id)) continue;
      ++tried;
      count += bag_.can_split(id) ? 1U : 0U;
    }
    const Span<const FeatureId> ids(batch.data(), count);
    has_few ? few_.search(ids, best, occupied_) : many_.search(ids, best, occupied_);
  }
  return best;
}

}  // namespace gradwood
