#include "model/upgrade.h"

#include <algorithm>
#include <utility>

namespace gradwood {
namespace {

// Each round had a tree for each output of each booster in turn.
void number_members(Forest& forest) {
  const size_t outputs = std::max<size_t>(forest.outputs(), 1);
  size_t first = 0;  // of the round
  for (size_t index = 0; index < forest.trees.size(); ++index) {
    if (forest.trees[index].round != forest.trees[first].round) first = index;
    forest.trees[index].member = static_cast<uint32_t>((index - first) / outputs);
  }
}

// The threshold was −1 − (256 × the position in the encoded table + the bin).
void read_encoding(Node& node, const std::vector<Feature>& features) {
  if (node.is_leaf() || node.feature >= features.size()) return;
  const bool is_in_range = node.threshold <= -1 && node.threshold > -0x1p40;
  if (features[node.feature].kind != Kind::kCategory || !is_in_range) return;
  const auto packed = static_cast<uint64_t>(-1 - node.threshold);
  const size_t position = packed / 256;
  node.set_encoding(position < features.size() ? 0 : position - features.size() + 1, packed % 256);
}

// One list had each row's weight and then its scores.
void separate_weights(Calibration& calibration, size_t targets) {
  const std::vector<double> both = std::exchange(calibration.scores, {});
  for (size_t index = 0; index < both.size(); ++index)
    (index % (1 + targets) == 0 ? calibration.weights : calibration.scores).push_back(both[index]);
}

}  // namespace

void upgrade(Model& model, uint32_t version) {
  if (version < 2) {
    for (Tree& tree : model.forest.trees) tree.give_each_node_a_value_row();
  }
  if (version < 3) {
    number_members(model.forest);
    for (Tree& tree : model.forest.trees) {
      for (Node& node : tree.nodes) read_encoding(node, model.schema.features);
    }
    separate_weights(model.calibration, model.targets());
  }
}

}  // namespace gradwood
