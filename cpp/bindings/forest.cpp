#include "model/forest.h"

#include <utility>

#include "bindings/bindings.h"
#include "core/error.h"
#include "core/float32.h"
#include "model/recode.h"

namespace gradwood {
namespace {

// Calls visit(name, member) for each field of a node.
template <class Visit>
void for_fields(const Visit& visit) {
  visit("value", &Node::value);
  visit("cover", &Node::cover);
  visit("gain", &Node::gain);
  visit("threshold", &Node::threshold);
  visit("feature", &Node::feature);
  visit("left", &Node::left);
  visit("first_category", &Node::first_category);
  visit("category_count", &Node::category_count);
  visit("missing_left", &Node::missing_left);
}

// A vector-leaf tree's values, with a row for each node.
std::vector<double> values_by_node(const Forest& forest, const Tree& tree) {
  std::vector<double> values;
  if (!tree.has_vector_leaves()) return values;
  values.reserve(tree.nodes.size() * forest.outputs());
  for (const Node& node : tree.nodes) {
    const double* row = forest.value_row(tree, node.value_row);
    values.insert(values.end(), row, row + forest.outputs());
  }
  return values;
}

// A tree as an array for each field. Its categories are a view, since they may be shared and many.
py::dict tree_fields(const Forest& forest, size_t index) {
  const Tree& tree = forest.trees.at(index);
  py::dict fields(py::arg("output") = tree.output, py::arg("round") = tree.round,
                  py::arg("all_values") = to_array(values_by_node(forest, tree)));
  for_fields([&](const char* name, auto member) {
    Array<std::decay_t<decltype(Node().*member)>> array(
        static_cast<py::ssize_t>(tree.nodes.size()));
    auto* next = array.mutable_data();
    for (const Node& node : tree.nodes) *next++ = node.*member;
    fields[name] = array;
  });
  using Codes = decltype(tree.categories);
  const py::capsule owner(new Codes(tree.categories),
                          [](void* codes) { delete static_cast<Codes*>(codes); });
  fields["categories"] = Array<uint32_t>(static_cast<py::ssize_t>(tree.categories->size()),
                                         tree.categories->data(), owner);
  fields["categories"].attr("flags").attr("writeable") = false;
  return fields;
}

// The inverse. The forest is checked when it becomes a model.
void add_tree(Forest& forest, const py::dict& fields) {
  Tree tree;
  tree.output = fields["output"].cast<uint32_t>();
  tree.round = fields["round"].cast<uint32_t>();
  tree.nodes.resize(py::len(fields["left"]));
  for_fields([&](const char* name, auto member) {
    const Array<std::decay_t<decltype(Node().*member)>> array(fields[name]);
    if (view(array).size() != tree.nodes.size()) fail("a tree needs one ", name, " for each node");
    const auto* next = array.data();
    for (Node& node : tree.nodes) node.*member = *next++;
  });
  const Array<uint32_t> codes(fields["categories"]);
  const Array<double> values(fields["all_values"]);
  tree.categories->assign(view(codes).begin(), view(codes).end());
  tree.all_values.assign(view(values).begin(), view(values).end());
  if (tree.has_vector_leaves() && tree.all_values.size() != tree.nodes.size() * forest.outputs())
    fail("a tree needs one value for each node and output");
  tree.give_each_node_a_value_row();
  forest.trees.push_back(std::move(tree));
}

}  // namespace

void bind_forest(py::module_& module) {
  module.def("float32_edge", py::vectorize(float32_edge));
  py::class_<Forest>(module, "Forest")
      .def(py::init([](std::vector<double> base) { return Forest{std::move(base), {}}; }))
      .def_readonly("base", &Forest::base)
      .def_property_readonly("rounds", &Forest::rounds)
      .def_property_readonly("n_trees", [](const Forest& forest) { return forest.trees.size(); })
      .def_property_readonly(
          "n_leaves",
          [](const Forest& forest) { return (forest.nodes() + forest.trees.size()) / 2; })
      .def("tree", tree_fields)
      .def("add_tree", add_tree)
      .def("head",
           [](const Forest& forest, size_t rounds) {
             return Forest{forest.base,
                           {forest.trees.data(), forest.trees.data() + forest.trees_in(rounds)}};
           })
      .def("mapped",
           [](Forest forest, const std::vector<double>& factors, std::vector<double> base) {
             if (factors.size() != forest.outputs() || base.size() != forest.outputs())
               fail("each output needs one factor and one base");
             forest.scale(factors);
             forest.base = std::move(base);
             return forest;
           })
      .def("needed_categories", needed_categories)
      .def("follow_categories",
           [](Forest& forest, FeatureId feature, const std::vector<uint32_t>& leaders) {
             follow_categories(forest, feature, leaders);
           })
      .def("recoded",
           [](Forest forest, FeatureId feature, const Array<uint32_t>& codes, uint32_t categories) {
             recode(forest, feature, view(codes), categories);
             return forest;
           });
}

}  // namespace gradwood
