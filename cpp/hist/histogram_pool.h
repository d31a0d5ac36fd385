// The histograms that nodes hold until their children are searched, within a memory budget.
#pragma once

#include <cstddef>
#include <unordered_map>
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
    for (auto& [node, histogram] : held_) free_.push_back(std::move(histogram));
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
    if (held_.size() < count_in(kBudget)) {
      held_[node] = std::move(histogram);
    } else {
      release(std::move(histogram));
    }
  }

  // One that does not exist, if the node holds none.
  Histogram take(NodeId node) {
    auto entry = held_.extract(node);
    return entry ? std::move(entry.mapped()) : Histogram();
  }

 private:
  static constexpr size_t kBudget = size_t{256} << 20U;

  size_t bins_;
  Extras extras_;
  std::unordered_map<NodeId, Histogram> held_;
  std::vector<Histogram> free_;
};

}  // namespace gradwood
