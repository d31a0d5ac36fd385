// Searches inside the bins of one sorted column, for a batch of nodes at once.
//
// One walk over a bin serves every node that needs it. It goes in stages, each a tight loop over a
// small buffer: find the entries of those nodes, fetch their gradients, write each node's running
// sums wherever its value changes, and try those cuts a vector at a time.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "binning/column_blocks.h"
#include "binning/layout.h"
#include "exact/scan_probe.h"
#include "grow/fixed_gradients.h"
#include "grow/split_finder.h"
#include "hist/best_cut.h"
#include "hist/histogram.h"

namespace gradwood {

// A cut of an ordered feature, before its threshold is known.
struct Candidate {
  double gain = 0;
  FeatureId feature = 0;
  bool missing_left = false;
  Sums below;  // of the values below the cut

  // Ties go as they do between bins.
  bool beats(const Candidate& other) const {
    return std::tuple(-gain, feature, missing_left, below.hess) <
           std::tuple(-other.gain, other.feature, other.missing_left, other.below.hess);
  }
};

// A node of the batch. Its rows are marked with its position in the batch, plus 1.
struct Seat {
  static constexpr size_t kMost = 255;

  const OpenLeaf* leaf;
  Histogram* histogram;
  CutSearch search;
};

struct Batch {
  const Layout& layout;
  const ColumnBlocks& blocks;
  const FixedGradients& gradients;
  const uint8_t* marks;
  std::vector<Seat> seats;
  std::optional<double> epsilon;  // of local proposals; none to try every cut
  ScanProbe& probe;
};

// One worker's scratch space.
class alignas(kCacheLine) BlockScanner {
 public:
  BlockScanner();

  // Improves best[seat] wherever one of these features has a better cut.
  void scan(const Batch& batch, Span<const FeatureId> features, Span<Candidate> best);

  // Moves its counts to the probe.
  void report(ScanProbe& probe) {
    probe.walked += std::exchange(walked_, 0);
    probe.evaluated += std::exchange(evaluated_, 0);
  }

 private:
  struct Hit {
    RowId row;
    uint32_t value_and_mark;  // a count of the values so far in this chunk, above the row's mark
  };
  struct Cursor {
    Sums sums;           // of the node's rows so far
    Sums last_cut;       // for local proposals
    uint32_t value = 0;  // of its last row
    uint32_t first = 0;  // of its cuts in cuts_
    uint32_t next = 0;
  };
  struct Pass;

  void request_bins(const Pass& pass, size_t seat);
  void scan_bin(const Pass& pass, size_t bin, Span<const uint8_t> marks);
  template <class Cells>
  size_t find_hits(const Batch& batch, Cells cells, Span<const SortedEntry> entries,
                   uint32_t& value);
  template <class Cells>
  void add_hits(Cells cells, int shift, size_t count, bool prefetches);
  void try_cuts(const Pass& pass, uint8_t mark);

  std::vector<uint64_t> requests_;  // a feature, above a bin, above a mark
  std::array<uint8_t, Seat::kMost + 1> is_wanted_{};
  std::array<Cursor, Seat::kMost + 1> cursors_;
  Buffer<Hit> hits_;
  Buffer<WideCell> fetched_;
  Histogram cuts_;
  Histogram proposed_;
  size_t walked_ = 0;
  size_t evaluated_ = 0;
};

}  // namespace gradwood
