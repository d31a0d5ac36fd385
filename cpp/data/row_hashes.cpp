#include "data/row_hashes.h"

#include <cmath>

#include "core/bits.h"
#include "core/random.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kBlockRows = 256;

uint64_t cell_hash(FeatureId feature, double value) {
  return RandomKey(value_bits(value) ^ RandomKey(feature).bits()).bits();
}

}  // namespace

uint64_t value_bits(double value) {
  return std::isnan(value) ? UINT64_MAX : bit_cast<uint64_t>(value + 0.0);
}

std::vector<uint64_t> row_hashes(const Table& table, Span<const uint8_t> features,
                                 const Workers& workers) {
  const auto is_used = [&](FeatureId id) { return features.empty() || features[id] != 0; };
  uint64_t of_empty_row = 0;
  std::vector<uint64_t> of_absent;
  for (FeatureId id = 0; table.is_sparse() && id < table.features(); ++id) {
    of_absent.push_back(cell_hash(id, table.absent(id)));
    of_empty_row += is_used(id) ? of_absent.back() : 0;
  }
  std::vector<uint64_t> hashes(table.rows(), of_empty_row);
  workers.for_blocks(table.rows(), kBlockRows, 2 * table.values_per_row(), [&](Range rows, size_t) {
    std::vector<double> values(kBlockRows);
    for (size_t row = rows.begin; table.is_sparse() && row < rows.end; ++row) {
      const Span<const int32_t> stored = table.stored(row, values);
      for (size_t i = 0; i < stored.size(); ++i) {
        const auto id = static_cast<FeatureId>(stored[i]);
        if (is_used(id)) hashes[row] += cell_hash(id, values[i]) - of_absent[id];
      }
    }
    for (FeatureId id = 0; !table.is_sparse() && id < table.features(); ++id) {
      if (!is_used(id)) continue;
      table.read(id, rows, values.data());
      dispatch([id, count = rows.size(), value = values.data(), out = &hashes[rows.begin]](auto) {
        for (size_t i = 0; i < count; ++i) out[i] += cell_hash(id, value[i]);
      });
    }
  });
  return hashes;
}

}  // namespace gradwood
