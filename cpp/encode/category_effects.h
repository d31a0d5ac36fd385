// Out-of-fold target encoding, and count encoding: ordered columns that replace categories while
// trees grow.
//
// A free partition of many categories mostly overfits. So such a column gives way to each
// category's count, and to its effect on each output in an additive model of the whole table. A
// training row gets the effect that the other folds estimate, and so never sees its own label. A
// column of a few categories stays, and gains a copy in the order of its effects.
#pragma once

#include <cstdint>
#include <vector>

#include "core/workers.h"
#include "data/table.h"
#include "objective/objective.h"

namespace gradwood {

constexpr size_t kEncodingFolds = 10;

// A category has a code, and missing values and unknown ones share the last.
struct EncodedColumn {
  FeatureId source;
  FeatureId place;  // the source's own, or one after the table's features
  Range outputs;    // whose trees may use it, counted round from the first
  std::vector<uint8_t> of_category;
  std::vector<uint8_t>
      of_fold;  // for training rows, each fold's of_category in turn; empty if the same
};

// Each row's category among `categories`, or `categories` for a missing value.
std::vector<uint32_t> read_categories(const Table& table, FeatureId feature, uint32_t categories);

// `categories` has each feature's number of categories, or 0. `folds` has each row's.
std::vector<EncodedColumn> fit_encoded_columns(const Table& table, Span<const uint32_t> categories,
                                               const Targets& targets, const Objective& objective,
                                               Span<const uint8_t> folds, const Workers& workers);

}  // namespace gradwood
