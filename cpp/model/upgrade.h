// Files of earlier formats. Nothing else knows how those differ, but for the arrays that they lack.
#pragma once

#include <cstdint>

#include "model/model.h"

namespace gradwood {

// For a model that was just read, and has not been validated.
void upgrade(Model& model, uint32_t version);

}  // namespace gradwood
