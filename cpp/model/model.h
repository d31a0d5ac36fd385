// Everything that a saved model holds.
#pragma once

#include <string>

#include "model/forest.h"
#include "model/link.h"
#include "model/schema.h"

namespace gradwood {

struct Model {
  Schema schema;
  Forest forest;
  Link link = Link::kIdentity;
  bool needs_offsets = false;
  std::string notes;  // the parameters and history as JSON, which the engine does not read
};

// Throws unless every index is in range and every number usable. The kernels trust a model that
// has passed.
void validate(const Model& model);

}  // namespace gradwood
