// The list of the ways to find a boosted tree's splits.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hist/histogram_finder.h"

namespace gradwood {

// The one that params.tree_method names.
std::unique_ptr<HistogramFinder> make_finder(const FinderContext& context);
std::vector<std::string> tree_method_names();

}  // namespace gradwood
