#include "model/recode.h"

#include <algorithm>
#include <vector>

#include "core/error.h"
#include "model/category_pool.h"

namespace gradwood {

void recode(Forest& forest, FeatureId feature, Span<const uint32_t> codes, uint32_t levels) {
  std::vector<uint32_t> added;
  for (uint32_t code = 0; code < levels; ++code) {
    if (!std::binary_search(codes.begin(), codes.end(), code)) added.push_back(code);
  }
  CategoryPool pool;
  for (Tree& tree : forest.trees) {
    for (Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      const Span<const uint32_t> old = tree.left_categories(node);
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
    }
  }
  for (Tree& tree : forest.trees) tree.categories = pool.codes();
}

}  // namespace gradwood
