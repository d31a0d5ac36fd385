// Any bytes, with their length and checksum put right, give an ordinary error or a usable model.
#include "model/model_file.h"

#include <cmath>
#include <cstring>
#include <vector>

#include "capi/gradwood.h"
#include "core/error.h"
#include "explain/shap.h"
#include "model/archive.h"
#include "predict/ready_model.h"
#include "require.h"

using namespace gradwood;

namespace {

constexpr size_t kRows = 5;

// Each feature's thresholds in turn, among missing values, codes and extremes.
std::vector<double> awkward_cells(const Model& model) {
  std::vector<double> values{kMissing, 0, 1, 2, -1, 0.5, 1e300, HUGE_VAL, 4294967295.0};
  for (const Tree& tree : model.forest.trees) {
    for (const Node& node : tree.nodes) values.push_back(node.threshold);
  }
  std::vector<double> cells(kRows * model.schema.width());
  for (size_t i = 0; i < cells.size(); ++i) cells[i] = values[i * 7 % values.size()];
  return cells;
}

void use_trees(const ReadyModel& ready, const Table& table) {
  const Forest& forest = ready.model.forest;
  const auto margins = [&](Traversal traversal) {
    std::vector<double> out(kRows * forest.outputs());
    ready.predictor().predict(table, {}, forest.trees.size(), Link::kIdentity, Workers(1),
                              out.data(), traversal);
    return out;
  };
  const std::vector<double> of_bitsets = margins(Traversal::kByBitsets);
  const std::vector<double> walked = margins(Traversal::kByRow);
  require(std::memcmp(of_bitsets.data(), walked.data(), of_bitsets.size() * sizeof(double)) == 0,
          "both traversals give the same bits");
  const size_t width = ready.model.schema.features.size() + 1;
  std::vector<double> values(kRows * forest.outputs() * width * width);
  for (const bool interactions : {false, true})
    shap_values(ready.model, table, interactions, Workers(1), values.data());
}

void use(std::string_view file) {
  const ReadyModel ready(deserialise(file));
  const std::string saved = serialise(ready.model);
  require(serialise(deserialise(saved)) == saved, "a model comes back whole");

  const std::vector<double> cells = awkward_cells(ready.model);
  const size_t width = ready.model.schema.width();
  const Column first{reinterpret_cast<const std::byte*>(cells.data()),
                     static_cast<ptrdiff_t>(width * sizeof(double))};
  const Table table(kRows, width, first, sizeof(double));
  if (!ready.is_linear()) use_trees(ready, table);
  std::vector<double> out(kRows * ready.model.forest.outputs());
  ready.predict(table, {}, SIZE_MAX, false, Workers(1), out.data());
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string file(reinterpret_cast<const char*>(data), size);
  if (size >= kEnvelopeSize) seal(file);

  gradwood_model* model = nullptr;
  const gradwood_status status = gradwood_load_bytes(file.data(), size, &model);
  require(status == (model != nullptr ? GRADWOOD_OK : GRADWOOD_BAD_MODEL), "the error is ordinary");
  if (model == nullptr) return 0;
  gradwood_free(model);
  try {
    use(file);
  } catch (const InvalidInput&) {  // as for a linear model and an infinite cell
    return 0;
  }
  return 0;
}
