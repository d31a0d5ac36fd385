#include "data/fingerprints.h"

#include <array>
#include <cmath>

#include "core/bits.h"
#include "core/random.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kTileRows = 256;

// The sum of each value's bits times its row's factor. A missing value adds nothing.
uint64_t weigh(Span<const double> values, const uint64_t* factors,
               Span<const uint64_t> categories) {
  uint64_t sum = 0;
  if (!categories.empty()) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (!std::isnan(values[i]))
        sum += factors[i] * (1 + categories[static_cast<size_t>(values[i])]);
    }
    return sum;
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const auto bits = bit_cast<uint64_t>(values[i]);
    sum += std::isnan(values[i]) ? 0 : factors[i] * ~(bits ^ (bits >> 32U));
  }
  return sum;
}

}  // namespace

std::vector<uint64_t> fingerprints(const Table& table, size_t first,
                                   const CategoryHashes& categories, const Workers& workers) {
  std::vector<Span<const uint64_t>> hashes(table.features());
  for (const auto& [id, own] : categories) hashes.at(id) = own;
  auto partial = workers.each([&] { return std::vector<uint64_t>(table.features()); });
  workers.for_blocks(table.rows(), kTileRows, table.values_per_row(),
                     [&](Range rows, size_t worker) {
                       std::vector<uint64_t>& sums = partial[worker];
                       std::vector<double> values(kTileRows);
                       std::array<uint64_t, kTileRows> factors{};
                       for (size_t i = 0; i < rows.size(); ++i)
                         factors[i] = RandomKey(0).with(first + rows.begin + i).bits() | 1U;
                       for (size_t i = 0; table.is_sparse() && i < rows.size(); ++i) {
                         const Span<const int32_t> stored = table.stored(rows.begin + i, values);
                         for (size_t entry = 0; entry < stored.size(); ++entry) {
                           const auto id = static_cast<FeatureId>(stored[entry]);
                           sums[id] += weigh({&values[entry], 1}, &factors[i], hashes[id]);
                         }
                       }
                       for (FeatureId id = 0; !table.is_sparse() && id < sums.size(); ++id) {
                         table.read(id, rows, values.data());
                         sums[id] += dispatch([&](auto) {
                           return weigh({values.data(), rows.size()}, factors.data(), hashes[id]);
                         });
                       }
                     });
  for (size_t worker = 1; worker < partial.size(); ++worker) {
    for (size_t id = 0; id < table.features(); ++id) partial[0][id] += partial[worker][id];
  }
  return partial[0];
}

}  // namespace gradwood
