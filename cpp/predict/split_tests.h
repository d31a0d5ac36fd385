// The distinct tests of a forest's splits, each answered once for a block of rows: which go left?
//
// A feature's thresholds divide its values into bins. Each row joins its bin's set, and the running
// union of those sets answers every threshold. A set of categories is a union of such bins too, or
// for less work, of a smaller set and a few bins.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "binning/bin_search.h"
#include "data/table.h"
#include "model/distinct_tests.h"
#include "predict/row_set.h"

namespace gradwood {

class SplitTests {
 public:
  static constexpr uint32_t kNoRows = 0;  // the first answer

  // The rows that go left are those of two answers together.
  struct Answers {
    uint32_t by_value;
    uint32_t by_missing;
  };

  // The tests' trees must outlive this.
  SplitTests(const DistinctTests& tests, size_t features);
  SplitTests(const SplitTests&) = delete;

  size_t answer_count() const { return answer_count_; }

  // Of the test with that number, if the missing values go left.
  Answers of_test(size_t number) const { return of_tests_[number]; }

  // Writes every answer, for at most RowSet::kRows rows.
  void answer(const Table& table, Range rows, RowSet* answers) const;

 private:
  static constexpr uint32_t kNoProbe = UINT32_MAX;

  using Codes = Span<const uint32_t>;
  struct Smaller {
    bool operator()(Codes a, Codes b) const;
  };

  // One feature's thresholds, or its listed categories. Its answers are a set for each bin, and
  // then for the missing values.
  struct Probe {
    FeatureId feature = 0;
    bool is_listing = false;
    FeatureCuts points;
    std::map<Codes, uint32_t, Smaller> sets;  // with their answers
    uint32_t first = 0;

    uint32_t missing_bin() const { return points.value_bins(); }
  };

  // An answer that is the union of earlier ones.
  struct Union {
    uint32_t answer;
    Range parts;  // in parts_
  };

  void plan_unions(Probe& probe);
  template <class Lanes>
  void find_bins(Lanes lanes, size_t probe, const double* values, size_t count,
                 uint32_t* bins) const;
  void fill_dense(const Table& table, Range rows, size_t probe, RowSet* own) const;
  void fill_sparse(const Table& table, Range rows, RowSet* answers) const;

  std::vector<Probe> probes_;
  std::vector<BinSearch> searches_;
  std::vector<std::array<uint32_t, 2>> probes_of_;  // each feature: for thresholds, and for lists
  std::vector<uint8_t> is_tested_;
  std::vector<Answers> of_tests_;
  std::vector<Union> unions_;
  std::vector<uint32_t> parts_;
  uint32_t answer_count_ = 1;
};

}  // namespace gradwood
