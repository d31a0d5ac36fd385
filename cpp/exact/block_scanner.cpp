#include "exact/block_scanner.h"

#include <algorithm>

#include "binning/quantile_sketch.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kChunk = 2048;
constexpr size_t kMostCuts = kChunk + Seat::kMost * (kBinAlignment + 1);
constexpr uint32_t kMarkBits = 8;

// Whether a quantile, or the last value, lies in the ranks after `low` and up to `high`.
bool has_quantile(int64_t low, int64_t high, int64_t total, double epsilon) {
  return low < high && (high == total || RankMarks(total, epsilon).first_after(low) <= high);
}

}  // namespace

struct BlockScanner::Pass {
  const Batch& batch;
  FeatureId id;
  const FeatureLayout& feature;
  const SortedColumn& column;
  Span<Candidate> best;

  RunningSums bins(size_t seat) const {
    return batch.seats[seat].histogram->from(feature.first_bin);
  }
  Sums missing(size_t seat) const { return missing_of(feature, bins(seat)); }
  int64_t present(size_t seat) const { return bins(seat).hess[feature.value_bins - 1]; }
};

BlockScanner::BlockScanner()
    : hits_(kChunk + 1),
      fetched_(kChunk),
      cuts_(kMostCuts, {true, false}),
      proposed_(kMostCuts, {true, false}) {}

void BlockScanner::scan(const Batch& batch, Span<const FeatureId> features, Span<Candidate> best) {
  const auto pass_over = [&](FeatureId id) {
    return Pass{batch, id, batch.layout.features[id], batch.blocks[id], best};
  };
  // Node by node, which reads each histogram in order.
  requests_.clear();
  for (size_t seat = 0; seat < batch.seats.size(); ++seat) {
    for (const FeatureId id : features) {
      if (batch.seats[seat].leaf->may_test(id)) request_bins(pass_over(id), seat);
    }
  }
  std::sort(requests_.begin(), requests_.end());
  std::array<uint8_t, Seat::kMost> marks{};
  for (size_t next = 0; next < requests_.size();) {
    const uint64_t place = requests_[next] >> kMarkBits;
    size_t count = 0;
    for (; next < requests_.size() && requests_[next] >> kMarkBits == place; ++next) {
      marks[count++] = static_cast<uint8_t>(requests_[next]);
    }
    scan_bin(pass_over(static_cast<FeatureId>(place / kByteCodes)), place % kByteCodes,
             {marks.data(), count});
  }
}

void BlockScanner::request_bins(const Pass& pass, size_t seat) {
  const Batch& batch = pass.batch;
  const RunningSums bins = pass.bins(seat);
  const size_t count = pass.feature.padded_bins();
  const Sums missing = pass.missing(seat);
  const double gain = pass.best[seat].gain;
  std::array<int64_t, kByteCodes> may_win;
  std::fill_n(may_win.begin(), count, batch.probe.bounds ? 0 : 1);
  const int64_t* positive = batch.seats[seat].histogram->positive() + pass.feature.first_bin;
  const size_t found = dispatch([&](auto lanes) {
    const CutSearch& search = batch.seats[seat].search;
    const size_t right =
        search.mark_promising(lanes, bins, positive, count, {}, gain, may_win.data());
    return missing.empty()
               ? right
               : search.mark_promising(lanes, bins, positive, count, missing, gain, may_win.data());
  });
  for (uint32_t bin = 0; bin < pass.feature.value_bins && found > 0; ++bin) {
    if (may_win[bin] == 0) continue;
    const int64_t high = bins.hess[bin];
    const int64_t low = high - bins.only(bin).hess;
    const bool has_cuts =
        batch.epsilon ? has_quantile(low, high, pass.present(seat), *batch.epsilon)
                      : low < high && (pass.column.is_mixed[bin] != 0 || !batch.probe.bounds);
    const uint64_t place = uint64_t{pass.id} * kByteCodes + bin;
    if (has_cuts) requests_.push_back(place << kMarkBits | (seat + 1));
  }
}

void BlockScanner::scan_bin(const Pass& pass, size_t bin, Span<const uint8_t> marks) {
  const Batch& batch = pass.batch;
  for (const uint8_t mark : marks) {
    const Sums before = bin == 0 ? Sums{} : pass.bins(mark - 1U)[bin - 1];
    cursors_[mark] = {before, before};
    is_wanted_[mark] = 1;
  }
  const Span<const SortedEntry> entries = pass.column.in_bin(bin);
  uint32_t value = 0;
  for (size_t first = 0; first == 0 || first < entries.size(); first += kChunk) {
    // Values are counted afresh in each chunk; 1 is the one that the last chunk ended in.
    for (const uint8_t mark : marks) {
      cursors_[mark].value = first > 0 && cursors_[mark].value == value ? 1 : 0;
      cursors_[mark].next = 0;
    }
    value = 1;
    batch.gradients.with_cells([&](const auto cells) {
      const size_t size = std::min(kChunk, entries.size() - first);
      const size_t hits = find_hits(batch, cells, entries.slice(first, size), value);
      uint32_t place = 0;
      for (const uint8_t mark : marks) {
        Cursor& cursor = cursors_[mark];
        cursor.first = place;
        place += cursor.next + kBinAlignment + 1;
        cursor.next = cursor.first;
      }
      add_hits(cells, batch.gradients.shift(), hits, batch.probe.prefetches);
      evaluated_ += hits;
    });
    for (const uint8_t mark : marks) {
      if (first + kChunk >= entries.size())
        cuts_.from(0).set(cursors_[mark].next++, pass.bins(mark - 1U)[bin]);
      try_cuts(pass, mark);
    }
  }
  for (const uint8_t mark : marks) is_wanted_[mark] = 0;
  walked_ += entries.size();
}

// Also counts each node's hits in its cursor's `next`, and asks for their gradients.
template <class Cells>
size_t BlockScanner::find_hits(const Batch& batch, const Cells cells,
                               Span<const SortedEntry> entries, uint32_t& value) {
  const uint8_t* const row_marks = batch.marks;
  const RowId prefetches = batch.probe.prefetches ? ~RowId{0} : 0;
  Hit* const hits = hits_.data();
  size_t count = 0;
  uint32_t values = value;
  for (const SortedEntry entry : entries) {
    const RowId row = row_of(entry);
    const uint8_t mark = row_marks[row];
    const uint32_t is_hit = is_wanted_[mark];
    values += starts_value(entry);
    hits[count] = {row, values << kMarkBits | mark};
    count += is_hit;
    prefetch_for_later(cells.stored + (row & prefetches & (0 - is_hit)));
  }
  value = values;
  for (size_t i = 0; i < count; ++i) ++cursors_[static_cast<uint8_t>(hits[i].value_and_mark)].next;
  return count;
}

template <class Cells>
void BlockScanner::add_hits(const Cells cells, int shift, size_t count, bool prefetches) {
  using Cell = typename Cells::Cell;
  const Hit* const hits = hits_.data();
  const RunningSums cuts = cuts_.from(0);
  const auto add = [&](const Hit hit, const Cell cell) {
    Cursor& cursor = cursors_[static_cast<uint8_t>(hit.value_and_mark)];
    const uint32_t value = hit.value_and_mark >> kMarkBits;
    const Sums sums = cursor.sums;
    const uint32_t next = cursor.next;
    cursor.next = next + (value != cursor.value ? 1 : 0);
    cursor.value = value;
    cursor.sums = sums + unpack(cell, shift);
    cuts.set(next, sums);
  };
  if (!prefetches) {
    for (size_t i = 0; i < count; ++i) add(hits[i], cells[hits[i].row]);
    return;
  }
  // With nothing else in this loop, the processor has many of its loads under way at once.
  auto* const fetched = reinterpret_cast<Cell*>(fetched_.data());
  for (size_t i = 0; i < count; ++i) fetched[i] = cells[hits[i].row];
  for (size_t i = 0; i < count; ++i) add(hits[i], fetched[i]);
}

void BlockScanner::try_cuts(const Pass& pass, uint8_t mark) {
  const size_t seat = mark - 1U;
  Cursor& cursor = cursors_[mark];
  RunningSums cuts = cuts_.from(cursor.first);
  size_t count = cursor.next - cursor.first;
  if (pass.batch.epsilon) {  // keeps the cuts on both sides of each value that holds a quantile
    const RunningSums kept = proposed_.from(0);
    const int64_t total = pass.present(seat);
    const RankMarks marks(total, *pass.batch.epsilon);
    int64_t quantile = std::min(marks.first_after(cursor.last_cut.hess), total);
    size_t kept_count = 0;
    for (size_t i = 0; i < count; cursor.last_cut = cuts[i++]) {
      if (cuts.hess[i] < quantile) continue;
      if (kept_count == 0 || kept.hess[kept_count - 1] != cursor.last_cut.hess)
        kept.set(kept_count++, cursor.last_cut);
      kept.set(kept_count++, cuts[i]);
      quantile = std::min(marks.first_after(cuts.hess[i]), total);
    }
    cuts = kept;
    count = kept_count;
  }
  if (count == 0) return;

  if (!pass.batch.gradients.units().counted) cuts.rows = cuts.hess;
  const size_t padded = round_up(count, kBinAlignment);
  for (size_t i = count; i < padded; ++i) cuts.set(i, cuts[count - 1]);
  const CutSearch& search = pass.batch.seats[seat].search;
  const int direction = pass.batch.seats[seat].leaf->direction(pass.id);
  const Sums missing = pass.missing(seat);
  for (const bool missing_left : {false, true}) {
    if (missing_left && missing.empty()) break;
    const Cut cut = dispatch([&](auto lanes) {
      return search.best(lanes, cuts, padded, missing_left ? missing : Sums{}, direction);
    });
    if (!search.is_real(cut.gain())) continue;
    const Candidate found{cut.gain(), pass.id, missing_left, cuts[cut.position()]};
    if (found.beats(pass.best[seat])) pass.best[seat] = found;
  }
}

}  // namespace gradwood
