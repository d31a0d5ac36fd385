#include "model/recode.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "core/error.h"
#include "model/category_pool.h"

namespace gradwood {
namespace {

// Calls assign(pool, split, its old set) on every split, which must give it a set from the pool.
template <class Assign>
void rewrite_sets(Forest& forest, const Assign& assign) {
  CategoryPool pool;
  for (Tree& tree : forest.trees) {
    for (Node& node : tree.nodes) {
      if (!node.is_leaf()) assign(pool, node, tree.left_categories(node));
    }
  }
  for (Tree& tree : forest.trees) tree.categories = pool.codes();
}

}  // namespace

void recode(Forest& forest, FeatureId feature, Span<const uint32_t> codes, uint32_t categories) {
  std::vector<uint32_t> added;
  for (uint32_t code = 0; code < categories; ++code) {
    if (!std::binary_search(codes.begin(), codes.end(), code)) added.push_back(code);
  }
  rewrite_sets(forest, [&](CategoryPool& pool, Node& node, Span<const uint32_t> old) {
    const bool is_recoded = node.feature == feature;
    const bool takes_added = is_recoded && node.missing_left;
    pool.assign(node, {old.data(), old.size(), is_recoded + takes_added}, [&](auto& all) {
      const size_t first = all.size();
      for (const uint32_t code : old) {
        if (is_recoded && code >= codes.size()) fail("a category has no new code");
        all.push_back(is_recoded ? codes[code] : code);
      }
      if (takes_added) all.insert(all.end(), added.begin(), added.end());
      std::sort(all.data() + first, all.data() + all.size());
    });
  });
}

void follow_categories(Forest& forest, FeatureId feature, Span<const uint32_t> leaders) {
  rewrite_sets(forest, [&](CategoryPool& pool, Node& node, Span<const uint32_t> old) {
    const bool is_recoded = node.feature == feature;
    pool.assign(node, {old.data(), old.size(), is_recoded}, [&](auto& all) {
      if (!is_recoded) all.insert(all.end(), old.begin(), old.end());
      for (uint32_t code = 0; is_recoded && !old.empty() && code < leaders.size(); ++code) {
        if (is_among(old, leaders[code])) all.push_back(code);
      }
    });
    // A split that lists nothing goes by its threshold, which must then lie below every code.
    if (is_recoded && node.category_count == 0) node.threshold = kNoThreshold;
  });
}

std::optional<std::vector<uint32_t>> needed_categories(const Forest& forest, FeatureId feature,
                                                       uint32_t categories, size_t most) {
  std::vector<uint8_t> is_needed(categories);
  std::vector<uint32_t> needed;
  const auto need = [&](uint32_t code) {
    if (std::exchange(is_needed.at(code), 1) == 0) needed.push_back(code);
  };
  std::set<std::tuple<const uint32_t*, size_t, bool>> seen;
  for (const Tree& tree : forest.trees) {
    for (const Node& node : tree.nodes) {
      if (node.is_leaf() || node.feature != feature) continue;
      const Span<const uint32_t> left = tree.left_categories(node);
      if (!seen.emplace(left.data(), left.size(), node.missing_left).second) continue;
      if (!node.missing_left) std::for_each(left.begin(), left.end(), need);
      const uint32_t* next = left.begin();
      for (uint32_t code = 0; node.missing_left && code < categories; ++code) {
        const bool is_left = next != left.end() && *next == code;
        is_left ? void(++next) : need(code);
      }
      if (needed.size() > most) return std::nullopt;
    }
  }
  std::sort(needed.begin(), needed.end());
  return needed;
}

}  // namespace gradwood
