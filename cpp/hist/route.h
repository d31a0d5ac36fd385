// A split restated for a binned table: which stored codes go left.
#pragma once

#include <cstdint>
#include <vector>

#include "binning/binned_table.h"
#include "model/tree.h"

namespace gradwood {

constexpr uint8_t kLeft = 0xFF;
constexpr uint8_t kRight = 0;
constexpr uint8_t kByValue = 1;  // the threshold lies inside the bin

struct Route {
  std::vector<uint8_t> sides;  // for each code of the feature's column, or bin of a listed feature
  bool needs_values = false;
};

Route route_of(const BinnedTable& table, const Tree& tree, const Node& node);

}  // namespace gradwood
