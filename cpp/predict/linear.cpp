#include "predict/linear.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

// The sum of term(i), in chains that can be a vector's lanes but are the same for every vector.
template <size_t kChains, class Term>
double chained_sum(Range range, const Term& term) {
  std::array<double, kChains> chains{};
  size_t i = range.begin;
  for (; i + kChains <= range.end; i += kChains) {
    for (size_t chain = 0; chain < kChains; ++chain) chains[chain] += term(i + chain);
  }
  double rest = 0;
  for (; i < range.end; ++i) rest += term(i);
  for (size_t half = kChains / 2; half > 0; half /= 2) {
    for (size_t chain = 0; chain < half; ++chain) chains[chain] += chains[chain + half];
  }
  return chains[0] + rest;
}

}  // namespace

void LinearBlock::evaluate(const LinearFunction& function, const Encoder& encoder,
                           Span<const RowId> rows, Entries& entries) {
  encoder.load(rows, tile.data(), entries);
  const size_t outputs = margins.outputs();
  const size_t width = encoder.shape.width;
  for (size_t output = 0; output < outputs; ++output) {
    const double* const coefficients = &function.coefficients[output * encoder.shape.terms];
    double* const margin = margins[output];
    dispatch([&, base = function.base[output]](auto) {
      for (size_t i = 0; i < rows.size(); ++i) {
        const double* row = &tile[i * width];
        margin[i] =
            base + chained_sum<8>({0, width}, [=](size_t j) { return coefficients[j] * row[j]; });
      }
    });
    const auto listed = [=, terms = entries.terms.data(), values = entries.values.data()](
                            size_t j) { return coefficients[terms[j]] * values[j]; };
    for (size_t i = 0; i < rows.size() && !entries.terms.empty(); ++i)
      margin[i] += chained_sum<2>(entries.of(i, output), listed);
    for (size_t i = 0; i < rows.size() && !function.offsets.empty(); ++i)
      margin[i] += function.offsets[rows[i] * outputs + output];
  }
}

void predict_linear(const LinearFunction& function, const Encoder& encoder, Link link,
                    const Workers& workers,
                    const std::function<void(Range, const Planes<double>&)>& take) {
  const size_t outputs = function.base.size();
  const Encoder::Shape& shape = encoder.shape;
  if (function.coefficients.size() != outputs * shape.terms)
    fail("there must be one coefficient for each output and term");
  if (!function.offsets.empty() && function.offsets.size() != shape.rows * outputs) {
    fail("offset needs ", outputs, " values for each of ", shape.rows, " rows, but has ",
         function.offsets.size(), " in all");
  }
  struct Scratch {
    LinearBlock block;
    std::vector<RowId> rows;
    Entries entries;
  };
  auto scratch = workers.each([&] { return Scratch{{encoder, outputs}, {}, {}}; });
  workers.for_blocks(shape.rows, encoder.height(), shape.values_per_row * outputs,
                     [&](Range range, size_t worker) {
                       auto& [block, rows, entries] = scratch[worker];
                       rows.resize(range.size());
                       std::iota(rows.begin(), rows.end(), static_cast<RowId>(range.begin));
                       block.evaluate(function, encoder, rows, entries);
                       respond(link, block.margins, {0, range.size()}, block.margins, 0);
                       take(range, block.margins);
                     });
}

Planes<double> linear_responses(const LinearFunction& function, const Encoder& encoder, Link link,
                                const Workers& workers) {
  Planes<double> responses(function.base.size(), encoder.shape.rows);
  predict_linear(function, encoder, link, workers, [&](Range rows, const Planes<double>& block) {
    for (size_t output = 0; output < block.outputs(); ++output)
      std::copy_n(block[output], rows.size(), responses[output] + rows.begin);
  });
  return responses;
}

}  // namespace gradwood
