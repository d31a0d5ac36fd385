// Finds splits between bins. Siblings add up to their parent, so only the smaller is added up from
// its rows, and the other is what remains of the parent's histogram.
//
// The work is cut by node, by group of features and, near the root, by rows. Whoever adds the last
// rows to a group also subtracts and scans it, while it is still in that worker's cache. Where the
// rows lie in several pages or processes, that waits until all their histograms have been added.
#pragma once

#include <optional>
#include <vector>

#include "binning/binned_table.h"
#include "core/workers.h"
#include "grow/fixed_gradients.h"
#include "grow/regulariser.h"
#include "grow/split_finder.h"
#include "hist/accumulator.h"
#include "hist/histogram_pool.h"
#include "hist/paged_rows.h"
#include "hist/scanner.h"

namespace gradwood {

// What a finder works with. All of it must outlive the finder.
struct FinderContext {
  const TrainingTable& table;
  const BinnedTable& bins;  // the table's own, unless they are cut for each tree
  FixedGradients& gradients;
  PagedRows& rows;
  const TreeParams& params;
  const Workers& workers;
};

class HistogramFinder : public SplitFinder {
 public:
  // With `sums_positive`, histograms also have the sums of the gradients above zero.
  explicit HistogramFinder(const FinderContext& context, bool sums_positive = false);

  // Begins a tree, once the gradients and rows are ready. `features` is 1 for each that it may
  // test.
  void start(const Regulariser& regulariser, Span<const uint8_t> features);

  size_t batch_size() const override;
  size_t expected_nodes() const override { return 128; }
  void divide(const Tree& tree, Span<const NodeId> parents) override;
  std::vector<Split> find(const Tree& tree, Span<const OpenLeaf> leaves) override;

 protected:
  size_t histograms_in(size_t bytes) const { return pool_.count_in(bytes); }

  virtual Span<const FeatureId> features_to_scan(size_t group) const {
    return table_.layout().groups[group].features;
  }

  // A chance to improve on the best splits between bins, with each leaf's histogram at hand.
  virtual void refine(Span<const OpenLeaf> /*leaves*/, Span<Histogram* const> /*histograms*/,
                      Span<Split> /*splits*/) {}

  const BinnedTable& table_;
  FixedGradients& gradients_;
  PagedRows& rows_;
  const TreeParams& params_;
  const Workers& workers_;
  std::optional<Regulariser> regulariser_;

 private:
  struct Job;
  struct Block;
  struct Task;

  std::vector<Job> plan_jobs(const Tree& tree, Span<const OpenLeaf> leaves);
  bool is_smaller(NodeId node, NodeId sibling, Span<const OpenLeaf> theirs);
  std::vector<Task> plan_tasks(Span<Block> blocks, size_t& cost) const;
  void add_up(const Tree& tree, Span<Job> jobs, Span<Block> blocks);
  void run(const Task& task, const PagedRows::Page& page, size_t worker);
  void add_peers(Span<Block> blocks);
  void finish(Block& block, size_t worker);

  bool sums_positive_;
  std::vector<int64_t> message_;  // to the other processes
  std::vector<size_t> groups_;    // those with a feature that this tree may test
  std::vector<NodeId> divided_;
  HistogramPool pool_;
  std::vector<Accumulator> accumulators_;
  std::vector<Scanner> scanners_;
};

}  // namespace gradwood
