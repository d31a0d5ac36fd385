#include "model/link.h"

#include <algorithm>
#include <array>

#include "simd/dispatch.h"
#include "simd/elementary.h"

namespace gradwood {
namespace {

constexpr size_t kTileRows = 128;

void softmax(Planes<double>& values, size_t first, size_t count) {
  std::array<double, kTileRows> highest;
  std::array<double, kTileRows> total{};
  std::copy_n(values[0] + first, count, highest.begin());
  for (size_t output = 1; output < values.outputs(); ++output) {
    const double* value = values[output] + first;
    for (size_t i = 0; i < count; ++i) highest[i] = value[i] > highest[i] ? value[i] : highest[i];
  }
  for (size_t output = 0; output < values.outputs(); ++output) {
    double* value = values[output] + first;
    for (size_t i = 0; i < count; ++i) total[i] += value[i] = exponential(value[i] - highest[i]);
  }
  for (size_t output = 0; output < values.outputs(); ++output) {
    double* value = values[output] + first;
    for (size_t i = 0; i < count; ++i) value[i] /= total[i];
  }
}

// An insertion sort of all the rows at once.
void sort_outputs(Planes<double>& values, Range rows) {
  for (size_t next = 1; next < values.outputs(); ++next) {
    for (size_t output = next; output > 0; --output) {
      double* __restrict low = values[output - 1];
      double* __restrict high = values[output];
      for (size_t row = rows.begin; row < rows.end; ++row) {
        const double least = std::min(low[row], high[row]);
        high[row] = std::max(low[row], high[row]);
        low[row] = least;
      }
    }
  }
}

}  // namespace

void respond(Link link, const Planes<double>& margins, Range rows, Planes<double>& responses,
             size_t first) {
  dispatch([&](auto) {
    const size_t count = rows.size();
    for (size_t output = 0; output < margins.outputs(); ++output) {
      const double* margin = margins[output] + rows.begin;
      double* response = responses[output] + first;
      if (link == Link::kLogit) {
        for (size_t i = 0; i < count; ++i) response[i] = sigmoid(margin[i]);
      } else if (link == Link::kLog || (link == Link::kMeanAndSpread && output > 0)) {
        for (size_t i = 0; i < count; ++i) response[i] = exponential(margin[i]);
      } else if (link == Link::kShares) {
        for (size_t i = 0; i < count; ++i) response[i] = std::clamp(margin[i], 0.0, 1.0);
      } else if (response != margin) {
        std::copy_n(margin, count, response);
      }
    }
    for (size_t done = 0; link == Link::kSoftmax && done < count; done += kTileRows) {
      softmax(responses, first + done, std::min(kTileRows, count - done));
    }
    if (link == Link::kSorted) sort_outputs(responses, {first, first + count});
  });
}

double margin_of(Link link, double response) {
  if (link == Link::kLog) return logarithm(std::max(response, 1e-300));
  if (link != Link::kLogit && link != Link::kSoftmax) return response;
  constexpr double kLeastShare = 1e-12;
  const double share = std::clamp(response, kLeastShare, 1 - kLeastShare);
  return logarithm(link == Link::kLogit ? share / (1 - share) : share);
}

}  // namespace gradwood
