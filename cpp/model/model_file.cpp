// Each field of the model is one array, which holds that field of all features or rows in turn, and
// the trees are one more. transfer() lists them once, for both directions.
#include "model/model_file.h"

#include <array>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <variant>

#include "core/error.h"
#include "model/archive.h"
#include "model/packed_trees.h"
#include "model/upgrade.h"

namespace gradwood {
namespace {

template <class T>
using Stored = std::conditional_t<std::is_enum_v<T> || std::is_same_v<T, bool>, uint8_t, T>;

using Values = std::variant<std::vector<uint8_t>, std::vector<uint32_t>, std::vector<uint64_t>,
                            std::vector<int64_t>, std::vector<float>, std::vector<double>,
                            std::vector<std::string>>;
using Name = std::string_view;
using Codes = decltype(Tree::categories);

class Saver {
 public:
  static uint32_t version() { return kFormatVersion; }

  template <class T>
  void field(Name name, const T& value) {
    const auto [place, is_new] = places_.try_emplace(name, arrays_.size());
    if (is_new) arrays_.emplace_back(name, std::vector<Stored<T>>());
    std::get<std::vector<Stored<T>>>(arrays_[place->second].second)
        .push_back(static_cast<Stored<T>>(value));
  }

  template <class T, class Each>
  void list(Name name, const std::vector<T>& items, const Each& each) {
    field(name, uint64_t{items.size()});
    for (const T& item : items) each(item);
  }

  void trees(const std::vector<Tree>& all) { arrays_.emplace_back("trees", pack(all)); }

  template <class Variant>
  void alternative(Name name, const Variant& variant) {
    field(name, static_cast<uint8_t>(variant.index()));
  }

  std::string finish() const {
    ArchiveWriter archive;
    for (const auto& array : arrays_) {
      std::visit([&](const auto& values) { archive.put(array.first, values); }, array.second);
    }
    return std::move(archive).finish();
  }

 private:
  std::unordered_map<Name, size_t> places_;
  std::vector<std::pair<std::string, Values>> arrays_;
};

class Loader {
 public:
  explicit Loader(std::string_view bytes) : archive_(bytes) {}

  uint32_t version() const { return archive_.version(); }

  template <class T>
  void field(Name name, T& value) {
    const auto [place, is_new] = arrays_.try_emplace(name);
    auto& [array, next] = place->second;
    if (is_new) array = archive_.get<Stored<T>>(std::string(name));
    auto& values = std::get<std::vector<Stored<T>>>(array);
    if (next == values.size()) fail("the model file is damaged: '", name, "' is too short");
    value = static_cast<T>(std::move(values[next++]));
  }

  // Grows item by item, so that a false count fails before it can claim much memory.
  template <class T, class Each>
  void list(Name name, std::vector<T>& items, const Each& each) {
    uint64_t count = 0;
    field(name, count);
    items.clear();
    while (items.size() < count) each(items.emplace_back());
  }

  void trees(std::vector<Tree>& all) {
    if (version() < 3) return list("trees", all, [&](Tree& tree) { unpacked_tree(tree); });
    const std::vector<uint8_t> bytes = archive_.get<uint8_t>("trees");
    all = unpack_trees(bytes);
  }

  template <class... Types>
  void alternative(Name name, std::variant<Types...>& variant) {
    uint8_t index = 0;
    field(name, index);
    if (index >= sizeof...(Types)) fail("the model file is damaged: '", name, "' is unknown");
    variant = std::array{std::variant<Types...>(Types())...}[index];
  }

 private:
  // Formats 1 and 2 have an array for each field of the trees too. A list of categories that
  // several share is written for the first, and named by its number after that.
  void unpacked_tree(Tree& tree) {
    field("tree.output", tree.output);
    field("tree.round", tree.round);
    uint64_t number = 0;
    field("tree.categories", number);
    if (number > shared_.size()) fail("the model file is damaged: a tree has no categories");
    if (number == shared_.size()) {
      list("categories", *shared_.emplace_back(tree.categories),
           [&](uint32_t& code) { field("category", code); });
    }
    tree.categories = shared_[number];
    list("tree.all_values", tree.all_values, [&](double& value) { field("value", value); });
    list("tree.nodes", tree.nodes, [&](Node& node) {
      field("node.value", node.value);
      if (tree.has_vector_leaves() && version() == 2) field("node.value_row", node.value_row);
      field("node.cover", node.cover);
      field("node.left", node.left);
      if (node.is_leaf()) return;
      field("split.gain", node.gain);
      field("split.feature", node.feature);
      field("split.threshold", node.threshold);
      field("split.missing_left", node.missing_left);
      field("split.first_category", node.first_category);
      field("split.category_count", node.category_count);
    });
  }

  ArchiveReader archive_;
  std::vector<Codes> shared_;
  std::unordered_map<Name, std::pair<Values, size_t>> arrays_;
};

template <class File, class CategoriesRef>
void transfer_categories(File& file, CategoriesRef& categories) {
  constexpr std::array<Name, 3> kNames{"level.integer", "level.real", "level.text"};
  file.alternative("levels.type", categories);
  const auto each = [&, name = kNames[categories.index()]](auto& value) {
    file.field(name, value);
  };
  std::visit([&](auto& values) { file.list("levels.count", values, each); }, categories);
}

template <class File, class DerivedRef>
void transfer_derived(File& file, DerivedRef& derived) {
  const auto all = [&](Name count, Name name, auto& values) {
    file.list(count, values, [&](auto& value) { file.field(name, value); });
  };
  file.field("derived.source", derived.source);
  file.alternative("derived.type", derived.recipe);
  if (auto* calendar = std::get_if<Calendar>(&derived.recipe)) {
    all("calendar.parts", "calendar.part", calendar->parts);
    all("zone.transitions", "zone.transition", calendar->transitions);
    all("zone.offsets", "zone.offset", calendar->offsets);
  }
  if (auto* text = std::get_if<TextModel>(&derived.recipe)) {
    all("text.ngrams", "text.ngram", text->ngrams);
    file.field("text.scores", text->scores);
    all("text.weights", "text.weight", text->weights);
    all("text.words", "text.word", text->words);
    all("text.common", "text.hash", text->common);
  }
  if (auto* pair = std::get_if<Pair>(&derived.recipe)) {
    file.field("pair.operation", pair->operation);
    file.field("pair.other", pair->other);
    file.field("pair.factor", pair->factor);
    all("pair.firsts", "pair.first", pair->firsts);
    all("pair.seconds", "pair.second", pair->seconds);
  }
}

template <class File, class ModelRef>
void transfer(File& file, ModelRef& model) {
  file.field("notes", model.metadata);
  file.field("link", model.link);
  file.field("needs_offsets", model.needs_offsets);
  file.field("named", model.schema.named);
  file.field("missing", model.schema.missing);
  transfer_categories(file, model.schema.classes);
  file.list("features", model.schema.features, [&](auto& feature) {
    file.field("feature.name", feature.name);
    file.field("feature.kind", feature.kind);
    transfer_categories(file, feature.categories);
  });
  file.list("outputs", model.forest.base, [&](auto& base) { file.field("base", base); });
  file.list("coefficients", model.coefficients,
            [&](auto& value) { file.field("coefficient", value); });
  file.list("misses", model.calibration.scores, [&](auto& value) { file.field("miss", value); });
  if (file.version() >= 3) {
    file.list("weights", model.calibration.weights,
              [&](auto& value) { file.field("weight", value); });
    file.list("derived", model.schema.derived, [&](auto& each) { transfer_derived(file, each); });
  }
  file.trees(model.forest.trees);
}

}  // namespace

std::string serialise(const Model& model) {
  Saver file;
  transfer(file, model);
  return file.finish();
}

Model deserialise(std::string_view bytes) {
  Loader file(bytes);
  Model model;
  transfer(file, model);
  upgrade(model, file.version());
  validate(model);
  return model;
}

}  // namespace gradwood
