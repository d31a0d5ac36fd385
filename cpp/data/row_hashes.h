// Hashes that tell which rows have the same values, in one table or in two.
#pragma once

#include <cstdint>
#include <vector>

#include "core/workers.h"
#include "data/table.h"

namespace gradwood {

// Equal values have equal bits: every missing one, and both zeros.
uint64_t value_bits(double value);

// Of the marked features, or with no marks of all. A sparse row hashes as its dense copy does.
std::vector<uint64_t> row_hashes(const Table& table, Span<const uint8_t> features,
                                 const Workers& workers);

}  // namespace gradwood
