// The histograms that nodes hold until their children are searched, within a memory budget.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "hist/histogram.h"
#include "model/tree.h"

namespace gradwood {

class HistogramPool {
 public:
  explicit HistogramPool(size_t bins) : bins_(bins) {}

  // How many histograms fit in so many bytes, and at least one.
  size_t count_in(size_t bytes) const { return 1 + bytes / (2 * sizeof(int64_t) * (bins_ + 1)); }

  // Frees every node's histogram for a new tree.
  void restart(Extras extras) {
    for (NodeId node = 0; count_ > 0; ++node) release(take(node));
    held_.clear();
    if (extras != extras_) free_.clear();
    extras_ = extras;
  }

  Histogram acquire() {
    if (free_.empty()) return {bins_, extras_};
    Histogram histogram = std::move(free_.back());
    free_.pop_back();
    return histogram;
  }

  void release(Histogram histogram) {
    if (histogram.exists()) free_.push_back(std::move(histogram));
  }

  // Over the budget, the node's children will both be added up from their rows.
  void hold(NodeId node, Histogram histogram) {
    if (count_ >= most_) return release(std::move(histogram));
    if (held_.size() <= node) held_.resize(size_t{node} + 1);
    held_[node] = std::move(histogram);
    ++count_;
  }

  // One that does not exist, if the node holds none.
  Histogram take(NodeId node) {
    if (node >= held_.size() || !held_[node].exists()) return {};
    --count_;
    return std::exchange(held_[node], {});
  }

 private:
  static constexpr size_t kBudget = size_t{256} << 20U;

  size_t bins_;
  size_t most_ = count_in(kBudget);
  Extras extras_;
  std::vector<Histogram> held_;  // by node
  size_t count_ = 0;             // of those that exist
  std::vector<Histogram> free_;
};

}  // namespace gradwood
