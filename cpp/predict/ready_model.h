// A model that has been validated, with what it needs to predict. Any thread may use it.
#pragma once

#include <optional>

#include "core/lazy.h"
#include "model/model.h"
#include "model/terms.h"
#include "predict/predictor.h"

namespace gradwood {

class ReadyModel {
 public:
  explicit ReadyModel(Model unchecked, const Workers& workers = Workers(1));

  bool is_linear() const { return terms_.has_value(); }
  const Predictor& predictor() const { return predictor_.get(model.forest, model.schema.width()); }

  // Writes each row's responses or margins in turn. `offsets` is empty or shaped like those.
  void predict(const Table& table, Span<const double> offsets, size_t rounds, bool as_margins,
               const Workers& workers, double* out) const;

  const Model model;

 private:
  std::optional<Terms> terms_;
  Lazy<Predictor> predictor_;
};

}  // namespace gradwood
