// Hashes that tell whether a table which is read again still has the same values.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "core/workers.h"
#include "data/table.h"

namespace gradwood {

// For each categorical feature, a hash of each category's value. Codes differ between batches.
using CategoryHashes = std::map<FeatureId, std::vector<uint64_t>>;

// One for each feature, of the rows numbered from `first`. Those of a table's parts add up to the
// table's.
std::vector<uint64_t> fingerprints(const Table& table, size_t first,
                                   const CategoryHashes& categories, const Workers& workers);

}  // namespace gradwood
