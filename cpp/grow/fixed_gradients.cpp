#include "grow/fixed_gradients.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/bits.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kBlockRows = GradientColumn::kBlockRows;
constexpr size_t kRowsAtOnce = size_t{1} << 18U;  // of gradients that are not kept

// Rounding errors cancel over many rows, and on fewer the narrow cell would save little time.
constexpr size_t kManyRows = size_t{1} << 15U;
constexpr int kTypicalBitsOfMany = 5;
constexpr int kTypicalBitsOfFew = 24;

int finest_bits(size_t rows) { return std::min(50, 62 - bit_width(rows)); }

void pack(int64_t grad, int64_t hess, int shift, uint32_t& stored) {
  const int hess_bits = shift - kCellRowBits;
  stored = static_cast<uint32_t>(static_cast<uint64_t>(grad) << hess_bits) |
           static_cast<uint32_t>(low_bits(hess, hess_bits));
}

void pack(int64_t grad, int64_t hess, int shift, WideCell& cell) {
  cell = {grad, (hess << shift) + (shift > 0 ? 1 : 0)};
}

// Returns the sums of the rows for which is_used(row) is 1.
template <class Cell, class IsUsed>
Sums round_rows(const GradPair* pairs, size_t rows, Units units, int shift, const IsUsed is_used,
                Cell* __restrict cells) {
  const GradPair scale{1 / units.grad, 1 / units.hess};
  Sums sums;
  for (size_t row = 0; row < rows; ++row) {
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
  const int bits = finest_bits(gradients.summary.rows);
  return {unit_for(gradients.summary.grad.largest(), bits),
          unit_for(gradients.summary.hess.largest(), bits)};
}

void FixedGradients::choose_format(const GradientColumn& gradients) {
  const GradientSummary& summary = gradients.summary;
  const bool may_round = summary.rows >= kManyRows || tolerates_rounding_;
  const int typical_bits = may_round && !needs_precision_ ? kTypicalBitsOfMany : kTypicalBitsOfFew;

  // A constant hessian is one unit a row: it is the count, and leaves more bits to the gradient.
  const bool constant = summary.has_constant_hess();
  const int hess_bits = constant ? 0 : 16;
  const int grad_bits = 63 - 2 * kCellRowBits - hess_bits;
  const bool total_fits = bit_width(summary.rows) + grad_bits <= 63;
  is_narrow_ = total_fits && summary.grad.spread() + typical_bits <= grad_bits &&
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

// Wide cells begin with the first of these rows. Returns the sums of those that are sampled.
Sums FixedGradients::round(Range rows, Span<const uint8_t> sampled, const Workers& workers) {
  if (!is_narrow_ && wide_.size() < rows.size()) wide_ = Buffer<WideCell>(rows.size());
  std::vector<Sums> sums(ceil_div(rows.size(), kBlockRows));
  const auto fill = [&](auto* cells) {
    workers.for_blocks(rows.size(), kBlockRows, 1, [&](Range block, size_t) {
      const size_t first = rows.begin + block.begin;
      const auto run = [&](auto is_used) {
        return gradients_->with_pairs({first, first + block.size()}, [&](const GradPair* pairs) {
          return dispatch([&](auto) {
            return round_rows(pairs, block.size(), units_, shift_, is_used, &cells[block.begin]);
          });
        });
      };
      sums[block.begin / kBlockRows] =
          sampled.empty() ? run([](size_t) { return 1; })
                          : run([marks = &sampled[first]](size_t i) { return marks[i]; });
    });
  };
  is_narrow_ ? fill(narrow_ + rows.begin) : fill(wide_.data());
  return std::accumulate(sums.begin(), sums.end(), Sums{});
}

void FixedGradients::turn_to(Range rows, const Workers& workers) {
  if (is_narrow_ || !gradients_->pairs.empty()) {
    first_ = rows.begin;
  } else {
    round(rows, {}, workers);
  }
}

void FixedGradients::load(const GradientColumn& gradients, Span<const uint8_t> sampled,
                          uint32_t* spare, const Workers& workers) {
  choose_format(gradients);
  narrow_ = spare;
  gradients_ = &gradients;
  first_ = 0;
  total_ = {};
  const size_t step = gradients.pairs.empty() ? kRowsAtOnce : gradients.rows;
  for (size_t first = 0; first < gradients.rows; first += step)
    total_ = total_ + round({first, std::min(first + step, gradients.rows)}, sampled, workers);
  workers.peers().sum<Sums>({&total_, 1});
  if (!units_.counted) total_.rows = total_.hess;
}

}  // namespace gradwood
