#include "bagging/many_rows.h"

#include "simd/dispatch.h"

namespace gradwood {

ManyRows::ManyRows(const BinnedTable& table, const Bag& bag, size_t classes)
    : bag_(bag),
      histogram_(table),
      lefts_(table.layout().most_bins() + kBinAlignment, {true, false}) {
  if (classes > 2) classes_.emplace(table, classes);
}

void ManyRows::start(const OpenLeaf& leaf, const Regulariser& regulariser,
                     const HistogramStack::Sheet* sheet) {
  leaf_ = &leaf;
  sheet_ = sheet;
  regulariser_ = &regulariser;
  search_.emplace(regulariser, leaf);
  if (classes_) classes_->start(bag_, leaf.node);
}

// Ties go to the earliest feature, though all the binary features are tried first.
void ManyRows::search(Span<const FeatureId> features, OrdinalCut& best,
                      std::vector<uint32_t>& occupied) {
  binary_ids_.resize(features.size() + kBinariesTogether);
  size_t count = 0;
  for (const FeatureId id : features) {
    binary_ids_[count] = id;
    count += bag_.binaries().has(id) ? 1U : 0U;
  }
  OrdinalCut best_binary;
  for (size_t first = 0; first < count; first += kBinariesTogether) {
    OfBinaries<FeatureId> ids;
    for (size_t i = 0; i < ids.size(); ++i) ids[i] = binary_ids_[std::min(first + i, count - 1)];
    search_binaries(ids, best_binary);
  }
  for (const FeatureId id : features) {
    if (!bag_.binaries().has(id)) {
      search_ordinals(id, best, occupied);
    } else if (id == best_binary.feature && best_binary.gain > best.gain) {
      best = best_binary;
      occupied = {0, 1};
    }
  }
}

void ManyRows::search_binaries(const OfBinaries<FeatureId>& ids, OrdinalCut& best) {
  const OpenLeaf& leaf = *leaf_;
  const Span<const Draw> draws = bag_.draws(leaf.node);
  const BinarySums sums =
      classes_ ? classes_->add_up(bag_.binaries(), ids, draws)
               : add_up_binaries<true>(bag_.binaries(), ids, draws, [](auto&&...) {});
  const auto below = [&](size_t i) {
    return leaf.sums - PackedSums{sums.grad[i], sums.hess_and_rows[i]}.unpacked(bag_.shift());
  };
  OfBinaries<double> gains;
  if (classes_) {
    gains = classes_->gains_of_binaries(sums, leaf.sums, *regulariser_);
  } else {
    for (size_t i = 0; i < ids.size(); ++i)
      gains[i] = search_->gain_of(below(i), leaf.direction(ids[i]));
  }
  int64_t key = 0;
  for (size_t i = 0; i < ids.size(); ++i)
    key = std::max(key, Cut::key(gains[i], static_cast<int64_t>(i)));
  if (const Cut cut(key); beats(cut.gain(), best))
    best = {cut.gain(), ids[cut.position()], 0, false, below(cut.position()), {}};
}

// Returns the ordinals that have rows, and leaves their running sums in lefts_.
Span<const uint32_t> ManyRows::add_up(FeatureId id) {
  const auto run_over = [lefts = lefts_.from(0), shift = bag_.shift()](
                            Span<const uint32_t> ordinals, const auto& sums_of) {
    PackedSums running;
    for (size_t i = 0; i < ordinals.size(); ++i) {
      running = running + sums_of(i);
      lefts.set(i, running.unpacked(shift));
    }
    return ordinals;
  };
  if (sheet_ != nullptr)
    return run_over(sheet_->ordinals_of(id), [sums = sheet_->sums.data() + sheet_->starts[id]](
                                                 size_t i) { return sums[i]; });

  const OpenLeaf& leaf = *leaf_;
  const FeatureLayout& feature = bag_.layout_of(id);
  const Span<const uint32_t> ordinals =
      classes_ ? histogram_.add_up(bag_, id, leaf.node, leaf.sums, classes_->adder())
               : histogram_.add_up(bag_, id, leaf.node, leaf.sums, [](const Draw&, uint32_t) {});
  if (classes_ && feature.storage == Storage::kList)
    classes_->put_rest_at(bag_.absent_ordinal(id), ordinals);
  return run_over(ordinals, [&](size_t i) { return histogram_.take(ordinals[i]); });
}

void ManyRows::search_ordinals(FeatureId id, OrdinalCut& best, std::vector<uint32_t>& occupied) {
  const OpenLeaf& leaf = *leaf_;
  const Span<const uint32_t> ordinals = add_up(id);
  const size_t count = ordinals.size();
  const RunningSums lefts = lefts_.from(0);
  if (count == 0) return;
  const Sums missing =
      ordinals[count - 1] == bag_.missing_ordinal(id) ? lefts.only(count - 1) : Sums{};
  for (const bool missing_left : {false, true}) {
    if (count == 1 || (missing_left && missing.empty())) break;
    const Cut cut = dispatch([&](auto lanes) {
      for (size_t i = 0; i < kBinAlignment; ++i) lefts.set(count + i, leaf.sums);
      const size_t padded = round_up(count, kBinAlignment);
      const Sums extra = missing_left ? missing : Sums{};
      return classes_ ? classes_->best(lanes, ordinals, lefts, extra, leaf.sums, *regulariser_)
                      : search_->best(lanes, lefts, padded, extra, leaf.direction(id));
    });
    if (!beats(cut.gain(), best)) continue;
    best = {cut.gain(), id, ordinals[cut.position()], missing_left, lefts[cut.position()], missing};
    occupied.assign(ordinals.begin(), ordinals.end());
  }
  if (classes_) classes_->clear(ordinals);
}

}  // namespace gradwood
