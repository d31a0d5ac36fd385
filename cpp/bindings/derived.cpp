#include <pybind11/native_enum.h>

#include <numeric>
#include <string>
#include <tuple>
#include <utility>

#include "bindings/bindings.h"
#include "core/random.h"
#include "derive/calendar.h"
#include "derive/pair.h"
#include "derive/text.h"
#include "encode/category_effects.h"
#include "encode/text_fit.h"

namespace gradwood {
namespace {

constexpr size_t kBlockRows = 1024;

// Each row's text, read in place. A code below 0 is an empty one.
std::vector<std::string_view> texts_of(const py::list& distinct, const Array<int64_t>& codes) {
  std::vector<std::string_view> texts;
  texts.reserve(view(codes).size());
  for (const int64_t code : view(codes)) {
    Py_ssize_t size = 0;
    const char* bytes =
        code < 0 ? "" : PyUnicode_AsUTF8AndSize(distinct[static_cast<size_t>(code)].ptr(), &size);
    if (bytes == nullptr) throw py::error_already_set();
    texts.emplace_back(bytes, static_cast<size_t>(size));
  }
  return texts;
}

// A row of the result for each feature. derive(step, worker, out) writes one of its columns.
template <class Derive>
Array<float> derived(size_t features, size_t rows, const Workers& workers, const Derive& derive) {
  Array<float> result({features, rows});
  float* out = result.mutable_data();
  {
    const py::gil_scoped_release released;
    workers.for_blocks(rows, kBlockRows, 30 * features, [&](Range block, size_t worker) {
      for (size_t step = block.begin; step < block.end; ++step) derive(step, worker, out);
    });
  }
  return result;
}

Array<float> of_dates(const Calendar& calendar, const Array<double>& dates, size_t threads) {
  const Span<const double> seconds = view(dates);
  return derived(calendar.features(), seconds.size(), interruptible_workers(threads),
                 [&](size_t row, size_t, float* out) {
                   derive(calendar, seconds[row], out + row, seconds.size());
                 });
}

Array<float> of_pairs(const PairFeature& feature, const Array<double>& first,
                      const Array<double>& second, size_t threads) {
  const Span<const double> a = view(first);
  const Span<const double> b = view(second);
  if (a.size() != b.size()) fail("the two columns differ in length");
  return derived(1, a.size(), interruptible_workers(threads), [&](size_t row, size_t, float* out) {
    out[row] = feature.derive(a[row], b[row]);
  });
}

// With `choices`, each row takes that one of the models.
Array<float> of_texts(const std::vector<const TextFeatures*>& models,
                      const std::optional<Array<uint8_t>>& choices, const py::list& distinct,
                      const Array<int64_t>& codes, size_t threads) {
  const std::vector<std::string_view> texts = texts_of(distinct, codes);
  const Span<const uint8_t> chosen = view(choices);
  if (choices && chosen.size() != texts.size()) fail("each row needs one model");
  const Workers workers = interruptible_workers(texts.size() > kBlockRows ? threads : 1);
  std::vector<TextScratch> scratch(workers.count());
  // Nearby rows go model by model, so that both the weights and the results stay in cache.
  std::vector<size_t> order(texts.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](size_t row) { return std::pair(row >> 16U, chosen[row]); };
  if (choices)
    std::stable_sort(order.begin(), order.end(),
                     [&](size_t a, size_t b) { return key(a) < key(b); });
  return derived(models.at(0)->model().features(), texts.size(), workers,
                 [&](size_t step, size_t worker, float* out) {
                   const size_t row = order[step];
                   const TextFeatures* model = models.at(chosen.empty() ? 0 : chosen[row]);
                   model->derive(texts[row], scratch[worker], out + row, texts.size());
                 });
}

// Whole numbers that a double can hold, and that are equal for equal texts.
Array<double> hashes_of(const py::list& distinct, const Array<int64_t>& codes) {
  std::vector<double> hashes;
  hashes.reserve(view(codes).size());
  for (const std::string_view text : texts_of(distinct, codes)) {
    uint64_t hash = 0;
    for (const char byte : text) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3 + 1;
    hashes.push_back(static_cast<double>(RandomKey(hash).bits() >> 11U));
  }
  return to_array(hashes);
}

std::vector<size_t> word_counts(const py::list& distinct, const Array<int64_t>& codes) {
  NgramReader reader;
  std::vector<size_t> counts;
  for (const std::string_view text : texts_of(distinct, codes)) {
    reader.read(text);
    counts.push_back(reader.count_words());
  }
  return counts;
}

std::vector<TextFeatures> fit(const py::list& distinct, const Array<int64_t>& codes,
                              const Borrowing<Targets>& targets, const Objective& objective,
                              const Array<uint8_t>& folds, uint64_t seed, size_t threads) {
  const std::vector<std::string_view> texts = texts_of(distinct, codes);
  const Span<const uint8_t> given = view(folds);
  const auto is_fold = [](uint8_t fold) { return fold < kEncodingFolds; };
  if (given.size() != texts.size() || !std::all_of(given.begin(), given.end(), is_fold))
    fail("each row needs one fold");
  const py::gil_scoped_release released;
  std::vector<TextFeatures> all;
  for (TextModel& model :
       fit_text(texts, targets.value, objective, given, seed, interruptible_workers(threads)))
    all.emplace_back(std::move(model));
  return all;
}

using CalendarFields =
    std::tuple<std::vector<CalendarPart>, std::vector<double>, std::vector<double>>;
using TextFields = std::tuple<Array<uint32_t>, uint32_t, Array<float>, std::vector<std::string>,
                              std::vector<uint64_t>>;

using PairFields =
    std::tuple<PairOperation, FeatureId, double, std::vector<int64_t>, std::vector<int64_t>>;

PairFeature to_pair(const PairFields& fields) {
  const auto& [operation, other, factor, firsts, seconds] = fields;
  return PairFeature({operation, other, factor, firsts, seconds});
}

PairFields of_pair(const PairFeature& feature) {
  const auto& [operation, other, factor, firsts, seconds] = feature.pair();
  return {operation, other, factor, firsts, seconds};
}

Calendar to_calendar(const CalendarFields& fields) {
  const auto& [parts, transitions, offsets] = fields;
  Calendar calendar{parts, transitions, offsets};
  validate(calendar);
  return calendar;
}

CalendarFields of_calendar(const Calendar& calendar) {
  return {calendar.parts, calendar.transitions, calendar.offsets};
}

TextFeatures to_text(const TextFields& fields) {
  const auto& [ngrams, scores, weights, words, common] = fields;
  return TextFeatures({{view(ngrams).begin(), view(ngrams).end()},
                       scores,
                       {view(weights).begin(), view(weights).end()},
                       words,
                       common});
}

TextFields of_text(const TextFeatures& text) {
  const auto& [ngrams, scores, weights, words, common] = text.model();
  return {Array<uint32_t>(static_cast<py::ssize_t>(ngrams.size()), ngrams.data()), scores,
          Array<float>(static_cast<py::ssize_t>(weights.size()), weights.data()), words, common};
}

}  // namespace

void bind_derived(py::module_& module) {
  py::native_enum<CalendarPart>(module, "CalendarPart", "enum.Enum")
      .value("TIME_OF_DAY", CalendarPart::kTimeOfDay)
      .value("WEEKDAY", CalendarPart::kWeekday)
      .value("DAY_OF_MONTH", CalendarPart::kDayOfMonth)
      .value("DAYS_LEFT_IN_MONTH", CalendarPart::kDaysLeftInMonth)
      .value("DAY_OF_YEAR", CalendarPart::kDayOfYear)
      .value("MONTH_AND_DAY", CalendarPart::kMonthAndDay)
      .value("MONTH_AND_WEEKDAY", CalendarPart::kMonthAndWeekday)
      .finalize();
  py::class_<Calendar>(module, "Calendar")
      .def(py::init(&to_calendar))
      .def(py::pickle(&of_calendar, &to_calendar))
      .def_readonly("parts", &Calendar::parts)
      .def_readonly("transitions", &Calendar::transitions)
      .def_readonly("offsets", &Calendar::offsets)
      .def("derive", of_dates);
  py::class_<TextFeatures>(module, "TextModel")
      .def(py::pickle(&of_text, &to_text))
      .def("fields", of_text)
      .def_property_readonly("scores", [](const TextFeatures& text) { return text.model().scores; })
      .def_property_readonly("common",
                             [](const TextFeatures& text) { return text.model().common.size(); })
      .def_property_readonly("words", [](const TextFeatures& text) { return text.model().words; });
  py::native_enum<PairOperation>(module, "PairOperation", "enum.Enum")
      .value("DIFFERENCE", PairOperation::kDifference)
      .value("RATIO", PairOperation::kRatio)
      .value("PRODUCT", PairOperation::kProduct)
      .value("CATEGORIES", PairOperation::kCategories)
      .finalize();
  py::class_<PairFeature>(module, "Pair")
      .def(py::init(&to_pair))
      .def(py::pickle(&of_pair, &to_pair))
      .def("fields", of_pair)
      .def_property_readonly("other", [](const PairFeature& each) { return each.pair().other; })
      .def_property_readonly("categories",
                             [](const PairFeature& each) { return each.pair().firsts.size(); })
      .def("derive", of_pairs);
  module.def("fit_text", fit);
  module.def("derive_from_text", of_texts);
  module.def("text_hashes", hashes_of);
  module.def("word_counts", word_counts);
}

}  // namespace gradwood
