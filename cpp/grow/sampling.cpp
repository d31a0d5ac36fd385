#include "grow/sampling.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "simd/dispatch.h"

namespace gradwood {

void sample_rows(size_t rows, double share, RandomKey round, const Workers& workers, Marks& marks) {
  constexpr size_t kBlockRows = 8192;
  if (share >= 1) return;
  marks.resize(rows);
  workers.for_blocks(rows, kBlockRows, 1, [&](Range block, size_t) {
    dispatch([&](auto) {
      const RandomKey key = round.with(Purpose::kRows);
      const double chance = share;
      uint8_t* out = marks.data();
      for (size_t row = block.begin, end = block.end; row < end; ++row)
        out[row] = key.with(row).chance(chance) ? 1 : 0;
    });
  });
}

FeatureSampler::FeatureSampler(size_t features, const TreeParams& params, RandomKey tree)
    : features_(features),
      params_(params),
      key_(tree),
      tree_(draw({}, params.colsample_bytree, tree.with(Purpose::kTreeColumns))) {}

Marks FeatureSampler::of_node(size_t depth, RandomKey path) {
  while (levels_.size() <= depth) {
    const RandomKey level = key_.with(Purpose::kLevelColumns).with(levels_.size());
    levels_.push_back(draw(tree_, params_.colsample_bylevel, level));
  }
  return draw(levels_[depth], params_.colsample_bynode, path.with(Purpose::kNodeColumns));
}

Marks FeatureSampler::draw(const Marks& from, double share, RandomKey key) const {
  if (share >= 1) return from;
  std::vector<std::pair<uint64_t, size_t>> lots;
  for (size_t id = 0; id < features_; ++id) {
    if (from.empty() || from[id] != 0) lots.emplace_back(key.with(id).bits(), id);
  }
  const auto count = std::max(1L, std::lround(share * static_cast<double>(lots.size())));
  std::nth_element(lots.begin(), lots.begin() + count - 1, lots.end());
  Marks marks(features_);
  std::for_each(lots.begin(), lots.begin() + count,
                [&](const auto& lot) { marks[lot.second] = 1; });
  return marks;
}

}  // namespace gradwood
