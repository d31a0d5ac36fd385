// Numbers the different tests that splits make. A forest has far fewer of those than splits. Where
// the missing values go is no part of a test.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/bits.h"
#include "core/random.h"
#include "model/tree.h"

namespace gradwood {

// The trees must outlive this.
class DistinctTests {
 public:
  struct Test {
    Test(const Tree& tree, const Node& split)
        : codes(tree.left_categories(split)),
          threshold(split.threshold),
          feature(split.feature),
          encoding(uint32_t{split.encoded_column} << 8U | split.encoded_bin) {}

    bool operator==(const Test& other) const {
      return is_identical(threshold, other.threshold) && feature == other.feature &&
             encoding == other.encoding && codes.size() == other.codes.size() &&
             (codes.data() == other.codes.data() ||
              std::equal(codes.begin(), codes.end(), other.codes.begin()));
    }

    // A large set is sampled.
    uint64_t hash() const {
      uint64_t sum = bit_cast<uint64_t>(threshold) + (uint64_t{encoding} << 32U) + codes.size();
      for (size_t i = 0; i < codes.size(); i += 1 + codes.size() / 32) sum = 1031 * sum + codes[i];
      return RandomKey(sum).with(feature).bits();
    }

    Span<const uint32_t> codes;
    double threshold;
    FeatureId feature;
    uint32_t encoding;
  };

  // In the order of their first use.
  const std::vector<Test>& all() const { return all_; }

  uint32_t number_of(const Tree& tree, const Node& split) {
    if (2 * all_.size() >= slots_.size()) grow();
    const Test test(tree, split);
    uint32_t& number = slot_of(test);
    if (number == kEmpty) {
      number = static_cast<uint32_t>(all_.size());
      all_.push_back(test);
    }
    return number;
  }

 private:
  static constexpr uint32_t kEmpty = UINT32_MAX;

  uint32_t& slot_of(const Test& test) {
    for (uint64_t place = test.hash();; ++place) {
      uint32_t& slot = slots_[place & (slots_.size() - 1)];
      if (slot == kEmpty || all_[slot] == test) return slot;
    }
  }

  void grow() {
    slots_.assign(std::max<size_t>(4 * slots_.size(), 256), kEmpty);
    for (uint32_t number = 0; number < all_.size(); ++number) slot_of(all_[number]) = number;
  }

  std::vector<Test> all_;
  std::vector<uint32_t> slots_;  // a hash table with linear probing
};

}  // namespace gradwood
