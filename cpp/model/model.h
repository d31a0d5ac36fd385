// Everything that a saved model holds.
#pragma once

#include <string>
#include <vector>

#include "model/forest.h"
#include "model/link.h"
#include "model/schema.h"

namespace gradwood {

struct Model {
  Schema schema;
  Forest forest;                     // of a linear model, only the base
  std::vector<double> coefficients;  // of a linear model, output by output; see terms.h
  Link link = Link::kIdentity;
  bool needs_offsets = false;
  std::vector<double> misses;  // for intervals: each calibration row's weight and errors, in turn
  std::string notes;           // the parameters and history as JSON, which the engine does not read
};

// Throws unless every index is in range and every number usable. The kernels trust a model that
// has passed.
void validate(const Model& model, const Workers& workers = Workers(1));

}  // namespace gradwood
