// Everything that a saved model holds.
#pragma once

#include <string>
#include <vector>

#include "model/forest.h"
#include "model/link.h"
#include "model/schema.h"

namespace gradwood {

// Held-out rows, for prediction intervals.
struct Calibration {
  std::vector<double> weights;
  std::vector<double> scores;  // each row's conformal score for each target, row by row
};

struct Model {
  Schema schema;
  Forest forest;                     // of a linear model, only the base
  std::vector<double> coefficients;  // of a linear model, output by output; see terms.h
  Link link = Link::kIdentity;
  bool needs_offsets = false;
  Calibration calibration;
  std::string metadata;  // the parameters and history as JSON, which the engine does not read

  // The columns of the labels. Several quantiles are of one.
  size_t targets() const { return link == Link::kSorted ? 1 : forest.outputs(); }
};

// Throws unless every index is in range and every number usable. The kernels trust a model that
// has passed.
void validate(const Model& model, const Workers& workers = Workers(1));

}  // namespace gradwood
