#include "bagging/bag_finder.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace gradwood {

BagFinder::BagFinder(const BinnedTable& table, Bag& bag, size_t classes, bool hands_down,
                     const Workers& workers)
    : table_(table),
      bag_(bag),
      workers_(workers),
      has_classes_(classes > 2),
      few_(bag, has_classes_),
      many_(table, bag, classes) {
  if (hands_down) histograms_.emplace(table, bag, FewRows::kMost);
}

void BagFinder::start(const Regulariser& regulariser, Span<const uint8_t> features, double share) {
  regulariser_ = regulariser;
  features_.clear();
  for (FeatureId id = 0; id < table_.cuts().size(); ++id) {
    if (features.empty() || features[id] != 0) features_.push_back(id);
  }
  wanted_ =
      static_cast<size_t>(std::max(1L, std::lround(share * static_cast<double>(features_.size()))));
  if (histograms_) histograms_->start(features_);
}

void BagFinder::divide(const Tree& tree, Span<const NodeId> parents) {
  constexpr size_t kRowsBetweenPolls = 4096;
  for (const NodeId parent : parents) {
    const size_t rows = bag_.draws(parent).size();
    unpolled_rows_ += rows;
    bag_.divide(tree, parent);
    if (histograms_ && rows > FewRows::kMost) histograms_->divide(parent, tree.nodes[parent].left);
  }
  if (unpolled_rows_ < kRowsBetweenPolls) return;
  unpolled_rows_ = 0;
  workers_.poll();
}

bool BagFinder::wants_left_first(NodeId left) const {
  return histograms_ && bag_.draws(left + 1).size() > FewRows::kMost &&
         histograms_->is_left_smaller(left);
}

void BagFinder::find_one(const OpenLeaf& leaf, Split& split) {
  split.gain = 0;
  if (bag_.is_pure(leaf.node)) return;
  const bool has_two = bag_.draws(leaf.node).size() == 2 && leaf.directions.empty();
  const OrdinalCut cut = has_two ? search_two_rows(leaf) : search(leaf);
  if (cut.gain > 0) split_at(cut, occupied_, leaf, bag_, split);
}

// Fills a position of features_ with one of those from there on.
void BagFinder::draw_feature(RandomKey key, size_t position) {
  std::swap(features_[position],
            features_[position + key.with(position).below(features_.size() - position)]);
}

// What parting the rows gains, or 0 if that is not allowed. No feature may be monotone.
double BagFinder::gain_of_two_rows(const OpenLeaf& leaf) const {
  const Sums a = bag_.draws(leaf.node)[0].sums.unpacked(bag_.shift());
  const Sums b = leaf.sums - a;
  if (has_classes_) {
    const bool allowed =
        regulariser_->allows_leaf(std::min(a.hess, b.hess), std::min(a.rows, b.rows));
    return allowed ? static_cast<double>(a.hess) * static_cast<double>(b.hess) /
                         static_cast<double>(leaf.sums.hess)
                   : 0;
  }
  const CutSearch search(*regulariser_, leaf);
  const double gain = search.gain_of(a, 0);
  return search.is_real(gain) ? gain : 0;
}

// Returns false if the rows have one ordinal. Otherwise sets all of `cut` but its gain.
bool BagFinder::cut_two_rows(NodeId node, FeatureId id, OrdinalCut& cut) {
  const Draw* const draws = bag_.draws(node).data();
  uint32_t first = 0;
  uint32_t second = 0;
  if (const Bag::Column& column = bag_.column(id); !column.is_listed()) {
    first = column.ordinal(draws[0].row);
    second = column.ordinal(draws[1].row);
  } else {
    first = second = bag_.absent_ordinal(id);
    bag_.visit(id, node, [&](const Draw& draw, uint32_t ordinal) {
      (&draw == draws ? first : second) = ordinal;
    });
  }
  if (first == second) return false;
  const size_t lower = second < first ? 1 : 0;
  const bool has_missing = std::max(first, second) == bag_.missing_ordinal(id);
  cut.feature = id;
  cut.last = std::min(first, second);
  cut.below = draws[lower].sums.unpacked(bag_.shift());
  cut.missing = draws[1 - lower].sums.only_if(has_missing).unpacked(bag_.shift());
  occupied_ = {first, second};
  return true;
}

// A deep tree has many nodes of two rows. All their cuts are the same, so the first feature that
// tells the rows apart will do.
OrdinalCut BagFinder::search_two_rows(const OpenLeaf& leaf) {
  OrdinalCut cut;
  cut.gain = gain_of_two_rows(leaf);
  const RandomKey key = leaf.path.with(Purpose::kNodeColumns);
  for (size_t i = 0; i < features_.size() && cut.gain > 0; ++i) {
    draw_feature(key, i);
    const FeatureId id = features_[i];
    if (leaf.may_test(id) && bag_.can_split(id) && cut_two_rows(leaf.node, id, cut)) return cut;
  }
  return {};
}

// Ties go to the feature that was drawn first.
OrdinalCut BagFinder::search(const OpenLeaf& leaf) {
  const bool has_few = few_.start(leaf, *regulariser_);
  if (!has_few)
    many_.start(leaf, *regulariser_, histograms_ ? histograms_->sheet_of(leaf.node) : nullptr);

  const RandomKey key = leaf.path.with(Purpose::kNodeColumns);
  OrdinalCut best;
  size_t tried = 0;
  for (size_t next = 0; next < features_.size() && (tried < wanted_ || best.gain == 0);) {
    std::array<FeatureId, FewCuts::kMostFeatures> batch;
    size_t count = 0;
    const size_t goal = std::min(std::max(wanted_, tried + 1), tried + batch.size());
    for (; next < features_.size() && tried < goal; ++next) {
      draw_feature(key, next);
      const FeatureId id = batch[count] = features_[next];
      if (!leaf.may_test(id)) continue;
      ++tried;
      count += bag_.can_split(id) ? 1U : 0U;
    }
    const Span<const FeatureId> ids(batch.data(), count);
    has_few ? few_.search(ids, best, occupied_) : many_.search(ids, best, occupied_);
  }
  return best;
}

}  // namespace gradwood
