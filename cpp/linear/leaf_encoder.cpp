#include "linear/leaf_encoder.h"

#include <algorithm>

#include "core/buffer.h"
#include "grow/constraints.h"

namespace gradwood {
namespace {

size_t most_nodes_of_an_output(const Forest& forest) {
  std::vector<size_t> nodes(forest.outputs());
  for (const Tree& tree : forest.trees) {
    const auto [first, end] = forest.outputs_of(tree);
    for (size_t output = first; output < end; ++output) nodes[output] += tree.nodes.size();
  }
  return *std::max_element(nodes.begin(), nodes.end());
}

}  // namespace

LeafEncoder::LeafEncoder(const Forest& forest, size_t rows, Span<const NodeId> leaves)
    : Encoder({rows, most_nodes_of_an_output(forest), 0, 1 + forest.rounds()}),
      forest_(forest),
      leaves_(leaves),
      places_(forest.outputs()) {
  if (leaves.size() != rows * forest.trees.size()) fail("each row needs a leaf in each tree");
  std::vector<size_t> next(forest.outputs());
  for (size_t index = 0; index < forest.trees.size(); ++index) {
    const Tree& tree = forest.trees[index];
    const auto [first, end] = forest.outputs_of(tree);
    for (size_t output = first; output < end; ++output, ++entries_per_row_) {
      places_[output].push_back({index, static_cast<TermId>(next[output])});
      next[output] += tree.nodes.size();
    }
  }
}

void LeafEncoder::load(Span<const RowId> rows, double* /*tile*/, Entries& entries) const {
  const size_t trees = forest_.trees.size();
  entries.lists_per_row = places_.size();
  entries.values.resize(rows.size() * entries_per_row_, 1);
  entries.terms.resize(rows.size() * entries_per_row_);
  entries.starts.assign(1, 0);
  for (const RowId row : rows) prefetch_for_later(leaves_.data() + row * trees);
  TermId* next = entries.terms.data();
  for (const RowId row : rows) {
    for (const std::vector<Place>& places : places_) {
      for (const Place& place : places)
        *next++ = place.first_term + leaves_[row * trees + place.tree];
      entries.starts.push_back(entries.starts.back() + places.size());
    }
  }
}

Forest LeafEncoder::plus(Span<const double> base, Span<const double> coefficients,
                         Span<const int8_t> directions) const {
  if (base.size() != places_.size() || coefficients.size() != base.size() * shape.terms)
    fail("there must be one coefficient for each output and term");
  Forest forest = forest_;
  for (size_t output = 0; output < base.size(); ++output) {
    forest.base[output] += base[output];
    for (const Place& place : places_[output]) {
      const double* change = &coefficients[output * shape.terms + place.first_term];
      Tree& tree = forest.trees[place.tree];
      for (NodeId id = 0; id < tree.nodes.size(); ++id) {
        if (tree.nodes[id].is_leaf()) forest.value(tree, id, output) += change[id];
      }
      tree.add_up_covers();
      tree.average_values();
      gradwood::hold_monotone(tree, directions);
    }
  }
  return forest;
}

void LeafEncoder::hold_monotone(Span<double> coefficients, Span<const int8_t> directions) const {
  const Forest held = plus(std::vector<double>(places_.size()), coefficients, directions);
  for (size_t output = 0; output < places_.size(); ++output) {
    for (const Place& place : places_[output]) {
      double* change = &coefficients[output * shape.terms + place.first_term];
      const std::vector<Node>& before = forest_.trees[place.tree].nodes;
      for (size_t id = 0; id < before.size(); ++id) {
        if (before[id].is_leaf())
          change[id] = held.trees[place.tree].nodes[id].value - before[id].value;
      }
    }
  }
}

}  // namespace gradwood
