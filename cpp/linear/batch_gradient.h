// The gradient of a linear function's loss over a batch of rows, at the cost of the batch's values.
//
// Workers take the batch's blocks, and their results are added up in order, so the bits do not
// depend on the threads. Where a batch has many entries for each term, each worker's share of it is
// first added up apart.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "objective/objective.h"
#include "predict/linear.h"

namespace gradwood {

// Terms of all the outputs are numbered together, output by output.
class BatchGradient {
 public:
  // The arguments must outlive this.
  BatchGradient(const Encoder& encoder, const Targets& targets, const Objective& objective,
                const Workers& workers);

  // Keeps a term out of touched(), for a caller that takes it at every step anyway.
  void never_list(size_t term) { listings_[term] = kNever; }

  // Sums the rows' weighted gradients. The last batch's must all have been taken.
  void add_up(const LinearFunction& function, Span<const RowId> rows);

  // The terms with an entry in the batch.
  Span<const TermId> touched() const { return {touched_.data(), touched_count_}; }

  double of_base(size_t output) const { return of_base_[output]; }
  double take(size_t term) { return std::exchange(sums_[term], 0); }

 private:
  static constexpr uint8_t kListed = 1;
  static constexpr uint8_t kNever = 2;

  struct alignas(kCacheLine) Part {
    Part(const Encoder& encoder, size_t outputs)
        : of_rows(outputs, encoder.height()), of_tile(outputs, encoder.shape.width + 1) {}

    size_t rows = 0;
    Entries entries;
    Planes<double> of_rows;  // each margin's gradient
    Planes<double> of_tile;  // each dense term's, and then the base's
    std::vector<double> labels;
    std::vector<double> sums;  // of every term, over a share of a crowded batch
  };

  void add_by_blocks(const LinearFunction& function, Span<const RowId> rows);
  void add_by_shares(const LinearFunction& function, Span<const RowId> rows, size_t shares);
  size_t cost_per_row() const;

  void differentiate(const LinearFunction& function, Span<const RowId> rows, LinearBlock& block,
                     Part& part) const;
  void add(const Part& part, size_t output);
  static void add_to_share(const Part& part, size_t output, double* sums);

  const Encoder& encoder_;
  const Targets& targets_;
  const Objective& objective_;
  const Workers& workers_;
  std::vector<LinearBlock> blocks_;  // for each worker
  std::vector<Part> parts_;
  std::vector<double> sums_;
  std::vector<double> of_base_;
  std::vector<uint8_t> listings_;
  std::vector<TermId> touched_;
  size_t touched_count_ = 0;
};

}  // namespace gradwood
