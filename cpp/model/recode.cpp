#include "model/recode.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/error.h"

namespace gradwood {

void recode(Forest& forest, FeatureId feature, Span<const uint32_t> codes, uint32_t levels) {
  std::vector<uint32_t> added;
  for (uint32_t code = 0; code < levels; ++code) {
    if (!std::binary_search(codes.begin(), codes.end(), code)) added.push_back(code);
  }
  for (Tree& tree : forest.trees) {
    std::vector<uint32_t> all;
    for (Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      const size_t first = all.size();
      for (const uint32_t code : tree.left_categories(node)) {
        if (node.feature == feature && code >= codes.size()) fail("a category has no new code");
        all.push_back(node.feature == feature ? codes[code] : code);
      }
      if (node.feature == feature && node.missing_left)
        all.insert(all.end(), added.begin(), added.end());
      std::sort(all.data() + first, all.data() + all.size());
      node.first_category = static_cast<uint32_t>(first);
      node.category_count = static_cast<uint32_t>(all.size() - first);
    }
    tree.categories = std::move(all);
  }
}

}  // namespace gradwood
