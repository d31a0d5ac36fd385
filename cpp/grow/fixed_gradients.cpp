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

void pack(int64_t grad, int64_t hess, int shift, NarrowCell& cell) {
  cell = static_cast<int64_t>(static_cast<uint64_t>(grad) << shift) + hess;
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

// A word is a row's cell without the bits that are left free for sums, or a constant hessian.
void stow(const NarrowCell* cells, size_t rows, int shift, uint32_t* __restrict words) {
  for (size_t row = 0; row < rows; ++row) {
    const auto cell = static_cast<uint64_t>(cells[row]);
    words[row] = static_cast<uint32_t>((cell >> kCellRowBits) | (shift > kCellRowBits ? cell : 0));
  }
}

void unstow(const uint32_t* words, size_t rows, int shift, NarrowCell* __restrict cells) {
  const int hess_bits = shift - kCellRowBits;
  const int64_t constant = hess_bits == 0 ? 1 : 0;
  for (size_t row = 0; row < rows; ++row) {
    const auto word = static_cast<int32_t>(words[row]);
    pack(word >> hess_bits, low_bits(word, hess_bits) + constant, shift, cells[row]);
  }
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
  const int typical_bits =
      summary.rows >= kManyRows && !needs_precision_ ? kTypicalBitsOfMany : kTypicalBitsOfFew;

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

// Into the first cells. Returns the sums of the sampled rows.
Sums FixedGradients::round(Range rows, Span<const uint8_t> sampled, const Workers& workers) {
  std::vector<Sums> sums(ceil_div(rows.size(), kBlockRows));
  const auto fill = [&](auto& cells) {
    if (cells.size() < rows.size()) cells = std::decay_t<decltype(cells)>(rows.size());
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
      if (stowed_ == nullptr) return;
      dispatch([&](auto) { stow(&narrow_[block.begin], block.size(), shift_, stowed_ + first); });
    });
  };
  is_narrow_ ? fill(narrow_) : fill(wide_);
  return std::accumulate(sums.begin(), sums.end(), Sums{});
}

void FixedGradients::turn_to(Range rows, const Workers& workers) {
  if (stowed_ != nullptr) {
    if (narrow_.size() < rows.size()) narrow_ = Buffer<NarrowCell>(rows.size());
    workers.for_blocks(rows.size(), kBlockRows, 1, [&](Range block, size_t) {
      dispatch([&](auto) {
        unstow(stowed_ + rows.begin + block.begin, block.size(), shift_, &narrow_[block.begin]);
      });
    });
  } else if (gradients_->pairs.empty()) {
    round(rows, {}, workers);
  } else {
    first_ = rows.begin;
  }
}

void FixedGradients::load(const GradientColumn& gradients, Span<const uint8_t> sampled,
                          uint32_t* spare, const Workers& workers) {
  choose_format(gradients);
  stowed_ = is_narrow_ && gradients.pairs.empty() ? spare : nullptr;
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
