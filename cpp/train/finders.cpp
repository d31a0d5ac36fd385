#include "train/finders.h"

#include <array>

#include "core/error.h"
#include "exact/exact_finder.h"
#include "hist/symmetric_finder.h"

namespace gradwood {
namespace {

template <class Finder>
std::unique_ptr<HistogramFinder> make(const FinderContext& context) {
  return std::make_unique<Finder>(context);
}

std::unique_ptr<HistogramFinder> between_bins(const FinderContext& context) {
  return context.params.is_symmetric ? make<SymmetricFinder>(context)
                                     : make<HistogramFinder>(context);
}

std::unique_ptr<HistogramFinder> among_proposals(const FinderContext& context) {
  return context.params.is_proposal_local ? make<ExactFinder>(context) : between_bins(context);
}

struct Entry {
  const char* name;
  std::unique_ptr<HistogramFinder> (*make)(const FinderContext&);
};

constexpr std::array kMethods{
    Entry{"hist", between_bins},
    Entry{"exact", make<ExactFinder>},
    Entry{"approx", among_proposals},
};

}  // namespace

std::unique_ptr<HistogramFinder> make_finder(const FinderContext& context) {
  for (const Entry& method : kMethods) {
    if (context.params.tree_method == method.name) return method.make(context);
  }
  fail("there is no tree_method '", context.params.tree_method, "'");
}

std::vector<std::string> tree_method_names() {
  std::vector<std::string> names;
  names.reserve(kMethods.size());
  for (const Entry& method : kMethods) names.emplace_back(method.name);
  return names;
}

}  // namespace gradwood
