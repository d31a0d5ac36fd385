#include "additive/basis.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace gradwood {
namespace {

constexpr size_t kWaves = 4;
constexpr double kFarOut = 6;  // standard deviations

using Function = std::vector<double>;

double mean_of(const Function& function, Span<const double> weights) {
  return std::inner_product(weights.begin(), weights.end(), function.begin(), 0.0) /
         std::accumulate(weights.begin(), weights.end(), 0.0);
}

// Bins beyond the function's end get 0, which is then the mean.
Function centred(Function function, Span<const double> weights) {
  const double mean = mean_of(function, weights.slice(0, function.size()));
  for (double& value : function) value -= mean;
  function.resize(weights.size());
  return function;
}

Function indicator(size_t bin, Span<const double> weights) {
  Function function(weights.size());
  function[bin] = 1;
  return centred(std::move(function), weights);
}

// The middle of each bin's values. The outer bins may reach anywhere, so they take their inner end.
Function middles(Span<const double> values, const Basis& basis, size_t bins) {
  Function lows(bins + 1, HUGE_VAL);
  Function highs(bins + 1, -HUGE_VAL);
  double largest = 1e-300;
  for (size_t row = 0; row < values.size(); ++row) {
    const uint32_t bin = basis.bin_of_row[row];
    lows[bin] = std::min(lows[bin], values[row]);
    highs[bin] = std::max(highs[bin], values[row]);
  }
  lows[0] = highs[0];
  highs[bins - 1] = lows[bins - 1];
  for (size_t bin = 0; bin < bins; ++bin) {
    for (const double end : {lows[bin], highs[bin]})
      largest = std::isfinite(end) ? std::max(largest, std::abs(end)) : largest;
  }
  Function found(bins);
  for (size_t bin = 0; bin < bins; ++bin) {
    for (const double end : {lows[bin], highs[bin]})
      found[bin] += std::clamp(end / largest, -1.0, 1.0) / 2;
  }
  return found;
}

// In standard deviations, and flat far out, where a few rows would otherwise decide its slope.
Function line(Function middles, Span<const double> weights) {
  const size_t bins = middles.size();
  Function squares = middles = centred(std::move(middles), weights);
  for (double& value : squares) value *= value;
  const double deviation = std::max(std::sqrt(mean_of(squares, weights)), 1e-100);
  middles.resize(bins);
  for (double& value : middles) value = std::clamp(value / deviation, -kFarOut, kFarOut);
  return centred(std::move(middles), weights);
}

// Nearly cos(kπr) / k^1.5 of the rank r, by Chebyshev's recurrence on a cubic like cos(πr).
void add_waves(size_t bins, size_t count, Basis& basis) {
  const Span<const double> weights = basis.weights;
  const double total = std::accumulate(weights.begin(), weights.begin() + bins, 0.0);
  Function first(bins);
  double below = 0;
  for (size_t bin = 0; bin < bins; below += weights[bin++]) {
    const double rank = (below + weights[bin] / 2) / total;
    first[bin] = 1 - rank * rank * (6 - 4 * rank);
  }
  Function previous(bins, 1);
  Function wave = first;
  for (size_t k = 1; k <= count; ++k) {
    Function scaled = wave;
    for (double& value : scaled) value /= std::sqrt(static_cast<double>(k * k * k));
    basis.functions.push_back(centred(std::move(scaled), weights));
    for (size_t bin = 0; bin < bins; ++bin)
      previous[bin] = std::exchange(wave[bin], 2 * first[bin] * wave[bin] - previous[bin]);
  }
}

}  // namespace

Basis basis_of(Span<const double> values, Span<const double> weights, const FeatureCuts& cuts) {
  const uint32_t bins = cuts.value_bins();
  Basis basis{std::vector<uint32_t>(values.size()), std::vector<double>(bins + 1), {}};
  for (size_t row = 0; row < values.size(); ++row) {
    const double value = values[row];
    uint32_t& bin = basis.bin_of_row[row] = bins;
    if (!std::isnan(value))
      bin =
          cuts.is_categorical() ? std::min(static_cast<uint32_t>(value), bins) : cuts.bin_of(value);
    basis.weights[bin] += weights[row];
  }
  const auto is_filled = [](double weight) { return weight > 0; };
  const auto filled =
      static_cast<size_t>(std::count_if(basis.weights.begin(), basis.weights.end() - 1, is_filled));
  if (!cuts.is_categorical() && filled > 1) {
    basis.functions.push_back(line(middles(values, basis, bins), basis.weights));
    add_waves(bins, filled > 2 ? kWaves : 0, basis);
  }
  for (size_t bin = cuts.is_categorical() ? 0 : bins; bin <= bins; ++bin) {
    if (is_filled(basis.weights[bin])) basis.functions.push_back(indicator(bin, basis.weights));
  }
  return basis;
}

}  // namespace gradwood
