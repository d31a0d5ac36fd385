// Learning from a column of free text: a linear score of its n-grams for each output, and the words
// that say most about the labels.
//
// A training row must get a score that never saw its own label. So Adagrad fits one set of weights
// without each fold and one with all of them, side by side: an n-gram's weights fill one cache
// line, and all the sets together cost little more than one.
#pragma once

#include <string_view>
#include <vector>

#include "model/derived.h"
#include "objective/objective.h"

namespace gradwood {

// A model for the rows of each of the kEncodingFolds folds, and last the one for new rows.
std::vector<TextModel> fit_text(Span<const std::string_view> texts, const Targets& targets,
                                const Objective& objective, Span<const uint8_t> folds,
                                uint64_t seed, const Workers& workers);

}  // namespace gradwood
