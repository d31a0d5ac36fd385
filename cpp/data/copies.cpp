#include "data/copies.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/bits.h"
#include "core/random.h"
#include "data/row_hashes.h"
#include "data/sample.h"

namespace gradwood {
namespace {

using Marks = std::vector<uint8_t>;

// The sets of rows that have the same key.
struct Sets {
  explicit Sets(Span<const uint64_t> keys) : first_of(keys.size()), sizes(keys.size()) {
    constexpr RowId kFree = UINT32_MAX;
    const int bits = bit_width(keys.size()) + 1;
    std::vector<RowId> slots(size_t{1} << bits, kFree);
    for (RowId row = 0; row < keys.size(); ++row) {
      size_t slot = (keys[row] ^ keys[row] >> 32U) * 0x9E3779B97F4A7C15 >> (64 - bits);
      while (slots[slot] != kFree && keys[slots[slot]] != keys[row])
        slot = (slot + 1) & (slots.size() - 1);
      if (slots[slot] == kFree) slots[slot] = row;
      count += ++sizes[first_of[row] = slots[slot]] == 1 ? 1U : 0U;
    }
  }

  std::vector<RowId> first_of;  // each row's set
  std::vector<uint32_t> sizes;  // by first row
  size_t count = 0;
};

// The share of the rows that have each value of each feature.
class Frequencies {
 public:
  Frequencies(const Table& table, const Workers& workers)
      : table_(table), sample_(table, {}), values_(table.features()), gaps_(table.features()) {
    std::vector<Sample::Scratch> scratch(workers.count());
    workers.for_each(values_.size(), 10 * sample_.rows() * table.values_per_row(),
                     [&](size_t id, size_t worker) {
                       sample_.distinct_values(static_cast<FeatureId>(id), scratch[worker],
                                               values_[id]);
                       gaps_[id] = static_cast<int64_t>(sample_.rows()) * kUnitWeight;
                       for (const WeightedValue& each : values_[id]) gaps_[id] -= each.weight;
                     });
    for (FeatureId id = 0; id < values_.size(); ++id) {
      if (!table.is_sparse() || of(id, table.absent(id)) < 1) always_read_.push_back(id);
    }
  }

  // The features with the most different values, of those in which many rows share theirs.
  std::vector<FeatureId> finest_tied(size_t count) const {
    constexpr size_t kFewestValues = 32;
    std::vector<FeatureId> ids;
    for (FeatureId id = 0; id < values_.size(); ++id) {
      const size_t values = values_[id].size();
      if (values >= kFewestValues && 10 * values <= 9 * sample_.rows()) ids.push_back(id);
    }
    std::stable_sort(ids.begin(), ids.end(), [&](FeatureId a, FeatureId b) {
      return values_[a].size() > values_[b].size();
    });
    ids.resize(std::min(ids.size(), count));
    return ids;
  }

  // Calls visit(feature, share) in order, for at least each of the row's values with a share
  // below 1.
  template <class Visit>
  void visit_row(RowId row, const Visit& visit) const {
    const Span<const int32_t> stored =
        table_.is_sparse() ? table_.stored_features(row) : Span<const int32_t>();
    std::vector<FeatureId> ids;
    std::set_union(always_read_.begin(), always_read_.end(), stored.begin(), stored.end(),
                   std::back_inserter(ids), std::less<FeatureId>());
    for (const FeatureId id : ids) visit(id, of(id, table_.value(id, row)));
  }

 private:
  // The value of a large majority counts as certain. The zeros of one-hot columns all say the same.
  double of(FeatureId id, double value) const {
    const auto found = std::partition_point(values_[id].begin(), values_[id].end(),
                                            [=](const auto& each) { return each.value < value; });
    const bool is_known = found != values_[id].end() && found->value == value;
    const int64_t weight = std::isnan(value) ? gaps_[id] : (is_known ? found->weight : 0);
    const double share = static_cast<double>(std::max<int64_t>(weight / kUnitWeight, 1)) /
                         static_cast<double>(sample_.rows());
    return share > 0.6 ? 1 : share;
  }

  const Table& table_;
  const Sample sample_;
  std::vector<std::vector<WeightedValue>> values_;
  std::vector<int64_t> gaps_;
  std::vector<FeatureId> always_read_;
};

class CopyFinder {
 public:
  CopyFinder(const Table& table, Span<const uint32_t> levels, Span<const double> labels,
             const Workers& workers)
      : table_(table),
        levels_(levels),
        workers_(workers),
        frequencies_(table, workers),
        by_label_([&] {
          std::vector<uint64_t> keys(labels.size());
          std::transform(labels.begin(), labels.end(), keys.begin(), value_bits);
          return Sets(keys);
        }()) {}

  std::vector<RowId> find() const {
    constexpr size_t kAnchors = 3;
    constexpr double kNone = 0.02;
    std::vector<RowId> leaks;
    // A join may add columns of its own, in which the copies differ. Only labels can confirm those.
    for (const FeatureId anchor : frequencies_.finest_tied(kAnchors)) {
      Marks only(table_.features());
      only[anchor] = 1;
      const Sets ties(row_hashes(table_, only, workers_));
      if (disagreement(ties) > 0.25) continue;
      const Marks shared = shared_within(ties);
      const Sets sets(row_hashes(table_, shared, workers_));
      if (disagreement(sets) > kNone) continue;
      if (auto originals = improbable(sets, shared); !originals.empty()) return originals;
      if (levels_[anchor] > 0 && leaks.empty() && disagreement(ties) <= kNone)
        leaks = most_of(ties);
    }
    return leaks.empty() ? improbable(Sets(row_hashes(table_, {}, workers_)), {}) : leaks;
  }

 private:
  static constexpr size_t kMostCopies = 32;  // on average; beyond that, the same cases recur

  // An id that gives away the label, as of a customer with one outcome. New rows may have known ids
  // or new ones, so a model must learn both, and only some of the sets stay together.
  std::vector<RowId> most_of(const Sets& ties) const {
    if (ties.count * kMostCopies < table_.rows()) return {};
    std::vector<RowId> originals = ties.first_of;
    for (RowId row = 0; row < originals.size(); ++row) {
      if (RandomKey(originals[row]).chance(0.25)) originals[row] = row;
    }
    return originals;
  }

  // How often a row's label is not that of the first of its set, over how often chance has it so.
  double disagreement(const Sets& sets) const {
    size_t observed = 0;
    double expected = 0;
    const auto rows = static_cast<double>(table_.rows());
    for (RowId row = 0; row < table_.rows(); ++row) {
      if (sets.first_of[row] == row) continue;
      const RowId label = by_label_.first_of[sets.first_of[row]];
      observed += by_label_.first_of[row] == label ? 0U : 1U;
      expected += 1 - by_label_.sizes[label] / rows;
    }
    return (static_cast<double>(observed) + 1) / (expected + 1);
  }

  // The features in which the rows of a set nearly always agree.
  Marks shared_within(const Sets& sets) const {
    constexpr size_t kPairs = 200;
    std::vector<RowId> later;
    for (RowId row = 0; row < table_.rows(); ++row) {
      if (sets.first_of[row] != row) later.push_back(row);
    }
    const size_t pairs = std::min(later.size(), kPairs);
    Marks shared(table_.features());
    workers_.for_each(shared.size(), 20 * pairs * shared.size(), [&](size_t id, size_t) {
      const auto bits = [&](RowId row) {
        return value_bits(table_.value(static_cast<FeatureId>(id), row));
      };
      size_t equal = 0;
      for (size_t pair = 0; pair < pairs; ++pair) {
        const RowId row = later[pair * later.size() / pairs];
        equal += bits(row) == bits(sets.first_of[row]) ? 1U : 0U;
      }
      shared[id] = 4 * equal >= 3 * pairs ? 1 : 0;
    });
    return shared;
  }

  // Dissolves each set that chance explains. Rows with different labels are repeated observations,
  // which new rows may well repeat again, so those take far more evidence. It is never enough if a
  // category names the set.
  std::vector<RowId> improbable(const Sets& sets, const Marks& features) const {
    const size_t rows = table_.rows();
    const bool are_exact = disagreement(sets) < 1.0 / 3;
    const size_t most_repeats = are_exact ? kMostCopies : 12;
    if (sets.count == rows || sets.count * most_repeats < rows) return {};
    Marks is_copied(rows);
    workers_.for_blocks(rows, 1024, 10 * table_.values_per_row(), [&](Range block, size_t) {
      for (auto row = static_cast<RowId>(block.begin); row < block.end; ++row) {
        if (sets.sizes[row] < 2) continue;
        auto by_chance = static_cast<double>(rows);
        bool is_named = false;
        frequencies_.visit_row(row, [&](FeatureId id, double share) {
          if (!features.empty() && features[id] == 0) return;
          by_chance *= share;
          is_named |= levels_[id] > 0 && share * static_cast<double>(rows) < 1.5 * sets.sizes[row];
        });
        const double others = sets.sizes[row] - 1;
        is_copied[row] =
            (are_exact ? 2 * by_chance < others : 50 * by_chance < others && !is_named);
      }
    });
    if (std::count(is_copied.begin(), is_copied.end(), 1) == 0) return {};
    std::vector<RowId> originals = sets.first_of;
    for (RowId row = 0; row < rows; ++row) {
      if (is_copied[originals[row]] == 0) originals[row] = row;
    }
    return originals;
  }

  const Table& table_;
  const Span<const uint32_t> levels_;
  const Workers& workers_;
  const Frequencies frequencies_;
  const Sets by_label_;
};

}  // namespace

std::vector<RowId> find_originals(const Table& table, Span<const uint32_t> levels,
                                  Span<const double> labels, const Workers& workers) {
  return CopyFinder(table, levels, labels, workers).find();
}

}  // namespace gradwood
