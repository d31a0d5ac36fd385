// Rows that a join or an oversampler has copied. Validation keeps them together, since a new row
// will have no copy among the training rows.
//
// Equal rows need not be copies. In a table of a few discrete columns they are chance, new rows
// repeat them too, and keeping them together would validate on cases that training never saw. So a
// set of equal rows counts only if the frequencies of its values make it improbable. The labels
// decide how much evidence the table as a whole needs, but never which rows belong together: that
// would leak them. Rows that are equal in only some columns, or only nearly, need equal labels.
#pragma once

#include <vector>

#include "core/workers.h"
#include "data/table.h"

namespace gradwood {

// For each row, the first of its copies, which may be itself. Empty if no row is a copy.
// `categories` has each feature's number of categories, or 0, and `labels` a number for each row.
std::vector<RowId> find_originals(const Table& table, Span<const uint32_t> categories,
                                  Span<const double> labels, const Workers& workers);

}  // namespace gradwood
