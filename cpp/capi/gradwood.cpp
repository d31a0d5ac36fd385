#include "capi/gradwood.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <memory>
#include <new>
#include <system_error>

#include "capi/cells.h"
#include "core/error.h"
#include "derive/calendar.h"
#include "derive/pair.h"
#include "derive/text.h"
#include "model/model_file.h"
#include "predict/ready_model.h"

using namespace gradwood;

struct gradwood_model {
  explicit gradwood_model(std::string_view bytes)
      : ready(deserialise(bytes)), classes(category_names(schema().classes)) {
    for (const Feature& feature : schema().features) {
      if (feature.kind == Kind::kCategory) categorical.push_back(cells.size());
      cells.emplace_back(feature);
    }
    for (const Derived& each : schema().derived) {
      if (const auto* text = std::get_if<TextModel>(&each.recipe)) texts.emplace_back(*text);
      if (const auto* pair = std::get_if<Pair>(&each.recipe)) pairs.emplace_back(*pair);
    }
  }

  const Schema& schema() const { return ready.model.schema; }

  ReadyModel ready;
  std::vector<std::string> classes;
  std::vector<CategoryCells> cells;  // of each feature
  std::vector<size_t> categorical;
  std::vector<TextFeatures> texts;
  std::vector<PairFeature> pairs;
};

namespace {

thread_local std::array<char, 1024> last_error{};

gradwood_status report(gradwood_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

template <class Call>
gradwood_status guarded(const Call& call,
                        gradwood_status if_invalid = GRADWOOD_BAD_ARGUMENT) noexcept {
  try {
    call();
    return GRADWOOD_OK;
  } catch (const InvalidInput& error) {
    return report(if_invalid, error.what());
  } catch (const std::system_error& error) {
    return report(GRADWOOD_UNREADABLE_FILE, error.what());
  } catch (const std::bad_alloc&) {
    return report(GRADWOOD_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::exception& error) {
    return report(GRADWOOD_INTERNAL_ERROR, error.what());
  }
}

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) fail(name, " is NULL");
  return pointer;
}

template <class T>
const T& item(const std::vector<T>& items, size_t index, const char* name) {
  if (index >= items.size()) fail("there is no ", name, " ", index, "; there are ", items.size());
  return items[index];
}

std::string read_file(const char* path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path, "rb"), close);
  std::string bytes;
  std::array<char, 1U << 14U> chunk{};
  while (file && std::ferror(file.get()) == 0 && std::feof(file.get()) == 0)
    bytes.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0)
    throw std::system_error(errno, std::generic_category(),
                            std::string("cannot read '") + path + "'");
  return bytes;
}

// Feature by feature.
void derive_all(const gradwood_model& model, const Table& table, const char* const* texts,
                float* out) {
  const size_t width = table.features();
  const size_t rows = table.rows();
  auto text_model = model.texts.begin();
  auto pair_feature = model.pairs.begin();
  for (const Derived& each : model.schema().derived) {
    if (const auto* calendar = std::get_if<Calendar>(&each.recipe)) {
      for (size_t row = 0; row < rows; ++row)
        derive(*calendar, table.value(each.source, row), out + row, rows);
    } else if (const auto* pair = std::get_if<Pair>(&each.recipe)) {
      for (size_t row = 0; row < rows; ++row)
        out[row] =
            pair_feature->derive(table.value(each.source, row), table.value(pair->other, row));
      ++pair_feature;
    } else {
      thread_local TextScratch scratch;
      for (size_t row = 0; row < rows; ++row) {
        const char* text = texts[row * width + each.source];
        text_model->derive(text == nullptr ? "" : text, scratch, out + row, rows);
      }
      ++text_model;
    }
    out += rows * each.features();
  }
}

// The rows in place, but for copies of the categories as codes, and then the derived features.
template <class Cell>
Table table_of(const gradwood_model& model, const Cell* cells, const char* const* texts,
               size_t rows, std::vector<double>& codes, std::vector<float>& derived) {
  constexpr bool kIsFloat = std::is_same_v<Cell, float>;
  const size_t width = model.cells.size();
  std::vector<Column> columns;
  columns.reserve(width);
  for (size_t id = 0; id < width; ++id) {
    const bool is_number = model.schema().features[id].kind == Kind::kNumber;
    columns.push_back({reinterpret_cast<const std::byte*>(cells + id),
                       static_cast<ptrdiff_t>(width * sizeof(Cell)),
                       kIsFloat ? Dtype::kF32 : Dtype::kF64,
                       is_number ? static_cast<Cell>(model.schema().missing) : kMissing});
  }
  codes.resize(rows * model.categorical.size());
  double* next = codes.data();
  for (const size_t id : model.categorical) {
    columns[id] = {reinterpret_cast<const std::byte*>(next), sizeof(double), Dtype::kF64, kMissing};
    for (size_t row = 0; row < rows; ++row)
      *next++ = model.cells[id].code_of(cells[row * width + id], kIsFloat);
  }
  derived.resize(rows * (model.schema().width() - width));
  if (!derived.empty()) derive_all(model, Table(rows, columns), texts, derived.data());
  for (size_t first = 0; first < derived.size(); first += rows)
    columns.push_back(
        {reinterpret_cast<const std::byte*>(&derived[first]), sizeof(float), Dtype::kF32});
  return {rows, std::move(columns)};
}

template <class Cell>
void predict(const gradwood_model* model, const Cell* cells, const char* const* texts, size_t rows,
             size_t features, const double* offsets, int output, double* out, size_t capacity) {
  constexpr size_t kRowsAtOnce = 16384;
  const size_t outputs = given(model, "model")->ready.model.forest.outputs();
  if (features != model->cells.size())
    fail("a row has ", features, " features, but the model takes ", model->cells.size());
  if (output != GRADWOOD_RESPONSE && output != GRADWOOD_MARGIN)
    fail("output is ", output, ", but must be GRADWOOD_RESPONSE or GRADWOOD_MARGIN");
  if (capacity / outputs < rows)
    fail("out has room for ", capacity, " results, but needs ", outputs, " for each of ", rows,
         " rows");
  if (offsets == nullptr && model->ready.model.needs_offsets)
    fail("this model was trained with offsets; pass them, or zeros for none");
  if (texts == nullptr && !model->texts.empty())
    fail("this model learns from free text; pass that to gradwood_predict_text");
  std::vector<double> codes;
  std::vector<float> derived;
  for (size_t first = 0; first < rows; first += kRowsAtOnce) {
    const size_t count = std::min(kRowsAtOnce, rows - first);
    const auto own = offsets == nullptr ? Span<const double>()
                                        : Span(offsets + first * outputs, count * outputs);
    if (!std::all_of(own.begin(), own.end(), [](double x) { return std::isfinite(x); }))
      fail("an offset is NaN or infinite");
    const Table table =
        table_of(*model, given(cells, "cells") + first * features,
                 texts == nullptr ? nullptr : texts + first * features, count, codes, derived);
    model->ready.predict(table, own, SIZE_MAX, output == GRADWOOD_MARGIN, Workers(1),
                         given(out, "out") + first * outputs);
  }
}

template <class Read>
gradwood_status load(const void* source, gradwood_model** model, const Read& read) {
  if (model != nullptr) *model = nullptr;
  if (model == nullptr || source == nullptr)
    return report(GRADWOOD_BAD_ARGUMENT, "an argument is NULL");
  return guarded([&] { *model = std::make_unique<gradwood_model>(read()).release(); },
                 GRADWOOD_BAD_MODEL);
}

}  // namespace

int gradwood_abi_version(void) { return GRADWOOD_ABI_VERSION; }
const char* gradwood_version(void) { return GRADWOOD_VERSION; }
const char* gradwood_last_error(void) { return last_error.data(); }

gradwood_status gradwood_load(const char* path, gradwood_model** model) {
  return load(path, model, [=] { return read_file(path); });
}

gradwood_status gradwood_load_bytes(const void* bytes, size_t size, gradwood_model** model) {
  return load(bytes, model,
              [=] { return std::string_view(static_cast<const char*>(bytes), size); });
}

void gradwood_free(gradwood_model* model) { delete model; }

size_t gradwood_feature_count(const gradwood_model* model) {
  return model != nullptr ? model->cells.size() : 0;
}
size_t gradwood_output_count(const gradwood_model* model) {
  return model != nullptr ? model->ready.model.forest.outputs() : 0;
}
size_t gradwood_class_count(const gradwood_model* model) {
  return model != nullptr ? model->classes.size() : 0;
}
int gradwood_needs_offsets(const gradwood_model* model) {
  return model != nullptr && model->ready.model.needs_offsets ? 1 : 0;
}

gradwood_status gradwood_describe_feature(const gradwood_model* model, size_t feature,
                                          const char** name, int* kind, size_t* categories) {
  return guarded([&] {
    const Feature& found = item(given(model, "model")->schema().features, feature, "feature");
    if (name != nullptr) *name = found.name.c_str();
    if (kind != nullptr) *kind = static_cast<int>(found.kind);
    if (categories != nullptr) *categories = category_count(found.categories);
  });
}

gradwood_status gradwood_category_name(const gradwood_model* model, size_t feature, size_t category,
                                       const char** name) {
  return guarded([&] {
    const CategoryCells& cells = item(given(model, "model")->cells, feature, "feature");
    *given(name, "name") = item(cells.names(), category, "category").c_str();
  });
}

gradwood_status gradwood_class_name(const gradwood_model* model, size_t index, const char** name) {
  return guarded(
      [&] { *given(name, "name") = item(given(model, "model")->classes, index, "class").c_str(); });
}

gradwood_status gradwood_find_feature(const gradwood_model* model, const char* name,
                                      size_t* feature) {
  return guarded([&] {
    const std::vector<Feature>& all = given(model, "model")->schema().features;
    const std::string_view wanted = given(name, "name");
    const auto found = std::find_if(all.begin(), all.end(),
                                    [&](const Feature& each) { return each.name == wanted; });
    if (found == all.end()) fail("the model has no feature '", wanted, "'");
    *given(feature, "feature") = static_cast<size_t>(found - all.begin());
  });
}

gradwood_status gradwood_find_category(const gradwood_model* model, size_t feature,
                                       const char* text, double* cell) {
  return guarded([&] {
    const Feature& found = item(given(model, "model")->schema().features, feature, "feature");
    if (found.kind != Kind::kCategory) fail("feature '", found.name, "' has no categories");
    *given(cell, "cell") = model->cells[feature].cell_of(given(text, "text"));
  });
}

gradwood_status gradwood_predict(const gradwood_model* model, const double* cells, size_t rows,
                                 size_t features, const double* offsets, int output, double* out,
                                 size_t capacity) {
  return guarded(
      [&] { predict(model, cells, nullptr, rows, features, offsets, output, out, capacity); });
}

gradwood_status gradwood_predict_float(const gradwood_model* model, const float* cells, size_t rows,
                                       size_t features, const double* offsets, int output,
                                       double* out, size_t capacity) {
  return guarded(
      [&] { predict(model, cells, nullptr, rows, features, offsets, output, out, capacity); });
}

gradwood_status gradwood_predict_text(const gradwood_model* model, const double* cells,
                                      const char* const* texts, size_t rows, size_t features,
                                      const double* offsets, int output, double* out,
                                      size_t capacity) {
  return guarded(
      [&] { predict(model, cells, texts, rows, features, offsets, output, out, capacity); });
}

gradwood_status gradwood_predict_row(const gradwood_model* model, const double* cells,
                                     size_t features, double* out, size_t capacity) {
  return gradwood_predict(model, cells, 1, features, nullptr, GRADWOOD_RESPONSE, out, capacity);
}
