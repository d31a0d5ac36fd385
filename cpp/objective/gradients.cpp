#include "objective/gradients.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/bits.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

void merge(GradientSummary& into, const GradientSummary& other) {
  into.grad.merge(other.grad);
  into.hess.merge(other.hess);
  into.lowest_hess_key = std::min(into.lowest_hess_key, other.lowest_hess_key);
  into.rows += other.rows;
}

void apply_weights(Span<const double> weights, Range rows, GradPair* __restrict pairs) {
  if (weights.empty()) return;
  for (size_t i = 0; i < rows.size(); ++i)
    pairs[i] = {pairs[i].grad * weights[rows.begin + i], pairs[i].hess * weights[rows.begin + i]};
}

GradientSummary summarise(const GradPair* pairs, size_t rows) {
  GradientSummary summary;
  summary.rows = rows;
  for (size_t row = 0; row < rows; ++row) {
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

GradientColumn transient_gradients(size_t rows, Span<const double> weights, const Workers& workers,
                                   std::function<void(Range, GradPair*)> derive) {
  GradientColumn column{
      rows, {}, {}, [weights, derive = std::move(derive)](Range block, GradPair* out) {
        derive(block, out);
        dispatch([=](auto) { apply_weights(weights, block, out); });
      }};
  std::vector<GradientSummary> partial(workers.count());
  workers.for_blocks(rows, GradientColumn::kBlockRows, 2, [&](Range block, size_t worker) {
    merge(partial[worker], column.with_pairs(block, [&](const GradPair* pairs) {
      return dispatch([&](auto) { return summarise(pairs, block.size()); });
    }));
  });
  for (const GradientSummary& part : partial) merge(column.summary, part);
  return column;
}

void Gradients::fill(Span<const double> weights, const Workers& workers, const Writer& write) {
  const size_t outputs = pairs_.outputs();
  std::vector<GradientSummary> partial(workers.count() * outputs);
  workers.for_blocks(pairs_.rows(), kBlockRows, 2 * outputs, [&](Range rows, size_t worker) {
    write(pairs_, rows, worker);
    for (size_t output = 0; output < outputs; ++output) {
      merge(partial[worker * outputs + output], dispatch([&](auto) {
              apply_weights(weights, rows, pairs_[output] + rows.begin);
              return summarise(pairs_[output] + rows.begin, rows.size());
            }));
    }
  });
  const auto merge_all = [&](const std::vector<GradientSummary>& parts) {
    summaries_.assign(outputs, {});
    for (size_t i = 0; i < parts.size(); ++i) merge(summaries_[i % outputs], parts[i]);
  };
  merge_all(partial);
  merge_all(workers.peers().gather<GradientSummary>(summaries_));
}

}  // namespace gradwood
