#include "exact/exact_finder.h"

#include <algorithm>

namespace gradwood {

ExactFinder::ExactFinder(const FinderContext& context)
    : HistogramFinder(context, true),
      values_(*context.table.values()),
      blocks_(context.table.blocks()),
      probe_(params_.probe != nullptr ? *params_.probe : own_probe_),
      marks_(values_.rows(), 0),
      block_scanners_(workers_.count()) {
  if (params_.is_proposal_local) epsilon_ = params_.sketch_eps;
  for (const Group& group : table_.layout().groups) {
    std::vector<FeatureId>& categorical = categorical_.emplace_back();
    for (const FeatureId id : group.features)
      (table_.cuts()[id].is_categorical() ? categorical : ordered_).push_back(id);
  }
}

size_t ExactFinder::batch_size() const {
  // Each batch walks the columns anew, so the longer they are, the more memory it is worth.
  constexpr size_t kFewest = 3;
  constexpr size_t kCheapBytes = size_t{4} << 20U;
  return std::clamp(histograms_in(std::max(blocks_.entries() / 2, kCheapBytes)), kFewest,
                    Seat::kMost / 2);
}

// Under local proposals, a cut between bins is no candidate.
Span<const FeatureId> ExactFinder::features_to_scan(size_t group) const {
  return epsilon_ ? categorical_[group] : HistogramFinder::features_to_scan(group);
}

void ExactFinder::refine(Span<const OpenLeaf> leaves, Span<Histogram* const> histograms,
                         Span<Split> splits) {
  Batch batch{table_.layout(), blocks_, gradients_, marks_.data(), {}, epsilon_, probe_};
  std::vector<NodeId> nodes;
  std::vector<Candidate> between_bins;
  for (size_t seat = 0; seat < leaves.size(); ++seat) {
    batch.seats.push_back(
        {&leaves[seat], histograms[seat], CutSearch(*regulariser_, leaves[seat])});
    between_bins.push_back(candidate_of(splits[seat], batch.seats.back()));
    nodes.push_back(leaves[seat].node);
  }
  rows_.whole().mark_rows(nodes, false, marks_.data());
  const std::vector<Candidate> best = scan_columns(batch, between_bins);
  workers_.for_each(leaves.size(), leaves.size() * values_.rows() / 100, [&](size_t seat, size_t) {
    if (best[seat].gain == 0 || table_.cuts()[best[seat].feature].is_categorical()) return;
    splits[seat] = split_of(best[seat], batch, seat);
  });
  rows_.whole().mark_rows(nodes, true, marks_.data());
}

std::vector<Candidate> ExactFinder::scan_columns(const Batch& batch,
                                                 const std::vector<Candidate>& start) {
  const Span<const FeatureId> features = ordered_;
  std::vector<std::vector<Candidate>> found(workers_.count(), start);
  const size_t block = 1 + features.size() / (64 * workers_.count());
  const size_t cost =
      1 + (blocks_.entries() / 4 + batch.seats.size() * table_.layout().histogram_bins) /
              (1 + features.size());
  workers_.for_blocks(features.size(), block, cost, [&](Range range, size_t worker) {
    block_scanners_[worker].scan(batch, features.slice(range.begin, range.size()), found[worker]);
  });
  for (size_t worker = 0; worker < found.size(); ++worker) {
    block_scanners_[worker].report(probe_);
    for (size_t seat = 0; seat < start.size(); ++seat) {
      if (found[worker][seat].beats(found[0][seat])) found[0][seat] = found[worker][seat];
    }
  }
  probe_.offered += blocks_.entries();
  return found[0];
}

Candidate ExactFinder::candidate_of(const Split& split, const Seat& seat) const {
  if (!split.exists() || table_.cuts()[split.feature].is_categorical())
    return {split.gain, split.feature, false, {}};
  const FeatureLayout& feature = table_.layout().features[split.feature];
  const Sums missing = missing_of(feature, seat.histogram->from(feature.first_bin));
  const bool missing_left = split.missing_left && !missing.empty();
  const Sums below = missing_left ? split.left - missing : split.left;
  if (below.empty()) return {split.gain, split.feature, false, seat.leaf->sums - missing};
  return {split.gain, split.feature, missing_left, below};
}

Split ExactFinder::split_of(const Candidate& candidate, const Batch& batch, size_t seat) const {
  const FeatureLayout& feature = table_.layout().features[candidate.feature];
  const Sums missing = missing_of(feature, batch.seats[seat].histogram->from(feature.first_bin));
  const int64_t rank = candidate.below.hess;
  Split split = split_values(candidate.below, missing, candidate.missing_left,
                             batch.seats[seat].leaf->sums, [&] {
                               return midpoint(value_at(rank, candidate.feature, batch, seat),
                                               value_at(rank + 1, candidate.feature, batch, seat));
                             });
  split.gain = candidate.gain;
  split.feature = candidate.feature;
  return split;
}

// The value of the node's row that brings its running hessian up to `rank`.
double ExactFinder::value_at(int64_t rank, FeatureId id, const Batch& batch, size_t seat) const {
  const FeatureLayout& feature = table_.layout().features[id];
  const int64_t* running = batch.seats[seat].histogram->from(feature.first_bin).hess;
  const auto bin =
      static_cast<size_t>(std::lower_bound(running, running + feature.value_bins, rank) - running);
  const Span<const SortedEntry> entries = blocks_[id].in_bin(bin);
  if (entries.empty()) return 0;
  const SortedEntry* entry = entries.end() - 1;
  if (blocks_[id].is_mixed[bin] != 0) {
    gradients_.with_cells([&](const auto cells) {
      int64_t sum = bin == 0 ? 0 : running[bin - 1];
      entry = std::find_if(entries.begin(), entry, [&](SortedEntry each) {
        const RowId row = row_of(each);
        return batch.marks[row] == seat + 1 &&
               (sum += unpack(cells[row], gradients_.shift()).hess) >= rank;
      });
    });
  }
  return values_.value(id, row_of(*entry));
}

}  // namespace gradwood
