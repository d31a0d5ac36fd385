#include "bagging/identical_rows.h"

#include "core/bits.h"
#include "core/radix_sort.h"
#include "core/random.h"

namespace gradwood {
namespace {

struct Hashed {
  uint64_t hash;
  RowId row;
};

std::vector<Hashed> hash_rows(const BinnedTable& table, const Targets& targets) {
  std::vector<Hashed> rows(table.rows());
  for (RowId row = 0; row < rows.size(); ++row) rows[row] = {0, row};
  const auto mix = [](Hashed& hashed, uint64_t value) {
    hashed.hash = RandomKey(hashed.hash ^ value).bits();
  };
  const auto mix_column = [&](const auto& value_of) {
    for (Hashed& hashed : rows) mix(hashed, value_of(hashed.row));
  };
  const Layout& layout = table.layout();
  for (size_t slot = 0; slot < layout.slots.size(); ++slot)
    mix_column([codes = table.byte_column(slot)](RowId row) { return codes[row]; });
  for (size_t column = 0; column < layout.word_columns; ++column)
    mix_column([codes = table.word_column(column)](RowId row) { return codes[row]; });
  for (FeatureId id = 0; id < layout.features.size(); ++id) {
    if (layout.features[id].storage != Storage::kList) continue;
    table.visit_listed(id, {0, rows.size()}, [&](RowId row, size_t bin) {
      if (bin != layout.features[id].absent_bin) mix(rows[row], uint64_t{id} << 32U | bin);
    });
  }
  for (size_t column = 0; column < targets.columns; ++column)
    mix_column([labels = targets.labels_of(column)](RowId row) {
      return bit_cast<uint64_t>(labels[row]);
    });
  return rows;
}

}  // namespace

IdenticalRows::IdenticalRows(const BinnedTable& table, const Targets& targets)
    : set_of(table.rows()) {
  std::vector<Hashed> rows = hash_rows(table, targets);
  std::vector<Hashed> spare;
  radix_sort(rows, spare, [](const Hashed& hashed) { return static_cast<int64_t>(hashed.hash); });
  for (size_t i = 0; i < rows.size(); ++i) {  // for now, the first row that is identical to each
    const bool is_first = i == 0 || rows[i].hash != rows[i - 1].hash;
    set_of[rows[i].row] = is_first ? rows[i].row : set_of[rows[i - 1].row];
  }
  for (RowId row = 0; row < set_of.size(); ++row) {
    if (set_of[row] == row) {
      set_of[row] = static_cast<uint32_t>(firsts.size());
      firsts.push_back(row);
    } else {
      set_of[row] = set_of[set_of[row]];
    }
  }
}

void IdenticalRows::sort_by(Span<const double> keys) {
  std::vector<RowId> spare;
  radix_sort(firsts, spare, [keys](RowId row) { return ordered_key(keys[row]); });
  std::vector<uint32_t> moved(firsts.size());
  for (uint32_t set = 0; set < firsts.size(); ++set) moved[set_of[firsts[set]]] = set;
  for (uint32_t& set : set_of) set = moved[set];
}

}  // namespace gradwood
