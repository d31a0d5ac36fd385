// The trees of a model file, in about 7 bytes a leaf if their numbers are short.
//
// A split names its test: a new one, which then follows, that of one of the last few splits, as in
// a symmetric tree, or else any earlier one by its number. What the leaves imply is left out.
#pragma once

#include <cstdint>
#include <vector>

#include "model/tree.h"

namespace gradwood {

// Of valid trees.
std::vector<uint8_t> pack(const std::vector<Tree>& trees);

// They share one list of categories, and have yet to be validated.
std::vector<Tree> unpack_trees(Span<const uint8_t> bytes);

}  // namespace gradwood
