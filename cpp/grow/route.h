// A split restated for a binned table: which stored codes go left.
#pragma once

#include <cstdint>
#include <vector>

#include "data/binned_table.h"
#include "model/tree.h"

namespace gradwood {

constexpr uint8_t kLeft = 0xFF;
constexpr uint8_t kRight = 0;

// The side for each code of the feature's column. A listed feature's codes are its bins.
using Route = std::vector<uint8_t>;

Route route_of(const BinnedTable& table, const Tree& tree, const Node& node);

}  // namespace gradwood
