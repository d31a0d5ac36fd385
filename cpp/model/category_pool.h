// Rewrites the category sets of many trees into one list that they share, with each set once.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "core/error.h"
#include "model/tree.h"

namespace gradwood {

class CategoryPool {
 public:
  // What a set is made from. Equal keys must give equal sets.
  using Key = std::tuple<const void*, size_t, size_t>;

  // Gives a split the set of that key. For a new key, append(codes) adds it, ascending.
  template <class Append>
  void assign(Node& split, const Key& key, const Append& append) {
    const auto [place, is_new] = sets_.try_emplace(key, Range{codes_->size(), 0});
    if (is_new) {
      append(*codes_);
      place->second.end = codes_->size();
      if (codes_->size() > UINT32_MAX)
        fail("the splits list more than 4 billion categories in all");
    }
    split.first_category = static_cast<uint32_t>(place->second.begin);
    split.category_count = static_cast<uint32_t>(place->second.size());
  }

  // For a tree whose sets have all been assigned.
  const auto& codes() const { return codes_; }

 private:
  std::shared_ptr<std::vector<uint32_t>> codes_ = std::make_shared<std::vector<uint32_t>>();
  std::map<Key, Range> sets_;
};

}  // namespace gradwood
