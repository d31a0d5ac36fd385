// The first and second derivatives of the loss, for each output and row, with a summary of their
// sizes from which the grower chooses its fixed-point units.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/planes.h"
#include "core/span.h"
#include "core/workers.h"

namespace gradwood {

struct GradPair {
  double grad = 0;
  double hess = 0;
};

// A certain prediction has no curvature, and without λ its Newton step would be infinite.
inline double floored_hess(double hess) { return hess < 1e-16 ? 1e-16 : hess; }

// The sizes of some numbers. It is all integers, so parts merge to the same bits in any order.
class Magnitudes {
 public:
  void add(double value);
  void merge(const Magnitudes& other);

  // NaN if any number was.
  double largest() const;

  // About log2(largest / typical), where typical is the geometric mean of those that are not zero.
  int spread() const;

 private:
  int64_t largest_bits_ = 0;
  int64_t exponent_sum_ = 0;
  int64_t nonzeros_ = 0;
};

struct alignas(kCacheLine) GradientSummary {
  Magnitudes grad;
  Magnitudes hess;
  int64_t lowest_hess_key = INT64_MAX;
  size_t rows = 0;

  double lowest_hess() const;
  bool is_finite() const;
  bool has_constant_hess() const { return lowest_hess() == hess.largest(); }
};

// One output's gradients: what a tree is fitted to. The summary is of all the processes' rows.
struct GradientColumn {
  static constexpr size_t kBlockRows = 1024;
  using Block = std::array<GradPair, kBlockRows>;

  size_t rows = 0;
  Span<const GradPair> pairs;  // empty if they are not kept, but computed at each use
  GradientSummary summary;
  std::function<void(Range, GradPair*)> compute;

  // Calls use(pairs) with those of at most kBlockRows rows.
  template <class Use>
  auto with_pairs(Range block, const Use& use) const {
    if (!pairs.empty()) return use(&pairs[block.begin]);
    Block computed;
    compute(block, computed.data());
    return use(static_cast<const GradPair*>(computed.data()));
  }
};

// Gradients that take no memory. derive(rows, out) writes them without their weights.
GradientColumn transient_gradients(size_t rows, Span<const double> weights, const Workers& workers,
                                   std::function<void(Range, GradPair*)> derive);

class Gradients {
 public:
  static constexpr size_t kBlockRows = GradientColumn::kBlockRows;

  Gradients(size_t outputs, size_t rows) : pairs_(outputs, rows), summaries_(outputs) {}

  // Calls write(pairs, rows, worker) on blocks of rows, then weights and summarises each block
  // while it is in cache.
  using Writer = std::function<void(Planes<GradPair>&, Range, size_t)>;
  void fill(Span<const double> weights, const Workers& workers, const Writer& write);

  // For a loss that cannot work block by block: write to these, and then call finish().
  GradPair* pairs(size_t output) { return pairs_[output]; }
  void finish(Span<const double> weights, const Workers& workers) {
    fill(weights, workers, [](Planes<GradPair>&, Range, size_t) {});
  }

  GradientColumn operator[](size_t output) const {
    return {pairs_.rows(), {pairs_[output], pairs_.rows()}, summaries_[output], {}};
  }

 private:
  Planes<GradPair> pairs_;
  std::vector<GradientSummary> summaries_;
};

}  // namespace gradwood
