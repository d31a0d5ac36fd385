// A model as bytes, in the container of archive.h.
#pragma once

#include <string>
#include <string_view>

#include "model/model.h"

namespace gradwood {

std::string serialise(const Model& model);

// Returns a validated model, or throws an error that says what is wrong with the bytes.
Model deserialise(std::string_view bytes);

}  // namespace gradwood
