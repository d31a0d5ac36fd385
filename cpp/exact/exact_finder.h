// Exact greedy splits at little more than the cost of histograms.
//
// The best split between bins is a floor under a node's gain, and each bin's sums put a ceiling on
// any split inside it. Only bins whose ceiling reaches the floor are scanned in the sorted columns,
// so the result is the one that scanning everything would give.
//
// With local proposals it tries only the cuts at each node's own quantiles.
#pragma once

#include <optional>
#include <vector>

#include "binning/training_table.h"
#include "exact/block_scanner.h"
#include "hist/histogram_finder.h"

namespace gradwood {

class ExactFinder final : public HistogramFinder {
 public:
  explicit ExactFinder(const FinderContext& context);

  size_t batch_size() const override;

 private:
  Span<const FeatureId> features_to_scan(size_t group) const override;
  void refine(Span<const OpenLeaf> leaves, Span<Histogram* const> histograms,
              Span<Split> splits) override;

  std::vector<Candidate> scan_columns(const Batch& batch, const std::vector<Candidate>& start);
  Candidate candidate_of(const Split& split, const Seat& seat) const;
  Split split_of(const Candidate& candidate, const Batch& batch, size_t seat) const;
  double value_at(int64_t rank, FeatureId id, const Batch& batch, size_t seat) const;

  const Table& values_;
  const ColumnBlocks& blocks_;
  std::optional<double> epsilon_;
  ScanProbe own_probe_;
  ScanProbe& probe_;
  std::vector<FeatureId> ordered_;                   // those that can split
  std::vector<std::vector<FeatureId>> categorical_;  // of each group
  Buffer<uint8_t> marks_;
  std::vector<BlockScanner> block_scanners_;
};

}  // namespace gradwood
