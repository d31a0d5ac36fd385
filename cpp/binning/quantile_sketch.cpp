#include "binning/quantile_sketch.h"

namespace gradwood {
namespace {

using Entry = QuantileSketch::Entry;

// The most weight that can lie strictly between two entries.
int64_t hole(const Entry& low, const Entry& high) {
  return (high.up_to - high.at) - (low.below + low.at);
}

}  // namespace

Entry QuantileSketch::bounds(double value, size_t next) const {
  const bool is_past_end = next == entries_.size();
  if (!is_past_end && entries_[next].value == value) return entries_[next];
  return {value, next == 0 ? 0 : entries_[next - 1].below + entries_[next - 1].at, 0,
          is_past_end ? total() : entries_[next].up_to - entries_[next].at};
}

QuantileSketch QuantileSketch::merged(const QuantileSketch& other) const {
  std::vector<Entry> both;
  const std::vector<Entry>& theirs = other.entries_;
  for (size_t i = 0, j = 0; i < entries_.size() || j < theirs.size();) {
    const bool takes_mine =
        j == theirs.size() || (i < entries_.size() && entries_[i].value <= theirs[j].value);
    const double value = takes_mine ? entries_[i].value : theirs[j].value;
    const Entry a = bounds(value, i);
    const Entry b = other.bounds(value, j);
    both.push_back({value, a.below + b.below, a.at + b.at, a.up_to + b.up_to});
    i += a.at > 0 ? 1 : 0;
    j += b.at > 0 ? 1 : 0;
  }
  return QuantileSketch(std::move(both));
}

QuantileSketch QuantileSketch::pruned(double epsilon) const {
  const int64_t allowed = error() + RankMarks(total(), epsilon).step() - 1;
  std::vector<Entry> kept;
  for (size_t i = 0; i < entries_.size(); ++i) {
    const bool is_end = i == 0 || i + 1 == entries_.size();
    if (is_end || hole(kept.back(), entries_[i + 1]) > allowed) kept.push_back(entries_[i]);
  }
  return QuantileSketch(std::move(kept));
}

int64_t QuantileSketch::error() const {
  int64_t worst = 0;
  for (size_t i = 0; i < entries_.size(); ++i) {
    worst = std::max(worst, entries_[i].up_to - entries_[i].at - entries_[i].below);
    if (i > 0) worst = std::max(worst, hole(entries_[i - 1], entries_[i]));
  }
  return worst;
}

}  // namespace gradwood
