#include "hist/category_order.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/bits.h"

namespace gradwood {
namespace {

uint32_t category_of(int64_t keyed) { return static_cast<uint32_t>(keyed); }

int64_t keyed_category(double key, uint32_t category) {
  return (ordered_key(key) & -(int64_t{1} << 32U)) | category;
}

double residual(const Sums& sums, double mean) {
  return static_cast<double>(sums.grad) - mean * static_cast<double>(sums.hess);
}

void sort_by_mean(Span<int64_t> categories, RunningSums bins, double mean) {
  for (int64_t& keyed : categories) {
    const Sums sums = bins.only(category_of(keyed));
    keyed =
        keyed_category(residual(sums, mean) / static_cast<double>(sums.hess), category_of(keyed));
  }
  std::sort(categories.begin(), categories.end());
}

// Moves the `count` keys that come first under `before` to the front. Most are ruled out at once,
// by a bound that `count` of them are known to meet: the last of `count` pieces' firsts.
template <class Before>
void choose_first(Span<int64_t> keys, size_t count, Before before) {
  int64_t bound = 0;
  for (size_t part = 0; part < count; ++part) {
    const Range range = piece(keys.size(), count, part);
    int64_t first = keys[range.begin];
    for (size_t i = range.begin; i < range.end; ++i) first = std::min(first, keys[i], before);
    bound = part == 0 ? first : std::max(bound, first, before);
  }
  size_t kept = 0;
  for (int64_t& key : keys) {
    if (!before(bound, key)) std::swap(key, keys[kept++]);
  }
  std::nth_element(keys.begin(), keys.begin() + count - 1, keys.begin() + kept, before);
}

}  // namespace

void CategoryOrder::order(RunningSums bins, size_t heavy, bool has_light, double mean,
                          size_t most_listed) {
  int64_t* const first = categories_.data();
  if (heavy > 2 * most_listed) {
    for (int64_t& keyed : Span<int64_t>(first, heavy))
      keyed = keyed_category(residual(bins.only(category_of(keyed)), mean), category_of(keyed));
    choose_first({first, heavy}, most_listed, std::less<>());
    choose_first({first + most_listed, heavy - most_listed}, most_listed, std::greater<>());
    std::swap(first[most_listed], first[2 * most_listed]);
    sort_by_mean({first, most_listed}, bins, mean);
    sort_by_mean({first + most_listed + 1, most_listed}, bins, mean);
    middle_ = most_listed;
    count_ = 2 * most_listed + 1;
    return;
  }
  sort_by_mean({first, heavy}, bins, mean);
  middle_ = count_ = heavy;
  if (!has_light) return;
  middle_ =
      static_cast<size_t>(std::lower_bound(first, first + heavy, keyed_category(0, 0)) - first);
  std::copy_backward(first + middle_, first + heavy, first + ++count_);
}

size_t CategoryOrder::arrange(const FeatureLayout& feature, RunningSums bins, const Sums& total,
                              size_t most_listed, int64_t light) {
  categories_.resize(std::max<size_t>(categories_.size(), feature.padded_bins()));
  int64_t* const first = categories_.data();
  size_t heavy = 0;
  int64_t heavy_hess = 0;
  int64_t before = 0;
  for (size_t run = 0, end = feature.padded_bins(); run < end; run += kBinAlignment) {
    // In a small node, most runs of categories are light even together.
    const int64_t after = bins.hess[run + kBinAlignment - 1];
    const size_t stop = after - before > light ? run + kBinAlignment : run;
    for (size_t category = run; category < stop; ++category) {
      const int64_t hess = bins.hess[category] - std::exchange(before, bins.hess[category]);
      first[heavy] = static_cast<int64_t>(category);
      heavy += hess > light ? 1U : 0U;
      heavy_hess += hess > light ? hess : 0;
    }
    before = after;
  }
  order(bins, heavy, heavy_hess < before,
        static_cast<double>(total.grad) / static_cast<double>(total.hess), most_listed);

  if (room_ < count_ + kBinAlignment || ordered_.is_counted() != bins.is_counted()) {
    room_ = 2 * count_ + kBinAlignment;
    ordered_ = Histogram(room_, {bins.is_counted()});
  }
  const RunningSums out = sums();
  const size_t padded = round_up(count_, kBinAlignment);
  Sums running;
  for (size_t i = 0; i < middle_; ++i)
    out.set(i, running = running + bins.only(category_of(first[i])));
  running = total;
  for (size_t i = padded; i-- > middle_;) {
    out.set(i, running);
    if (i > middle_ && i < count_) running = running - bins.only(category_of(first[i]));
  }
  return padded;
}

// A category that this node never saw goes with the middle, or else to the heavier side.
Split CategoryOrder::split_after(size_t position, const FeatureLayout& feature, const Sums& total) {
  const Sums front = sums()[position];
  const bool lists_front = middle_ < count_ ? position < middle_ : 2 * front.hess <= total.hess;
  const Range listed = lists_front ? Range{0, position + 1} : Range{position + 1, count_};
  Split split;
  split.left = lists_front ? front : total - front;
  for (size_t i = listed.begin; i < listed.end; ++i)
    split.send_left(category_of(categories_[i]), feature.value_bins);
  return split;
}

}  // namespace gradwood
