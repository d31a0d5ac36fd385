// Gives the nodes of a level one split between them: that of the highest total gain. A split then
// rests on all the rows however deep it lies, so the tree overfits less (Kohavi and Li 1995).
//
// Nodes that gain nothing from it share a second split, or a third. Any left after that are leaves.
#pragma once

#include <vector>

#include "hist/histogram_finder.h"

namespace gradwood {

class SymmetricFinder final : public HistogramFinder {
 public:
  using HistogramFinder::HistogramFinder;

  size_t batch_size() const override { return SIZE_MAX; }

 private:
  // A threshold after a bin, or one category against the rest.
  struct Choice {
    double gain = 0;
    size_t bin = 0;
    bool missing_left = false;
  };
  struct Seat {
    const OpenLeaf* leaf;
    Histogram* histogram;
    Split* split;
  };

  Span<const FeatureId> features_to_scan(size_t /*group*/) const override { return {}; }
  void refine(Span<const OpenLeaf> leaves, Span<Histogram* const> histograms,
              Span<Split> splits) override;

  Choice choose(FeatureId id, Span<const Seat> seats, std::vector<double>& totals) const;
  Split split_of(FeatureId id, const Choice& choice, const Seat& seat) const;
};

}  // namespace gradwood
