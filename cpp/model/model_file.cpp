// Each field of the model is one array, which holds that field of all trees, nodes or features in
// turn. transfer() lists the fields once, for both directions.
#include "model/model_file.h"

#include <array>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <variant>

#include "core/error.h"
#include "model/archive.h"
#include "model/upgrade.h"

namespace gradwood {
namespace {

template <class T>
using Stored = std::conditional_t<std::is_enum_v<T> || std::is_same_v<T, bool>, uint8_t,
                                  std::conditional_t<std::is_same_v<T, uint16_t>, uint32_t, T>>;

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

  // A list that several owners share is written for the first, and named by its number after that.
  template <class Each>
  void shared(Name name, const Codes& codes, const Each& each) {
    const auto [place, is_new] = numbers_.try_emplace(codes.get(), numbers_.size());
    field(name, place->second);
    if (is_new) each(*codes);
  }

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
  std::unordered_map<const void*, uint64_t> numbers_;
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

  template <class Each>
  void shared(Name name, Codes& codes, const Each& each) {
    uint64_t number = 0;
    field(name, number);
    if (number > shared_.size()) fail("the model file is damaged: '", name, "' is out of range");
    if (number == shared_.size()) each(*shared_.emplace_back(codes));
    codes = shared_[number];
  }

  template <class... Types>
  void alternative(Name name, std::variant<Types...>& variant) {
    uint8_t index = 0;
    field(name, index);
    if (index >= sizeof...(Types)) fail("the model file is damaged: '", name, "' is unknown");
    variant = std::array{std::variant<Types...>(Types())...}[index];
  }

 private:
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
}

template <class File, class TreeRef>
void transfer_tree(File& file, TreeRef& tree) {
  file.field("tree.output", tree.output);
  file.field("tree.round", tree.round);
  if (file.version() >= 3) file.field("tree.member", tree.member);
  file.shared("tree.categories", tree.categories, [&](auto& codes) {
    file.list("categories", codes, [&](auto& code) { file.field("category", code); });
  });
  file.list("tree.all_values", tree.all_values, [&](auto& value) { file.field("value", value); });
  file.list("tree.nodes", tree.nodes, [&](auto& node) {
    file.field("node.value", node.value);
    if (tree.has_vector_leaves() && file.version() >= 2)
      file.field("node.value_row", node.value_row);
    file.field("node.cover", node.cover);
    file.field("node.left", node.left);
    if (node.is_leaf()) return;
    file.field("split.gain", node.gain);
    file.field("split.feature", node.feature);
    file.field("split.threshold", node.threshold);
    file.field("split.missing_left", node.missing_left);
    file.field("split.first_category", node.first_category);
    file.field("split.category_count", node.category_count);
    if (file.version() < 3 || node.threshold != kNoThreshold) return;
    file.field("split.encoded_column", node.encoded_column);
    file.field("split.encoded_bin", node.encoded_bin);
  });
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
  file.list("trees", model.forest.trees, [&](auto& tree) { transfer_tree(file, tree); });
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
