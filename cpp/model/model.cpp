#include "model/model.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.h"
#include "model/terms.h"

namespace gradwood {
namespace {

void require(bool holds, const char* otherwise) {
  if (!holds) fail("the model is damaged: ", otherwise);
}

template <class Number>
bool all_finite(const std::vector<Number>& values) {
  return std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); });
}

template <class Values>
bool ascends(const Values& values) {
  const auto out_of_order = [](const auto& a, const auto& b) { return !(a < b); };
  return std::adjacent_find(values.begin(), values.end(), out_of_order) == values.end();
}

bool categories_ascend(const Categories& categories) {
  return std::visit([](const auto& values) { return ascends(values); }, categories);
}

void validate_schema(const Schema& schema) {
  require(!schema.features.empty(), "it has no features");
  for (const Feature& feature : schema.features) {
    require(feature.kind <= kLastKind, "a feature is of an unknown kind");
    require(feature.kind == Kind::kCategory || category_count(feature.categories) == 0,
            "an ordered feature has categories");
    require(categories_ascend(feature.categories), "a feature's categories are out of order");
  }
  require(categories_ascend(schema.classes), "its classes are out of order");
  const auto require_kind = [&](FeatureId id, Kind kind) {
    require(id < schema.features.size() && schema.features[id].kind == kind,
            "a derived feature does not suit its column");
  };
  for (const auto& [source, recipe] : schema.derived) {
    if (const auto* pair = std::get_if<Pair>(&recipe)) {
      for (const FeatureId id : {source, pair->other})
        require_kind(id, pair->is_categorical() ? Kind::kCategory : Kind::kNumber);
    } else {
      require_kind(source, std::holds_alternative<Calendar>(recipe) ? Kind::kDate : Kind::kText);
    }
    std::visit([](const auto& each) { validate(each); }, recipe);
  }
}

using CheckedSets = std::set<std::pair<const uint32_t*, size_t>>;

void validate_split(const Tree& tree, const Node& node, const Schema& schema,
                    CheckedSets& checked) {
  constexpr size_t kWorthRemembering = 256;
  require(node.feature < schema.width(), "a split tests a feature that does not exist");
  require(!std::isnan(node.threshold), "a threshold is not a number");
  require(size_t{node.first_category} + node.category_count <= tree.categories->size(),
          "a split's categories lie outside its tree");
  const Span<const uint32_t> codes = tree.left_categories(node);
  if (codes.size() < kWorthRemembering || checked.emplace(codes.data(), codes.size()).second)
    require(ascends(codes), "a split's categories are out of order");
  if (node.feature >= schema.features.size()) return;
  const Feature& feature = schema.features[node.feature];
  require(codes.empty() || feature.kind == Kind::kNumber ||
              codes[codes.size() - 1] < category_count(feature.categories),
          "a split tests a category that does not exist");
}

void validate_tree(const Tree& tree, size_t outputs, const Schema& schema, CheckedSets& checked) {
  require(!tree.nodes.empty(), "a tree has no nodes");
  require(tree.all_values.size() % outputs == 0, "a tree's values do not match its outputs");
  require(all_finite(tree.all_values), "a leaf value is not finite");
  const size_t value_rows = tree.all_values.size() / outputs;
  std::vector<uint8_t> has_parent(tree.nodes.size());
  for (size_t id = 0; id < tree.nodes.size(); ++id) {
    const Node& node = tree.nodes[id];
    require(id == 0 || has_parent[id] != 0, "a node has no parent");
    require(std::isfinite(node.value), "a leaf value is not finite");
    require(!tree.has_vector_leaves() || node.value_row < value_rows,
            "a tree's values do not match its nodes");
    require(std::isfinite(node.cover) && node.cover >= 0, "a node's cover is out of range");
    require(!std::isnan(node.gain), "a gain is not a number");
    if (node.is_leaf()) continue;
    require(node.left > id && node.left < tree.nodes.size() - 1, "a child lies outside its tree");
    require(has_parent[node.left] + has_parent[node.right()] == 0, "a node has two parents");
    has_parent[node.left] = has_parent[node.right()] = 1;
    validate_split(tree, node, schema, checked);
  }
}

void validate_linear(const Model& model) {
  require(model.forest.trees.empty(), "it has both trees and coefficients");
  require(model.schema.derived.empty(), "it has both derived features and coefficients");
  require(model.coefficients.size() == Terms(model.schema).count * model.forest.outputs(),
          "its coefficients do not match its features");
  require(all_finite(model.coefficients), "a coefficient is not finite");
}

}  // namespace

void validate(const Calendar& calendar) {
  const auto& [parts, transitions, offsets] = calendar;
  require(ascends(parts) && (parts.empty() || parts.back() <= kLastCalendarPart),
          "a part of a date is unknown");
  require(ascends(transitions) && all_finite(offsets) &&
              std::max<size_t>(offsets.size(), 1) == transitions.size() + 1,
          "a time zone is out of order");
}

void validate(const TextModel& text) {
  const auto& [ngrams, scores, weights, words, common] = text;
  require(
      ascends(ngrams) && ascends(common) && (ngrams.empty() || ngrams.back() >> kNgramBits == 0),
      "a text's n-grams are out of order");
  require(weights.size() == ngrams.size() * scores && (scores == 0 || !ngrams.empty()) &&
              all_finite(weights),
          "a text's weights do not match its n-grams");
}

void validate(const Pair& pair) {
  require(pair.operation <= kLastPairOperation && std::isfinite(pair.factor),
          "a feature of two columns is unknown");
  require(pair.firsts.size() == pair.seconds.size() && pair.firsts.size() < (1U << 24U) &&
              pair.firsts.empty() != pair.is_categorical(),
          "a feature's pairs of categories do not match");
}

void validate(const Model& model, const Workers& workers) {
  validate_schema(model.schema);
  const Forest& forest = model.forest;
  require(model.link <= kLastLink, "its link is unknown");
  require(forest.outputs() > 0, "it has no outputs");
  const size_t classes = category_count(model.schema.classes);
  const bool has_two_for_each_output = classes == 2 && model.link != Link::kSoftmax;
  require(classes == 0 || has_two_for_each_output || (classes > 1 && classes == forest.outputs()),
          "its classes do not match its outputs");
  require(all_finite(forest.base), "its base is not finite");
  const auto& [weights, scores] = model.calibration;
  require(all_finite(weights) && all_finite(scores), "a calibration score is not finite");
  require(scores.size() == weights.size() * model.targets(), "its calibration scores are too few");
  if (!model.coefficients.empty()) validate_linear(model);
  std::vector<CheckedSets> checked(workers.count());
  workers.for_each(forest.trees.size(), 10 * forest.nodes(), [&](size_t index, size_t worker) {
    const Tree& tree = forest.trees[index];
    require(tree.output < forest.outputs(), "a tree adds to an output that does not exist");
    require(index == 0 || tree.round >= forest.trees[index - 1].round,
            "its trees are out of order");
    validate_tree(tree, forest.outputs(), model.schema, checked[worker]);
  });
}

}  // namespace gradwood
