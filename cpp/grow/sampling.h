// Which rows and features a tree may use. Each is a set of marks, where empty stands for all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/random.h"
#include "core/workers.h"
#include "grow/tree_params.h"

namespace gradwood {

using Marks = std::vector<uint8_t>;

// Takes each row with the given chance.
void sample_rows(size_t rows, double share, RandomKey round, const Workers& workers, Marks& marks);

// How often each row is drawn into a bootstrap sample: a Poisson count of the given mean, so that
// a row's count depends on no other row.
void draw_rows(size_t rows, double mean, RandomKey round, Marks& counts);

// A node's features are drawn from its level's, and those from its tree's.
class FeatureSampler {
 public:
  FeatureSampler(size_t features, const TreeParams& params, RandomKey tree,
                 const Marks& usable = {});

  bool takes_all() const {
    return tree_.empty() && params_.colsample_bylevel >= 1 && params_.colsample_bynode >= 1;
  }
  const Marks& of_tree() const { return tree_; }

  // `path` identifies the node by the turns that lead to it, whatever order the tree grows in.
  // It draws only from those that are `allowed`.
  Marks of_node(size_t depth, RandomKey path, Marks allowed);

  size_t count() const { return features_; }

 private:
  Marks draw(const Marks& from, double share, RandomKey key);

  size_t features_;
  const TreeParams& params_;
  RandomKey key_;
  std::vector<std::pair<uint64_t, size_t>> draws_;  // scratch space
  Marks tree_;
  std::vector<Marks> levels_;
};

}  // namespace gradwood
