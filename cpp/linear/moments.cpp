#include "linear/moments.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/bits.h"
#include "core/planes.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

// Weighted sums for one feature. Values are measured from an origin near their mean.
enum Sum : uint8_t { kListed, kMissingRows, kNonzero, kFirst, kSecond, kSums };

// A listed entry touches one cache line, and a tile's row each plane in order.
struct PartialSums {
  struct alignas(kCacheLine) Listed {
    std::array<double, kSums> sums{};
    double origin = 0;
  };

  std::vector<Listed> listed;
  Planes<double> dense;
  double weight = 0;

  double of(Sum which, size_t id) const {
    return listed[id].sums[which] + (id < dense.rows() ? dense[which][id] : 0);
  }
};

void add_value(double value, double origin, double weight, double& nonzero, double& first,
               double& second) {
  const double distance = value - origin;
  nonzero += value != 0 ? weight : 0;
  first += weight * distance;
  second += weight * distance * distance;
}

void add_tile_row(Span<const double> values, const double* origins, double weight,
                  double* __restrict nonzero, double* __restrict first, double* __restrict second) {
  for (size_t j = 0; j < values.size(); ++j)
    add_value(values[j], origins[j], weight, nonzero[j], first[j], second[j]);
}

// A missing value's cell in the tile is set to its origin, so that it adds nothing.
void add_entries(const Entries& entries, Range list, double weight, Span<double> tile_row,
                 Span<PartialSums::Listed> features) {
  for (size_t entry = list.begin; entry < list.end; ++entry) {
    const size_t term = entries.terms[entry];
    if (term < features.size()) {
      auto& [sums, origin] = features[term];
      sums[kListed] += weight;
      add_value(entries.values[entry], origin, weight, sums[kNonzero], sums[kFirst], sums[kSecond]);
    } else if (const size_t id = term - features.size(); id < features.size()) {
      features[id].sums[kListed] += weight;
      features[id].sums[kMissingRows] += weight;
      if (id < tile_row.size()) tile_row[id] = features[id].origin;
    }
  }
}

PartialSums add_rows(const TableEncoder& encoder, Range range, Span<const double> weights,
                     const std::vector<double>& origins) {
  const size_t width = encoder.shape.width;
  PartialSums sums{{}, {kSums, width}};
  sums.listed.reserve(origins.size());
  for (const double origin : origins) sums.listed.push_back({{}, origin});
  std::fill_n(sums.dense[0], kSums * sums.dense.stride(), 0);
  Buffer<double> tile(encoder.height() * width);
  Entries entries;
  std::vector<RowId> rows;
  for (size_t first = range.begin; first < range.end; first += encoder.height()) {
    rows.resize(std::min(encoder.height(), range.end - first));
    std::iota(rows.begin(), rows.end(), static_cast<RowId>(first));
    encoder.load(rows, tile.data(), entries);
    dispatch([&](auto) {
      for (size_t i = 0; i < rows.size(); ++i) {
        const double weight = weights.empty() ? 1 : weights[first + i];
        const Span<double> row(tile.data() + i * width, width);
        sums.weight += weight;
        add_entries(entries, entries.of(i, 0), weight, row, sums.listed);
        add_tile_row(row, origins.data(), weight, sums.dense[kNonzero], sums.dense[kFirst],
                     sums.dense[kSecond]);
      }
    });
  }
  return sums;
}

Moments measure_from(const std::vector<double>& origins, const TableEncoder& encoder,
                     Span<const double> weights, const Workers& workers) {
  const Encoder::Shape& shape = encoder.shape;
  const size_t features = origins.size();
  const size_t cells = shape.rows * shape.values_per_row;
  const size_t most = std::clamp<size_t>(cells / (128 * features + 100'000), 1, 32);
  const size_t parts = size_t{1} << (bit_width(most) - 1);
  std::vector<PartialSums> sums(parts);
  workers.for_each(parts, cells, [&](size_t part, size_t) {
    sums[part] = add_rows(encoder, piece(shape.rows, parts, part), weights, origins);
  });

  double total = 0;
  for (const PartialSums& part : sums) total += part.weight;
  Moments moments;
  for (size_t id = 0; id < features; ++id) {
    const auto sum = [&](Sum which) {
      return std::accumulate(sums.begin(), sums.end(), 0.0, [&](double so_far, const auto& part) {
        return so_far + part.of(which, id);
      });
    };
    const double present = total - sum(kMissingRows);
    const double zeros = shape.width > 0 ? 0 : total - sum(kListed);
    const double share = present > 0 ? 1 / present : 0;
    const double shift = (sum(kFirst) - zeros * origins[id]) * share;
    const double square = (sum(kSecond) + zeros * origins[id] * origins[id]) * share;
    if (!(square < 1e300) || (origins[id] == 0 && sum(kNonzero) > 0 && square < 1e-290)) {
      fail("column '", encoder.terms().names[id], "' has values too ",
           square < 1 ? "small" : "large",
           " to standardise; rescale it to sizes between 1e-140 and 1e140");
    }
    moments.weight.push_back(present);
    moments.nonzero_weight.push_back(std::min(sum(kNonzero), present));
    moments.mean.push_back(origins[id] + shift);
    moments.variance.push_back(std::max(square - shift * shift, 0.0));
  }
  return moments;
}

}  // namespace

Moments measure_moments(const TableEncoder& encoder, Span<const double> weights,
                        const Workers& workers) {
  std::vector<double> origins(encoder.terms().features());
  Moments moments = measure_from(origins, encoder, weights, workers);
  // Far from zero, a mean square loses the variance, so such features are measured again.
  bool is_far = false;
  for (size_t id = 0; id < origins.size(); ++id) {
    const double mean = moments.mean[id];
    if (mean * mean <= 1e4 * moments.variance[id]) continue;
    origins[id] = mean;
    is_far = true;
  }
  return is_far ? measure_from(origins, encoder, weights, workers) : moments;
}

}  // namespace gradwood
