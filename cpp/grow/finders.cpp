#include "grow/finders.h"

#include <array>

#include "core/error.h"
#include "grow/exact_finder.h"
#include "grow/symmetric_finder.h"

namespace gradwood {
namespace {

template <class Finder>
std::unique_ptr<HistogramFinder> make(const Workbench& bench) {
  return std::make_unique<Finder>(bench);
}

std::unique_ptr<HistogramFinder> between_bins(const Workbench& bench) {
  return bench.params.is_symmetric ? make<SymmetricFinder>(bench) : make<HistogramFinder>(bench);
}

std::unique_ptr<HistogramFinder> among_proposals(const Workbench& bench) {
  return bench.params.is_proposal_local ? make<ExactFinder>(bench) : between_bins(bench);
}

struct Entry {
  const char* name;
  std::unique_ptr<HistogramFinder> (*make)(const Workbench&);
};

constexpr std::array kMethods{
    Entry{"hist", between_bins},
    Entry{"exact", make<ExactFinder>},
    Entry{"approx", among_proposals},
};

}  // namespace

std::unique_ptr<HistogramFinder> make_finder(const Workbench& bench) {
  for (const Entry& method : kMethods) {
    if (bench.params.tree_method == method.name) return method.make(bench);
  }
  fail("there is no tree_method '", bench.params.tree_method, "'");
}

std::vector<std::string> tree_method_names() {
  std::vector<std::string> names;
  names.reserve(kMethods.size());
  for (const Entry& method : kMethods) names.emplace_back(method.name);
  return names;
}

}  // namespace gradwood
