#include "objective/gradients.h"

#include <algorithm>
#include <cmath>

#include "core/bits.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

void merge(GradientSummary& into, const GradientSummary& other) {
  into.grad.merge(other.grad);
  into.hess.merge(other.hess);
  into.lowest_hess_key = std::min(into.lowest_hess_key, other.lowest_hess_key);
}

GradientSummary weight_and_summarise(GradPair* __restrict pairs, Span<const double> weights,
                                     Range rows) {
  if (!weights.empty()) {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      pairs[row] = {pairs[row].grad * weights[row], pairs[row].hess * weights[row]};
    }
  }
  GradientSummary summary;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    summary.grad.add(pairs[row].grad);
    summary.hess.add(pairs[row].hess);
    summary.lowest_hess_key = std::min(summary.lowest_hess_key, ordered_key(pairs[row].hess));
  }
  return summary;
}

}  // namespace

void Magnitudes::add(double value) {
  const int64_t bits = bit_cast<int64_t>(value) & INT64_MAX;
  largest_bits_ = std::max(largest_bits_, bits);
  exponent_sum_ += static_cast<int64_t>(static_cast<uint64_t>(bits) >> kMantissaBits);
  nonzeros_ += static_cast<int64_t>(static_cast<uint64_t>(-bits) >> 63U);
}

void Magnitudes::merge(const Magnitudes& other) {
  largest_bits_ = std::max(largest_bits_, other.largest_bits_);
  exponent_sum_ += other.exponent_sum_;
  nonzeros_ += other.nonzeros_;
}

double Magnitudes::largest() const { return bit_cast<double>(largest_bits_); }

int Magnitudes::spread() const {
  if (nonzeros_ == 0) return 0;
  return static_cast<int>((largest_bits_ >> kMantissaBits) - exponent_sum_ / nonzeros_);
}

double GradientSummary::lowest_hess() const { return from_ordered_key(lowest_hess_key); }

bool GradientSummary::is_finite() const {
  return std::isfinite(grad.largest()) && std::isfinite(hess.largest());
}

void Gradients::fill(Span<const double> weights, const Workers& workers, const Writer& write) {
  const size_t outputs = pairs_.outputs();
  std::vector<GradientSummary> partial(workers.count() * outputs);
  workers.for_blocks(pairs_.rows(), kBlockRows, 2 * outputs, [&](Range rows, size_t worker) {
    write(pairs_, rows, worker);
    for (size_t output = 0; output < outputs; ++output) {
      merge(partial[worker * outputs + output],
            dispatch([&](auto) { return weight_and_summarise(pairs_[output], weights, rows); }));
    }
  });
  summaries_.assign(outputs, {});
  for (size_t i = 0; i < partial.size(); ++i) merge(summaries_[i % outputs], partial[i]);
}

}  // namespace gradwood
