#include "exact/proposal.h"

#include <numeric>
#include <utility>

#include "binning/quantile_sketch.h"

namespace gradwood {
namespace {

// A sketch needs only the order, so a value is known by its place: the position of its first entry,
// with one place left for the zeros.
QuantileSketch sketch_places(const SortedColumn& column, Span<const int64_t> weights, int64_t zeros,
                             double epsilon) {
  QuantileSketch::Builder builder(std::accumulate(weights.begin(), weights.end(), zeros), epsilon);
  const auto add_values = [&](size_t begin, size_t end, size_t shift) {
    for (size_t next = begin; next < end;) {
      const auto place = static_cast<int64_t>(next + shift);
      int64_t weight = weights[next++];
      while (next < end && starts_value(column.entries[next]) == 0) weight += weights[next++];
      builder.add(static_cast<double>(place), weight);
    }
  };
  add_values(0, column.negatives, 0);
  if (column.has_zeros) builder.add(static_cast<double>(column.negatives), zeros);
  add_values(column.negatives, weights.size(), column.has_zeros ? 1 : 0);
  return std::move(builder).finish();
}

// A cut goes before each quantile, and also after a value that holds two or more.
std::vector<double> cut_at(const QuantileSketch& sketch, double epsilon, const Table& table,
                           FeatureId id, const SortedColumn& column) {
  const auto is_zero = [&](size_t place) { return column.has_zeros && place == column.negatives; };
  const auto entry_at = [&](size_t place) {
    return column.entries[column.has_zeros && place > column.negatives ? place - 1 : place];
  };
  const auto value_at = [&](size_t place) {
    return is_zero(place) ? 0.0 : table.value(id, row_of(entry_at(place)));
  };
  std::vector<double> cuts;
  const auto cut_before = [&](size_t place) {
    const double cut = midpoint(value_at(place - 1), value_at(place));
    if (cuts.empty() || cut > cuts.back()) cuts.push_back(cut);
  };
  const int64_t step = RankMarks(sketch.total(), epsilon).step();
  const std::vector<QuantileSketch::Entry>& entries = sketch.entries();
  for (size_t i = 1; i < entries.size(); ++i) {
    const auto place = static_cast<size_t>(entries[i].value);
    if (entries[i - 1].at / 2 >= step) {
      auto low = static_cast<size_t>(entries[i - 1].value);
      const double heavy = value_at(low);
      size_t high = place;
      while (high - low > 1) (value_at((low + high) / 2) > heavy ? high : low) = (low + high) / 2;
      while (!is_zero(high) && starts_value(entry_at(high)) == 0) ++high;  // past its roundings
      cut_before(high);
    }
    cut_before(place);
  }
  return cuts;
}

}  // namespace

Cuts propose_cuts(const Table& table, const ColumnBlocks& blocks, const FixedGradients& gradients,
                  Span<const uint8_t> sampled, double epsilon, const Workers& workers) {
  // On their own, twice as many hessians stay in cache.
  Buffer<int64_t> hessians(table.rows());
  gradients.with_cells([&](const auto cells) {
    for (size_t row = 0; row < table.rows(); ++row) {
      hessians[row] =
          unpack(cells[row], gradients.shift()).hess * (sampled.empty() ? 1 : sampled[row]);
    }
  });

  Cuts cuts(table.features());
  std::vector<Buffer<int64_t>> buffers(workers.count());
  workers.for_each(cuts.size(), 3 * blocks.entries(), [&](size_t index, size_t worker) {
    const auto id = static_cast<FeatureId>(index);
    cuts[id].categories = blocks.cuts()[id].categories;
    if (cuts[id].is_categorical()) return;
    const SortedColumn& column = blocks[id];
    if (buffers[worker].size() == 0) buffers[worker] = Buffer<int64_t>(table.rows());
    const Span<int64_t> weights(buffers[worker].data(), column.entries.size());
    int64_t zeros = gradients.total().hess;
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = hessians[row_of(column.entries[i])];
    zeros -= std::accumulate(weights.begin(), weights.end(), int64_t{0});
    for (const RowId row : column.missing) zeros -= hessians[row];
    const QuantileSketch sketch =
        sketch_places(column, weights, column.has_zeros ? zeros : 0, epsilon);
    cuts[id].cuts = cut_at(sketch, epsilon, table, id, column);
  });
  return cuts;
}

}  // namespace gradwood
