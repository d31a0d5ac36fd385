// A feature's categories as a C program sees them: as text, and as the numbers in its rows.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/schema.h"

namespace gradwood {

// Numbers are written in the shortest form that reads back the same.
std::vector<std::string> category_names(const Categories& categories);

class CategoryCells {
 public:
  // The feature must outlive this.
  explicit CategoryCells(const Feature& feature);

  const std::vector<std::string>& names() const { return names_; }

  // The cell for a text, and the code for a cell. Both are NaN for an unknown category.
  double cell_of(std::string_view text) const;
  double code_of(double cell, bool is_float32) const;

 private:
  const Feature* feature_;
  std::vector<std::string> names_;
  std::vector<double> values_;  // if cells are the categories' own values, and not their codes
  std::unordered_map<std::string, double> by_spelling_;  // a code, or NaN where several fit
};

}  // namespace gradwood
