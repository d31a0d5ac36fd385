#include "linear/batch_gradient.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "core/bits.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kBlocksAtOnce = 64;
constexpr size_t kMostShares = 16;
constexpr size_t kEntriesPerTerm = 4;  // that a share needs, to pay for its own sums
constexpr size_t kFewestEntries = 8192;

// sums = tileᵀ · grads, four rows to a pass over the sums.
template <class RowAt>
void project(const RowAt& row_at, size_t width, Span<const double> grads, double* __restrict sums) {
  const auto term_of = [&](size_t i) {
    return
        [grad = grads[i], row = row_at(i)](size_t j) { return grad * static_cast<double>(row[j]); };
  };
  std::fill_n(sums, width, 0);
  size_t i = 0;
  for (; i + 4 <= grads.size(); i += 4) {
    const std::array terms{term_of(i), term_of(i + 1), term_of(i + 2), term_of(i + 3)};
    for (size_t j = 0; j < width; ++j)
      sums[j] += (terms[0](j) + terms[1](j)) + (terms[2](j) + terms[3](j));
  }
  for (; i < grads.size(); ++i) {
    const auto term = term_of(i);
    for (size_t j = 0; j < width; ++j) sums[j] += term(j);
  }
}

}  // namespace

BatchGradient::BatchGradient(const Encoder& encoder, const Targets& targets,
                             const Objective& objective, const Workers& workers)
    : encoder_(encoder),
      targets_(targets),
      objective_(objective),
      workers_(workers),
      blocks_(workers.each([&] { return LinearBlock(encoder, objective.outputs()); })),
      of_base_(objective.outputs()) {
  const size_t terms = objective.outputs() * encoder.shape.terms;
  if (terms > INT32_MAX) fail("a linear model cannot have ", terms, " coefficients");
  sums_.resize(terms);
  listings_.resize(terms);
  touched_.resize(terms + 1);
}

void BatchGradient::add_up(const LinearFunction& function, Span<const RowId> rows) {
  for (const TermId term : touched()) listings_[term] = 0;
  touched_count_ = 0;
  std::fill(of_base_.begin(), of_base_.end(), 0);

  const Encoder::Shape& shape = encoder_.shape;
  const size_t entries = shape.width > 0 ? 0 : rows.size() * shape.values_per_row;
  const size_t shares = entries / std::max(kEntriesPerTerm * shape.terms, kFewestEntries);
  if (shares < 2) return add_by_blocks(function, rows);
  add_by_shares(function, rows, std::min(size_t{1} << (bit_width(shares) - 1), kMostShares));
}

size_t BatchGradient::cost_per_row() const {
  return 20 + encoder_.shape.values_per_row * (1 + of_base_.size()) / 2;
}

void BatchGradient::add_by_shares(const LinearFunction& function, Span<const RowId> rows,
                                  size_t shares) {
  const size_t outputs = of_base_.size();
  const size_t height = encoder_.height();
  while (parts_.size() < shares) parts_.emplace_back(encoder_, outputs);
  workers_.for_each(shares, rows.size() * cost_per_row(), [&](size_t share, size_t worker) {
    Part& part = parts_[share];
    part.sums.assign(sums_.size() + outputs, 0);
    const Range range = piece(rows.size(), shares, share);
    for (size_t first = range.begin; first < range.end; first += height) {
      differentiate(function, rows.slice(first, std::min(height, range.end - first)),
                    blocks_[worker], part);
      for (size_t output = 0; output < outputs; ++output) {
        add_to_share(part, output, &part.sums[output * encoder_.shape.terms]);
        part.sums[sums_.size() + output] += part.of_tile[output][0];
      }
    }
  });
  for (const Part& part : Span<Part>(parts_.data(), shares)) {
    std::transform(sums_.begin(), sums_.end(), part.sums.begin(), sums_.begin(), std::plus<>());
    for (size_t output = 0; output < outputs; ++output)
      of_base_[output] += part.sums[sums_.size() + output];
  }
  size_t count = 0;
  for (TermId term = 0; term < sums_.size(); ++term) {
    touched_[count] = term;
    count += sums_[term] != 0 && listings_[term] == 0 ? 1U : 0U;
  }
  touched_count_ = count;
}

void BatchGradient::add_to_share(const Part& part, size_t output, double* __restrict sums) {
  const TermId* const terms = part.entries.terms.data();
  const double* const values = part.entries.values.data();
  for (size_t i = 0; i < part.rows; ++i) {
    const double grad = part.of_rows[output][i];
    const Range list = part.entries.of(i, output);
    for (size_t entry = list.begin; entry < list.end; ++entry)
      sums[terms[entry]] += grad * values[entry];
  }
}

void BatchGradient::add_by_blocks(const LinearFunction& function, Span<const RowId> rows) {
  const size_t outputs = of_base_.size();
  const size_t height = encoder_.height();
  const size_t cost = cost_per_row();
  for (size_t first = 0; first < rows.size(); first += kBlocksAtOnce * height) {
    const size_t count = std::min(kBlocksAtOnce * height, rows.size() - first);
    const size_t blocks = ceil_div(count, height);
    while (parts_.size() < blocks) parts_.emplace_back(encoder_, outputs);
    workers_.for_blocks(count, height, cost, [&](Range block, size_t worker) {
      differentiate(function, rows.slice(first + block.begin, block.size()), blocks_[worker],
                    parts_[block.begin / height]);
    });
    for (size_t output = 0; output < outputs; ++output) {
      for (size_t block = 0; block < blocks; ++block) add(parts_[block], output);
    }
  }
}

void BatchGradient::differentiate(const LinearFunction& function, Span<const RowId> rows,
                                  LinearBlock& block, Part& part) const {
  for (const RowId row : rows) prefetch_for_later(&targets_.labels[row]);
  block.evaluate(function, encoder_, rows, part.entries);
  part.rows = rows.size();
  part.labels.resize(rows.size() * targets_.columns);
  for (size_t column = 0; column < targets_.columns; ++column) {
    std::transform(rows.begin(), rows.end(), &part.labels[column * rows.size()],
                   [labels = targets_.labels_of(column)](RowId row) { return labels[row]; });
  }
  objective_.to_gradients({part.labels, {}, {}, {}, targets_.columns, {}}, block.margins);
  const size_t width = encoder_.shape.width;
  for (size_t output = 0; output < of_base_.size(); ++output) {
    const Span<double> grads(part.of_rows[output], rows.size());
    for (size_t i = 0; i < rows.size(); ++i)
      grads[i] = block.margins[output][i] * targets_.weight(rows[i]);
    block.tile.visit([&](auto row_at) {
      dispatch([&](auto) { project(row_at, width, grads, part.of_tile[output]); });
    });
    part.of_tile[output][width] = std::accumulate(grads.begin(), grads.end(), 0.0);
  }
}

void BatchGradient::add(const Part& part, size_t output) {
  const auto first = static_cast<TermId>(output * encoder_.shape.terms);
  const size_t width = encoder_.shape.width;
  double* const sums = sums_.data();
  const double* const of_tile = part.of_tile[output];
  for (size_t j = 0; j < width; ++j) sums[first + j] += of_tile[j];
  of_base_[output] += of_tile[width];
  if (part.entries.terms.empty()) return;

  const TermId* const terms = part.entries.terms.data();
  const double* const values = part.entries.values.data();
  uint8_t* const listings = listings_.data();
  TermId* const touched = touched_.data();
  size_t count = touched_count_;
  for (size_t i = 0; i < part.rows; ++i) {
    const double grad = part.of_rows[output][i];
    const Range list = part.entries.of(i, output);
    for (size_t entry = list.begin; entry < list.end; ++entry) {
      const TermId term = first + terms[entry];
      sums[term] += grad * values[entry];
      touched[count] = term;
      count += listings[term] == 0 ? 1U : 0U;
      listings[term] |= kListed;
    }
  }
  touched_count_ = count;
}

}  // namespace gradwood
