#include "bagging/identical_rows.h"

#include "core/bits.h"
#include "core/radix_sort.h"
#include "core/random.h"
#include "data/row_sets.h"

namespace gradwood {
namespace {

std::vector<uint64_t> hash_rows(const BinnedTable& table, const Targets& targets) {
  std::vector<uint64_t> hashes(table.rows());
  const auto mix = [&](RowId row, uint64_t value) {
    hashes[row] = RandomKey(hashes[row] ^ value).bits();
  };
  const auto mix_column = [&](const auto& value_of) {
    for (RowId row = 0; row < hashes.size(); ++row) mix(row, value_of(row));
  };
  const Layout& layout = table.layout();
  for (size_t slot = 0; slot < layout.slots.size(); ++slot)
    mix_column([codes = table.byte_column(slot)](RowId row) { return codes[row]; });
  for (size_t column = 0; column < layout.word_columns; ++column)
    mix_column([codes = table.word_column(column)](RowId row) { return codes[row]; });
  for (FeatureId id = 0; id < layout.features.size(); ++id) {
    if (layout.features[id].storage != Storage::kList) continue;
    table.visit_listed(id, {0, hashes.size()}, [&](RowId row, size_t bin) {
      if (bin != layout.features[id].absent_bin) mix(row, uint64_t{id} << 32U | bin);
    });
  }
  for (size_t column = 0; column < targets.columns; ++column)
    mix_column([labels = targets.labels_of(column)](RowId row) {
      return bit_cast<uint64_t>(labels[row]);
    });
  return hashes;
}

}  // namespace

IdenticalRows::IdenticalRows(const BinnedTable& table, const Targets& targets)
    : set_of(RowSets(hash_rows(table, targets)).first_of) {
  // So far each set is known by its first row. Now it gets its number.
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
