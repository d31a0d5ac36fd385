#include "predict/ready_model.h"

#include <utility>

#include "predict/linear.h"
#include "predict/table_encoder.h"

namespace gradwood {

ReadyModel::ReadyModel(Model unchecked, const Workers& workers) : model(std::move(unchecked)) {
  validate(model, workers);
  if (!model.coefficients.empty()) terms_.emplace(model.schema);
}

void ReadyModel::predict(const Table& table, Span<const double> offsets, size_t rounds,
                         bool as_margins, const Workers& workers, double* out) const {
  const Link link = as_margins ? Link::kIdentity : model.link;
  if (!terms_)
    return predictor().predict(table, offsets, model.forest.trees_in(rounds), link, workers, out);
  predict_linear({model.forest.base, model.coefficients, offsets}, TableEncoder(table, *terms_),
                 link, workers, [&](Range rows, const Planes<double>& block) {
                   block.copy_by_row(rows.size(), out + rows.begin * block.outputs());
                 });
}

}  // namespace gradwood
