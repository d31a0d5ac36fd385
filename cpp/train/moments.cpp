#include "train/moments.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/planes.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

// Weighted sums for each feature. Values are measured from an origin near their mean.
enum Sum : uint8_t { kListed, kGaps, kNonzero, kFirst, kSecond, kSums };

void add_cells(size_t count, const double* values, const double* origins, double weight,
               double* __restrict nonzero, double* __restrict first, double* __restrict second) {
  for (size_t j = 0; j < count; ++j) {
    const double distance = values[j] - origins[j];
    nonzero[j] += values[j] != 0 ? weight : 0;
    first[j] += weight * distance;
    second[j] += weight * distance * distance;
  }
}

// Returns the weight of the rows.
double add_rows(const TableEncoder& encoder, Range range, Span<const double> weights,
                const std::vector<double>& origins, Planes<double>& sums) {
  const size_t features = origins.size();
  const size_t width = encoder.shape.width;
  const auto add = [&](size_t first, size_t count, const double* values, double weight) {
    add_cells(count, values, &origins[first], weight, sums[kNonzero] + first, sums[kFirst] + first,
              sums[kSecond] + first);
  };
  Buffer<double> tile(encoder.height() * width);
  Entries entries;
  std::vector<RowId> rows;
  double total = 0;
  for (size_t first = range.begin; first < range.end; first += encoder.height()) {
    rows.resize(std::min(encoder.height(), range.end - first));
    std::iota(rows.begin(), rows.end(), static_cast<RowId>(first));
    encoder.load(rows, tile.data(), entries);
    dispatch([&](auto) {
      for (size_t i = 0; i < rows.size(); ++i) {
        const double weight = weights.empty() ? 1 : weights[first + i];
        total += weight;
        for (size_t entry = entries.starts[i]; entry < entries.starts[i + 1]; ++entry) {
          const size_t term = entries.terms[entry];
          if (term < features) {
            sums[kListed][term] += weight;
            add(term, 1, &entries.values[entry], weight);
          } else if (const size_t id = term - features; id < features) {
            sums[kListed][id] += weight;
            sums[kGaps][id] += weight;
            if (id < width) tile[i * width + id] = origins[id];
          }
        }
        add(0, width, &tile[i * width], weight);
      }
    });
  }
  return total;
}

Moments measure_from(const std::vector<double>& origins, const TableEncoder& encoder,
                     Span<const double> weights, const Workers& workers) {
  const Encoder::Shape& shape = encoder.shape;
  const size_t features = origins.size();
  const size_t cells = shape.rows * shape.values_per_row;
  const size_t parts = std::clamp<size_t>(cells / (64 * features + 100'000), 1, 32);
  std::vector<Planes<double>> sums(parts);
  std::vector<double> totals(parts);
  workers.for_each(parts, cells, [&](size_t part, size_t) {
    sums[part] = Planes<double>(kSums, features);
    std::fill_n(sums[part][0], kSums * sums[part].stride(), 0);
    totals[part] = add_rows(encoder, piece(shape.rows, parts, part), weights, origins, sums[part]);
  });

  const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
  Moments moments;
  for (size_t id = 0; id < features; ++id) {
    const auto sum = [&](Sum which) {
      return std::accumulate(sums.begin(), sums.end(), 0.0, [&](double so_far, const auto& part) {
        return so_far + part[which][id];
      });
    };
    const double present = total - sum(kGaps);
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
