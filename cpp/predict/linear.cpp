#include "predict/linear.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

// A sum of term(i), in chains that can be a vector's lanes but are the same for every vector.
template <size_t kChains>
class ChainedSum {
 public:
  // Takes the next kChains terms.
  template <class Term>
  void add(size_t first, const Term& term) {
    for (size_t chain = 0; chain < kChains; ++chain) chains_[chain] += term(first + chain);
  }

  template <class Term>
  double finish(Range last, const Term& term) {
    size_t i = last.begin;
    for (; i + kChains <= last.end; i += kChains) add(i, term);
    double rest = 0;
    for (; i < last.end; ++i) rest += term(i);
    for (size_t half = kChains / 2; half > 0; half /= 2) {
      for (size_t chain = 0; chain < half; ++chain) chains_[chain] += chains_[chain + half];
    }
    return chains_[0] + rest;
  }

 private:
  std::array<double, kChains> chains_{};
};

// Sets each row's margin. Long rows take turns, so that several streams are coming from memory at
// once.
template <class RowAt>
void multiply_rows(const RowAt& row_at, size_t rows, Span<const double> coefficients, double base,
                   double* margins) {
  constexpr size_t kStreams = 8;
  constexpr size_t kTurn = 32;
  const auto terms_of = [&](size_t i) {
    return [=, row = row_at(i)](size_t j) { return coefficients[j] * static_cast<double>(row[j]); };
  };
  const size_t width = coefficients.size();
  for (size_t i = 0; width < kTurn && i < rows; ++i)
    margins[i] = base + ChainedSum<8>().finish({0, width}, terms_of(i));
  for (size_t first = 0; width >= kTurn && first < rows; first += kStreams) {
    const size_t count = std::min(kStreams, rows - first);
    std::array<ChainedSum<8>, kStreams> sums;
    size_t done = 0;
    for (; done + kTurn <= width; done += kTurn) {
      for (size_t k = 0; k < count; ++k) {
        ChainedSum<8> sum = sums[k];
        for (size_t j = 0; j < kTurn; j += 8) sum.add(done + j, terms_of(first + k));
        sums[k] = sum;
      }
    }
    for (size_t k = 0; k < count; ++k)
      margins[first + k] = base + sums[k].finish({done, width}, terms_of(first + k));
  }
}

}  // namespace

void LinearBlock::multiply_tile(const LinearFunction& function, const Encoder::Shape& shape,
                                size_t rows) {
  for (size_t output = 0; output < margins.outputs(); ++output) {
    const auto coefficients = function.coefficients.slice(output * shape.terms, shape.width);
    tile.visit([&](auto row_at) {
      dispatch([&](auto) {
        multiply_rows(row_at, rows, coefficients, function.base[output], margins[output]);
      });
    });
  }
}

// Lent rows are not checked first: a missing value or an infinity makes a margin that is not
// finite, whatever the coefficients, and the block is then loaded after all.
void LinearBlock::evaluate(const LinearFunction& function, const Encoder& encoder,
                           Span<const RowId> rows, Entries& entries) {
  const bool is_lent = !had_entries_ && encoder.lend(rows, tile);
  if (is_lent) multiply_tile(function, encoder.shape, rows.size());
  const auto is_finite = [](double margin) { return std::isfinite(margin); };
  if (is_lent && std::all_of(margins[0], margins[0] + rows.size(), is_finite)) {
    entries.clear(rows.size());
  } else {
    encoder.load(rows, copy_.data(), entries);
    had_entries_ = !entries.terms.empty();
    tile.are_floats = false;
    for (size_t i = 0; i < rows.size(); ++i)
      tile.starts[i] = copy_.data() + i * encoder.shape.width;
    multiply_tile(function, encoder.shape, rows.size());
  }

  const size_t outputs = margins.outputs();
  for (size_t output = 0; output < outputs; ++output) {
    const double* const coefficients = &function.coefficients[output * encoder.shape.terms];
    double* const margin = margins[output];
    const auto listed = [=, terms = entries.terms.data(), values = entries.values.data()](
                            size_t j) { return coefficients[terms[j]] * values[j]; };
    for (size_t i = 0; i < rows.size() && !entries.terms.empty(); ++i)
      margin[i] += ChainedSum<2>().finish(entries.of(i, output), listed);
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
