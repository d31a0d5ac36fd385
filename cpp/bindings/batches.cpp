#include <cstring>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "bindings/bindings.h"
#include "binning/training_table.h"
#include "core/error.h"
#include "core/packed_words.h"
#include "data/fingerprints.h"

namespace gradwood {
namespace {

constexpr size_t kStatsWords = sizeof(ColumnStats) / sizeof(int64_t);

// A row for each feature, with the fields of a FeatureSurvey.
Array<int64_t> stats_words(const Borrowing<Table>& table, size_t threads) {
  Array<int64_t> words({table.value.features(), kStatsWords});
  int64_t* const out = words.mutable_data();
  {
    const py::gil_scoped_release released;
    const std::vector<ColumnStats> stats =
        column_stats(table.value, interruptible_workers(threads));
    std::memcpy(out, stats.data(), stats.size() * sizeof(ColumnStats));
  }
  return words;
}

Array<uint64_t> fingerprints_of(const Borrowing<Table>& table, size_t first,
                                const CategoryHashes& categories, size_t threads) {
  std::vector<uint64_t> prints;
  {
    const py::gil_scoped_release released;
    prints = fingerprints(table.value, first, categories, interruptible_workers(threads));
  }
  return Array<uint64_t>(static_cast<py::ssize_t>(prints.size()), prints.data());
}

// The positions of those that are sampled, among so many rows numbered from `first`.
Array<int64_t> sampled_rows(size_t first, size_t count, double share) {
  std::vector<int64_t> rows;
  for (size_t row = 0; row < count; ++row) {
    if (is_sampled(first + row, share)) rows.push_back(static_cast<int64_t>(row));
  }
  return Array<int64_t>(static_cast<py::ssize_t>(rows.size()), rows.data());
}

// A matrix, or for a sparse table the arguments that make one.
py::object copy_rows(const Borrowing<Table>& borrowed, const Array<RowId>& given) {
  const Table& table = borrowed.value;
  const Span<const RowId> rows = view(given);
  for (const RowId row : rows) {
    if (row >= table.rows()) fail("there is no row ", row);
  }
  if (!table.is_sparse()) {
    Array<double> values({rows.size(), table.features()});
    table.read_by_row(rows, values.mutable_data());
    return std::move(values);
  }
  std::vector<size_t> starts(rows.size() + 1);
  table.count_stored(rows, starts.data());
  Array<FeatureId> features(static_cast<py::ssize_t>(starts.back()));
  Array<double> values(features.size());
  table.read_stored(rows, starts.data(), features.mutable_data(), values.mutable_data());
  std::vector<double> absent(table.features());
  for (FeatureId id = 0; id < absent.size(); ++id) absent[id] = table.absent(id);
  return py::make_tuple(Array<size_t>(given.size() + 1, starts.data()), features, values,
                        to_array(absent));
}

Outline outline_of(size_t rows, const Array<int64_t>& words) {
  Outline outline{rows, std::vector<ColumnStats>(view(words).size() / kStatsWords), {}};
  std::memcpy(static_cast<void*>(outline.stats.data()), words.data(),
              outline.stats.size() * sizeof(ColumnStats));
  return outline;
}

std::vector<std::vector<double>> cuts_of_sample(const Borrowing<Table>& sample,
                                                const std::optional<Array<double>>& weights,
                                                double heaviest, size_t rows,
                                                const Array<int64_t>& stats,
                                                const Array<uint32_t>& categories, uint32_t max_bin,
                                                size_t threads) {
  const Outline outline = outline_of(rows, stats);
  const Span<const double> given = view(weights);
  const Span<const uint32_t> counts = view(categories);
  const py::gil_scoped_release released;
  std::vector<std::vector<double>> all;
  for (FeatureCuts& feature :
       choose_cuts(Sample(sample.value, given, heaviest, 1), rows, outline.stats, counts, max_bin,
                   interruptible_workers(threads)))
    all.push_back(std::move(feature.cuts));
  return all;
}

// tables() gives an iterator of the batches.
std::unique_ptr<TrainingTable> bin_batches(py::handle tables, size_t own_rows, size_t rows,
                                           const Array<int64_t>& stats,
                                           const std::vector<std::vector<double>>& cuts,
                                           const std::vector<uint32_t>& categories,
                                           const std::string& folder, size_t page_bytes,
                                           size_t threads) {
  Outline outline = outline_of(rows, stats);
  for (size_t id = 0; id < outline.stats.size(); ++id)
    outline.cuts.push_back({cuts.at(id), categories.at(id)});
  const auto batches = [tables](const std::function<void(const Table&)>& visit) {
    const py::gil_scoped_acquire gil;
    for (const py::handle each : tables()) {
      const Table& table = each.cast<const Borrowing<Table>&>().value;
      const py::gil_scoped_release released;
      visit(table);
    }
  };
  const py::gil_scoped_release released;
  return std::make_unique<TrainingTable>(batches, own_rows, outline, Paging{folder, page_bytes},
                                         interruptible_workers(threads));
}

size_t pack_into(const Array<int64_t>& words, Writable<int32_t>& steps) {
  return pack_words(view(words), in_place(steps));
}

void add_to(Writable<int64_t>& sums, const Array<int32_t>& steps) {
  add_packed(view(steps), in_place(sums));
}

// add_up(words) replaces them by their sums, and must not keep the array.
Communicator make_communicator(py::handle add_up, size_t rank, size_t count,
                               const std::vector<std::pair<size_t, size_t>>& own_rows) {
  const auto call = [add_up](Span<int64_t> words) {
    const py::gil_scoped_acquire gil;
    add_up(Array<int64_t>(static_cast<py::ssize_t>(words.size()), words.data(), add_up));
  };
  Communicator peers{call, rank, count, {}};
  for (const auto& [begin, end] : own_rows) peers.own_rows.push_back({begin, end});
  return peers;
}

}  // namespace

void bind_batches(py::module_& module) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const std::system_error& error) {
      const py::object text = py::module_::import("os").attr("fsdecode")(py::bytes(error.what()));
      PyErr_SetObject(PyExc_OSError, py::make_tuple(error.code().value(), text).ptr());
    }
  });
  module.def("column_stats", stats_words);
  module.def("fingerprints", fingerprints_of);
  module.def("sampled_rows", sampled_rows);
  module.def("sample_share", sample_share);
  module.def("is_sampled", py::vectorize(is_sampled));
  module.def("pack_words", pack_into, py::arg("words"), py::arg("packed").noconvert());
  module.def("add_packed", add_to, py::arg("sums").noconvert(), py::arg("packed"));
  module.def("copy_rows", copy_rows);
  module.def("cuts_of_sample", cuts_of_sample);
  module.def("bin_batches", bin_batches, py::keep_alive<0, 1>());
  py::class_<Communicator>(module, "Communicator")
      .def(py::init(&make_communicator), py::keep_alive<1, 2>());
}

}  // namespace gradwood
