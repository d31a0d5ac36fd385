// What every metric is given, and the weighted means that most of them take.
#pragma once

#include <cstddef>

#include "core/planes.h"
#include "data/row_mean.h"
#include "objective/objective.h"

namespace gradwood {

struct Scored {
  const Targets& targets;
  const Planes<double>& responses;
  const Objective& objective;
  const Workers& workers;
  const char* name;
  size_t depth;   // the k of "ndcg@k"
  Range outputs;  // that over_outputs() takes

  // Whether the outputs are the classes of one label, and not each a target of its own.
  bool is_multiclass() const { return objective.link() == Link::kSoftmax; }

  // The weighted mean of term(label, response) over the rows.
  template <class Term>
  double mean_of(size_t output, Term term) const {
    return row_mean(targets, workers,
                    [term, label = targets.labels_of(output), response = responses[output]](
                        size_t row) { return term(label[row], response[row]); });
  }

  template <class Score>
  double over_outputs(const Score& score) const {
    double sum = 0;
    for (size_t output = outputs.begin; output < outputs.end; ++output) sum += score(output);
    return sum / static_cast<double>(outputs.size());
  }

  template <class Term>
  double mean(Term term) const {
    return over_outputs([&](size_t output) { return mean_of(output, term); });
  }
};

}  // namespace gradwood
