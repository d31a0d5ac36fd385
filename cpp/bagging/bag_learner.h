// Fits one deep tree after another on one thread, reusing its memory.
#pragma once

#include "bagging/bag_finder.h"
#include "grow/learner.h"

namespace gradwood {

class BagLearner final : public Learner {
 public:
  // The gradients must be those of the labels' squared error. `workers` must be one. Without
  // `follows_left_out`, leaves() holds only for the sampled rows.
  BagLearner(const BinnedTable& table, const IdenticalRows& identical,
             const BinaryFeatures& binaries, Span<const double> labels, size_t classes,
             bool follows_left_out, const TreeParams& params, const Workers& workers);

  Tree fit(const GradientColumn& gradients, const Marks& sampled, RandomKey key) override;
  const NodeId* leaves() const override { return leaves_.data(); }

 private:
  const Workers& workers_;
  const size_t features_;
  const double node_share_;
  TreeParams params_;
  Bag bag_;
  BagFinder finder_;
  Buffer<NodeId> leaves_;
};

}  // namespace gradwood
