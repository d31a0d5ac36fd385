// Puts a node's categories in the order in which one cut gives their best partition: that of their
// mean gradients (Fisher 1958). Missing values count as one more category.
//
// Among very many categories that partition mostly overfits. So only the few with the largest total
// residual on either side are ordered. The rest stay together in the middle, and with them every
// category too light for its mean to be trusted.
#pragma once

#include <cstdint>
#include <vector>

#include "binning/layout.h"
#include "grow/split_finder.h"
#include "hist/histogram.h"

namespace gradwood {

class CategoryOrder {
 public:
  // Returns the number of running sums, with their padding. `most_listed` is those few, and a
  // category with at most `light` of hessian is not among them.
  size_t arrange(const FeatureLayout& feature, RunningSums bins, const Sums& total,
                 size_t most_listed, int64_t light);
  RunningSums sums() { return ordered_.from(0); }

  // The split after a position in the order.
  Split split_after(size_t position, const FeatureLayout& feature, const Sums& total);

 private:
  void order(RunningSums bins, size_t heavy, bool has_light, double mean, size_t most_listed);

  std::vector<int64_t> categories_;  // each in the low half, under its sort key
  size_t room_ = 0;                  // in ordered_
  size_t count_ = 0;
  size_t middle_ = 0;  // the position that stands for all the other categories, or else count_
  Histogram ordered_;
};

}  // namespace gradwood
