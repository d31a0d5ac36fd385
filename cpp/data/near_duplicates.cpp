#include "data/near_duplicates.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gradwood {
namespace {

constexpr size_t kMostColumns = 12;
constexpr size_t kFewestValues = 100;
constexpr size_t kGrids = 8;
constexpr double kCellsOfAColumn = 5;
constexpr double kNear = 0.015;  // the mean difference of two rows' ranks

// Each row's ranks in some columns of many values, spread over the table's width.
struct Ranks {
  Ranks(const Table& table, const Frequencies& frequencies, Span<const uint32_t> categories,
        const Workers& workers) {
    std::vector<FeatureId> ids;
    for (FeatureId id = 0; id < table.features(); ++id) {
      const bool is_fine = categories[id] == 0 && frequencies.different_values(id) >= kFewestValues;
      if (is_fine && frequencies.is_spread(id)) ids.push_back(id);
    }
    width = std::min(ids.size(), kMostColumns);
    // Each column makes a chance neighbour about 16 times rarer.
    if (4 * width < static_cast<size_t>(bit_width(table.rows())) + 4) width = 0;
    all.resize(table.rows() * width);
    workers.for_blocks(table.rows(), 1024, 50 * width, [&](Range rows, size_t) {
      std::vector<double> values(rows.size());
      for (size_t column = 0; column < width; ++column) {
        const FeatureId id = ids[column * ids.size() / width];
        for (size_t i = 0; i < rows.size() && table.is_sparse(); ++i)
          values[i] = table.value(id, rows.begin + i);
        if (!table.is_sparse()) table.read(id, rows, values.data());
        for (size_t i = 0; i < rows.size(); ++i)
          all[(rows.begin + i) * width + column] =
              static_cast<float>(frequencies.rank(id, values[i]));
      }
    });
  }

  uint64_t cell(size_t row, RandomKey grid) const {
    uint64_t key = 0;
    for (size_t column = 0; column < width; ++column) {
      const double place = (all[row * width + column] + 1.0) * kCellsOfAColumn;
      key = 16 * key + static_cast<uint64_t>(place + grid.with(column).uniform());
    }
    return key;
  }

  bool are_near(size_t a, size_t b) const {
    double distance = 0;
    for (size_t column = 0; column < width; ++column)
      distance += std::abs(all[a * width + column] - all[b * width + column]);
    return distance < kNear * static_cast<double>(width);
  }

  size_t width;
  std::vector<float> all;
};

uint64_t root_of(std::vector<uint64_t>& parents, uint64_t row) {
  while (parents[row] != row) row = parents[row] = parents[parents[row]];
  return row;
}

}  // namespace

std::optional<RowSets> find_near_copies(const Table& table, const Frequencies& frequencies,
                                        Span<const uint32_t> categories, Span<const RowId> known,
                                        const Workers& workers) {
  const Ranks ranks(table, frequencies, categories, workers);
  if (ranks.width == 0) return std::nullopt;
  std::vector<uint64_t> parents(table.rows());
  std::vector<uint64_t> cells(table.rows());
  std::iota(parents.begin(), parents.end(), 0);
  std::copy(known.begin(), known.end(), parents.begin());
  for (size_t grid = 0; grid < kGrids; ++grid) {
    workers.for_blocks(cells.size(), 1024, 2 * ranks.width, [&](Range rows, size_t) {
      for (size_t row = rows.begin; row < rows.end; ++row)
        cells[row] = ranks.cell(row, RandomKey(grid));
    });
    const RowSets shared(cells);
    size_t links = 0;
    for (size_t row = 0; row < cells.size(); ++row) {
      const RowId other = shared.first_of[row];
      if (other == row || !ranks.are_near(row, other)) continue;
      parents[root_of(parents, row)] = root_of(parents, other);
      ++links;
    }
    if (grid == 0 && 8 * links < table.rows()) return std::nullopt;
  }
  for (size_t row = 0; row < cells.size(); ++row) cells[row] = root_of(parents, row);
  return RowSets(cells);
}

}  // namespace gradwood
