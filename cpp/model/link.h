// From margins, which trees add to, to the responses that users see.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/index.h"
#include "core/planes.h"

namespace gradwood {

// Saved in model files: add at the end.
enum class Link : uint8_t {
  kIdentity,
  kLogit,
  kSoftmax,
  kLog,
  kSorted,         // a row's margins in ascending order, so that quantiles never cross
  kShares,         // the margins are probabilities already, but for rounding
  kMeanAndSpread,  // the first margin as it is, and the exponential of the second
};
constexpr Link kLastLink = Link::kMeanAndSpread;

// Writes the responses of `rows` to `responses`, from its row `first` on. They may be one matrix.
void respond(Link link, const Planes<double>& margins, Range rows, Planes<double>& responses,
             size_t first);

// The margin that gives a response. Probabilities of 0 and 1 are moved just inside their range.
double margin_of(Link link, double response);

}  // namespace gradwood
