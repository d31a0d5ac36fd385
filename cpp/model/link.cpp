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
      } else if (response != margin) {
        std::copy_n(margin, count, response);
      }
    }
    for (size_t done = 0; link == Link::kSoftmax && done < count; done += kTileRows) {
      softmax(responses, first + done, std::min(kTileRows, count - done));
    }
  });
}

double margin_of(Link link, double response) {
  if (link == Link::kIdentity) return response;
  constexpr double kLeastShare = 1e-12;
  const double share = std::clamp(response, kLeastShare, 1 - kLeastShare);
  return logarithm(link == Link::kLogit ? share / (1 - share) : share);
}

}  // namespace gradwood
