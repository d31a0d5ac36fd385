// train OBJECTIVE METHOD: reads rows of five features and a label, as doubles. Writes the rows'
// responses, and then the model file. The last feature has categories, and softmax three classes.
#include <iostream>
#include <iterator>

#include "model/model_file.h"
#include "predict/ready_model.h"
#include "train/booster.h"

using namespace gradwood;

int main(int /*count*/, char** arguments) {
  constexpr size_t kFeatures = 5;
  constexpr size_t kRowBytes = (kFeatures + 1) * sizeof(double);
  const std::string input(std::istreambuf_iterator<char>(std::cin), {});
  const auto* cells = reinterpret_cast<const std::byte*>(input.data());
  const Table table(input.size() / kRowBytes, kFeatures, {cells, kRowBytes}, sizeof(double));
  std::vector<double> labels(table.rows());
  Column{cells + kFeatures * sizeof(double), kRowBytes}.read(Range{0, table.rows()}, labels.data());
  Targets targets;
  targets.labels = labels;

  LossSettings settings;
  settings.classes = 3;
  const auto objective = make_objective(arguments[1], settings);
  TreeParams params;
  params.tree_method = arguments[2];
  params.max_depth = 5;
  params.reg_lambda = params.min_child_weight = 1;
  params.subsample = params.colsample_bynode = 0.8;

  const Workers workers(2);
  const std::vector<uint32_t> categories{0, 0, 0, 0, 12};
  const TrainingTable bins = params.has_fixed_bins()
                                 ? TrainingTable(table, {}, categories, 256, workers)
                                 : TrainingTable(table, categories, workers);
  Booster booster(bins, targets, *objective, {}, params, RandomKey(0), workers);
  for (int round = 0; round < 5; ++round) booster.boost(0.1);

  Model model;
  model.schema.features.resize(kFeatures);
  model.forest = booster.forest();
  model.link = objective->link();
  std::vector<double> responses(table.rows() * objective->outputs());
  ReadyModel(model).predict(table, {}, SIZE_MAX, false, workers, responses.data());
  std::cout << std::string_view(reinterpret_cast<const char*>(responses.data()),
                                responses.size() * sizeof(double))
            << serialise(model);
}
