// A weighted quantile sketch that can be merged and pruned (Chen and Guestrin 2016, appendix A).
//
// It keeps some of the values, the lowest and highest always, each with bounds on its rank. Its
// error is the most weight that it cannot place: within one entry's bounds, or between neighbours.
//
//   Merging adds the errors. In the union, a value's bounds are the sums of its bounds in the two
//   sketches, and in each, those are an entry's own or come from the two entries around it.
//
//   Pruning to marks that lie `step` apart adds less than `step`. An entry is dropped only if the
//   hole that it leaves stays within that much of the old error, so this holds by construction.
//
// So as a share of the total weight, a merge keeps the larger error, in whatever order it is done,
// and a prune adds its epsilon. Weights are integers, which makes merging exactly associative.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

namespace gradwood {

// The ranks of the quantiles that lie a share `epsilon` of the total apart.
class RankMarks {
 public:
  RankMarks(int64_t total, double epsilon)
      : step_(std::max<int64_t>(
            1, static_cast<int64_t>(std::ceil(static_cast<double>(total) * epsilon)))) {}

  int64_t step() const { return step_; }
  int64_t first_after(int64_t rank) const { return (rank / step_ + 1) * step_; }

 private:
  int64_t step_;
};

class QuantileSketch {
 public:
  struct Entry {
    double value;
    int64_t below;  // at least this much weight is below the value
    int64_t at;     // at least this much is on it
    int64_t up_to;  // at most this much is on or below it
  };

  // Of values that arrive in ascending order, within `epsilon` of their known total weight.
  class Builder {
   public:
    Builder(int64_t total, double epsilon) : total_(total), marks_(total, epsilon) {}

    // Each distinct value once.
    void add(double value, int64_t weight) {
      rank_ += weight;
      if (rank_ < next_mark_ || weight == 0) return;
      entries_.push_back({value, rank_ - weight, weight, rank_});
      next_mark_ = std::min(marks_.first_after(rank_), total_);
    }

    QuantileSketch finish() && { return QuantileSketch(std::move(entries_)); }

   private:
    int64_t total_;
    RankMarks marks_;
    int64_t rank_ = 0;
    int64_t next_mark_ = 0;
    std::vector<Entry> entries_;
  };

  QuantileSketch merged(const QuantileSketch& other) const;

  // With about 2 / epsilon entries at most.
  QuantileSketch pruned(double epsilon) const;

  const std::vector<Entry>& entries() const { return entries_; }
  int64_t total() const { return entries_.empty() ? 0 : entries_.back().up_to; }
  int64_t error() const;

 private:
  explicit QuantileSketch(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  // The bounds for any value, given the position of the first entry that is not below it.
  Entry bounds(double value, size_t next) const;

  std::vector<Entry> entries_;
};

}  // namespace gradwood
