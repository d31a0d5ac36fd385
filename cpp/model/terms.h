// The terms of a linear model, which has one coefficient for each of them and each output: first a
// slope for every feature, then a value for every feature's missing values, then one for each
// category of each categorical feature in turn. Coefficients are in the user's units, and a
// category's slope is unused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/index.h"
#include "model/schema.h"

namespace gradwood {

using TermId = uint32_t;

struct Terms {
  struct Category {
    FeatureId feature;
    TermId first_category;
    size_t count;
  };

  explicit Terms(const Schema& schema) : count(2 * schema.features.size()) {
    for (const Feature& feature : schema.features) {
      if (feature.kind == Kind::kCategory) {
        const size_t values = category_count(feature.categories);
        categories.push_back(
            {static_cast<FeatureId>(names.size()), static_cast<TermId>(count), values});
        count += values;
      }
      names.push_back(feature.name);
    }
    if (count > INT32_MAX) fail("a linear model cannot have ", count, " coefficients");
  }

  size_t features() const { return names.size(); }
  TermId missing(size_t feature) const { return static_cast<TermId>(features() + feature); }

  size_t count;
  std::vector<std::string> names;  // of the features
  std::vector<Category> categories;
};

}  // namespace gradwood
