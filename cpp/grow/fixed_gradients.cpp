#include "grow/fixed_gradients.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/bits.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kBlockRows = 4096;

// Rounding errors cancel over many rows, and on fewer the narrow cell would save little time.
constexpr size_t kManyRows = size_t{1} << 15U;
constexpr int kTypicalBitsOfMany = 5;
constexpr int kTypicalBitsOfFew = 24;

int finest_bits(size_t rows) { return std::min(50, 62 - bit_width(rows)); }

void pack(int64_t grad, int64_t hess, int shift, NarrowCell& cell) {
  cell = static_cast<int64_t>(static_cast<uint64_t>(grad) << shift) + hess;
}

void pack(int64_t grad, int64_t hess, int shift, WideCell& cell) {
  cell = {grad, (hess << shift) + (shift > 0 ? 1 : 0)};
}

// Returns the sums of the rows for which is_used(row) is 1.
template <class Cell, class IsUsed>
Sums round_rows(const GradPair* pairs, Range rows, Units units, int shift, const IsUsed is_used,
                Cell* __restrict cells) {
  const GradPair scale{1 / units.grad, 1 / units.hess};
  Sums sums;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    const int64_t grad = round_to_integer(pairs[row].grad * scale.grad);
    const int64_t hess = round_to_integer(std::max(pairs[row].hess * scale.hess, 1.0));
    pack(grad, hess, shift, cells[row]);
    const int64_t used = is_used(row);
    sums = sums + Sums{grad & -used, hess & -used, used};
  }
  return sums;
}

}  // namespace

double unit_for(double largest, int bits) {
  constexpr int kLowestExponent = -1000;
  int exponent = 0;
  std::frexp(largest * (1 + std::ldexp(1.0, -bits)), &exponent);  // with room to round up
  return std::ldexp(1.0, std::max(exponent - bits, kLowestExponent));
}

Units finest_units(const GradientColumn& gradients) {
  const int bits = finest_bits(gradients.pairs.size());
  return {unit_for(gradients.summary.grad.largest(), bits),
          unit_for(gradients.summary.hess.largest(), bits)};
}

void FixedGradients::choose_format(const GradientColumn& gradients) {
  const GradientSummary& summary = gradients.summary;
  const size_t rows = gradients.pairs.size();
  const int typical_bits =
      rows >= kManyRows && !needs_precision_ ? kTypicalBitsOfMany : kTypicalBitsOfFew;

  // A constant hessian is one unit a row: it is the count, and leaves more bits to the gradient.
  const bool constant = summary.has_constant_hess();
  const int hess_bits = constant ? 0 : 16;
  const int grad_bits = 63 - 2 * kCellRowBits - hess_bits;
  is_narrow_ = summary.grad.spread() + typical_bits <= grad_bits &&
               (constant || (!needs_counts_ && summary.hess.spread() + typical_bits <= hess_bits));

  if (is_narrow_) {
    units_ = {unit_for(summary.grad.largest(), grad_bits),
              unit_for(summary.hess.largest(), hess_bits)};
    shift_ = kCellRowBits + hess_bits;
  } else {
    units_ = finest_units(gradients);
    units_.counted = needs_counts_ && !constant;
    if (units_.counted) units_.hess = unit_for(summary.hess.largest(), 63 - 2 * kCellRowBits);
    shift_ = units_.counted ? kCellRowBits : 0;
  }
  if (constant) units_.hess = summary.hess.largest();
}

void FixedGradients::load(const GradientColumn& gradients, Span<const uint8_t> sampled,
                          const Workers& workers) {
  choose_format(gradients);
  const size_t count = gradients.pairs.size();
  std::vector<Sums> sums(ceil_div(count, kBlockRows));
  const auto fill = [&](auto& cells) {
    if (cells.size() != count) cells = std::decay_t<decltype(cells)>(count);
    workers.for_blocks(count, kBlockRows, 1, [&](Range rows, size_t) {
      const auto run = [&](auto is_used) {
        return dispatch([&](auto) {
          return round_rows(gradients.pairs.data(), rows, units_, shift_, is_used, cells.data());
        });
      };
      sums[rows.begin / kBlockRows] = sampled.empty()
                                          ? run([](size_t) { return 1; })
                                          : run([=](size_t row) { return sampled[row]; });
    });
  };
  is_narrow_ ? fill(narrow_) : fill(wide_);
  total_ = std::accumulate(sums.begin(), sums.end(), Sums{});
  if (!units_.counted) total_.rows = total_.hess;
}

}  // namespace gradwood
