// One tree's gradients as integers, packed so that a single addition updates a histogram's cell.
//
// A narrow cell is one 64-bit word, and is used when that leaves a typical row enough bits.
// Outliers, uneven weights and small tables get a wide cell of two words. Either holds the sum of
// kCellRows rows. The choice depends on all the rows' gradients and on nothing else.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/buffer.h"
#include "core/span.h"
#include "core/workers.h"
#include "grow/sums.h"
#include "grow/tree_params.h"
#include "objective/gradients.h"

namespace gradwood {

constexpr int kCellRowBits = 16;
constexpr size_t kCellRows = (size_t{1} << kCellRowBits) - 1;

// The gradient above `shift` bits of hessian.
using NarrowCell = int64_t;

// The hessian lies above `shift` bits of row count.
struct alignas(16) WideCell {
  int64_t grad;
  int64_t hess;

  void operator+=(const WideCell& b) { *this = {grad + b.grad, hess + b.hess}; }
  WideCell operator-(const WideCell& b) const { return {grad - b.grad, hess - b.hess}; }
};

inline int64_t low_bits(int64_t word, int count) { return word & ((int64_t{1} << count) - 1); }

inline Sums unpack(NarrowCell cell, int shift) {
  return {cell >> shift, low_bits(cell, shift), low_bits(cell, shift)};
}

inline Sums unpack(WideCell cell, int shift) {
  return {cell.grad, cell.hess >> shift, low_bits(cell.hess, shift)};
}

// Each row's cell. Rows are fetched at random, so a narrow one is stored in half the space: without
// the bits that are left free for sums, or a hessian that is constant.
struct NarrowCells {
  using Cell = NarrowCell;

  const uint32_t* stored;
  uint32_t hess_mask;

  Cell operator[](size_t row) const {
    const auto grad = static_cast<int32_t>(stored[row] & ~hess_mask);
    return grad * (Cell{1} << kCellRowBits) + ((stored[row] & hess_mask) | (hess_mask == 0));
  }
};

struct WideCells {
  using Cell = WideCell;

  const Cell* stored;

  Cell operator[](size_t row) const { return stored[row]; }
};

// The power of two in which `largest` is below 2^bits. Scaling by it is exact.
double unit_for(double largest, int bits);

// The finest units in which all these gradients add up without overflow.
Units finest_units(const GradientColumn& gradients);

class FixedGradients {
 public:
  explicit FixedGradients(const TreeParams& params)
      : needs_counts_(params.min_samples_leaf > 1),
        needs_precision_(!params.has_fixed_bins() && !params.cuts_for_each_tree()),
        tolerates_rounding_(params.tolerates_rounding) {}

  // `sampled` is 1 for each row to use, or empty for all. The gradients must outlive the tree.
  // `spare` has a word for each row, and is lent until the tree is grown.
  void load(const GradientColumn& gradients, Span<const uint8_t> sampled, uint32_t* spare,
            const Workers& workers);

  // Makes the cells those of a page's rows. Narrow cells lie in the spare words, but wide ones are
  // computed again if their gradients are not kept.
  void turn_to(Range rows, const Workers& workers);

  const Units& units() const { return units_; }
  const Sums& total() const { return total_; }
  int shift() const { return shift_; }

  // Calls visit(cells), with NarrowCells or WideCells.
  template <class Visit>
  void with_cells(const Visit& visit) const {
    is_narrow_ ? visit(NarrowCells{narrow_ + first_, (1U << (shift_ - kCellRowBits)) - 1})
               : visit(WideCells{wide_.data() + first_});
  }

 private:
  void choose_format(const GradientColumn& gradients);
  Sums round(Range rows, Span<const uint8_t> sampled, const Workers& workers);

  const GradientColumn* gradients_ = nullptr;
  size_t first_ = 0;  // the cell of the page's first row
  bool needs_counts_;
  bool needs_precision_;
  bool tolerates_rounding_;
  Units units_;
  Sums total_;
  bool is_narrow_ = false;
  int shift_ = 0;
  uint32_t* narrow_ = nullptr;
  Buffer<WideCell> wide_;
};

}  // namespace gradwood
