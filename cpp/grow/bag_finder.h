// Finds the splits of a deep tree, most of whose nodes have far fewer rows than a histogram has
// bins. It visits only the places that a node's rows occupy, and tries the cuts of all the node's
// features in one vector pass.
//
// Each node draws its features one by one, and goes on past its share until one gives a split.
#pragma once

#include <optional>
#include <vector>

#include "grow/bag.h"
#include "grow/best_cut.h"
#include "grow/class_search.h"
#include "grow/few_rows.h"
#include "grow/split_finder.h"
#include "grow/tally.h"

namespace gradwood {

class BagFinder final : public SplitFinder {
 public:
  // With more than two `classes`, the bag's labels are split on, and not its gradients.
  BagFinder(const BinnedTable& table, Bag& bag, size_t classes, const Workers& workers);

  // Begins a tree. `labels` tell when a node is pure, and `features` is 1 for each that it may
  // test.
  void start(const Regulariser& regulariser, const double* labels, Span<const uint8_t> features,
             double share);

  size_t batch_size() const override { return 64; }
  size_t expected_nodes() const override { return 2 * bag_.draws(0).size(); }
  void divide(const Tree& tree, Span<const NodeId> parents) override;
  std::vector<Split> find(const Tree& tree, Span<const Site> sites) override;

 private:
  // One feature's cuts, each after a place, at a range of positions in lefts_ and places_.
  struct Run {
    FeatureId feature;
    Range positions;
    Sums gaps;
    bool gaps_left;
  };

  void search(const Site& site, Split& best);
  size_t write_cuts(FeatureId id, const Site& site, size_t first, Sums& gaps);
  void offer(FeatureId id, const Site& site, Split& best);
  void try_runs(const Site& site, Split& best);
  uint32_t place_after(const Run& run, size_t position) const;
  Split split_values_at(const Run& run, size_t position, const Sums& total);
  Split split_levels_at(const Run& run, size_t position, const Sums& total);

  const BinnedTable& table_;
  Bag& bag_;
  const Workers& workers_;
  Tally tally_;
  FewRows few_;
  bool has_few_ = false;  // whether the node is searched that way
  std::optional<ClassSearch> classes_;
  std::optional<Regulariser> regulariser_;
  const double* labels_ = nullptr;
  std::vector<FeatureId> features_;  // in the order of the last node's draws
  size_t wanted_ = 0;
  std::vector<Run> runs_;
  std::vector<uint32_t> places_;
  Histogram lefts_;
};

}  // namespace gradwood
