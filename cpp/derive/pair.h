// The feature of two columns.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "model/derived.h"

namespace gradwood {

class PairFeature {
 public:
  explicit PairFeature(Pair pair);

  const Pair& pair() const { return pair_; }

  // From two numbers or two codes. It is missing if either is, or unless a float can hold it.
  float derive(double first, double second) const;

 private:
  Pair pair_;
  std::unordered_map<uint64_t, float> codes_;  // of the pairs of categories
};

}  // namespace gradwood
