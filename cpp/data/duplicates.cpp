#include "data/duplicates.h"

#include <algorithm>
#include <utility>

#include "core/bits.h"
#include "core/random.h"
#include "data/near_duplicates.h"
#include "data/row_hashes.h"

namespace gradwood {
namespace {

using Marks = std::vector<uint8_t>;

constexpr size_t kMostCopies = 50;   // on average; beyond that, the same cases recur
constexpr size_t kMostRepeats = 12;  // the same, of rows whose labels differ

// Limits of CopyFinder::disagreement().
constexpr double kHardlyAny = 0.02;
constexpr double kLittle = 1.0 / 3;

class CopyFinder {
 public:
  CopyFinder(const Table& table, Span<const uint32_t> categories, Span<const double> labels,
             const Workers& workers)
      : table_(table),
        categories_(categories),
        workers_(workers),
        frequencies_(table, workers),
        by_label_([&] {
          std::vector<uint64_t> keys(labels.size());
          std::transform(labels.begin(), labels.end(), keys.begin(), value_bits);
          return RowSets(keys);
        }()) {}

  std::vector<RowId> find() const {
    std::vector<RowId> exact = joined();
    if (exact.empty()) exact = improbable(sets_by({}), {});
    size_t sets = exact.empty() ? table_.rows() : 0;
    for (size_t row = 0; row < exact.size(); ++row) sets += exact[row] == row ? 1U : 0U;
    const auto loose = find_near_copies(table_, frequencies_, categories_, exact, workers_);
    const bool adds = loose && loose->count < sets && disagreement(*loose) < kLittle / 4 &&
                      loose->count * kMostCopies >= table_.rows();
    return adds ? loose->first_of : exact;
  }

 private:
  // In a wide table, a few of the features mostly tell all the rows apart already.
  RowSets sets_by(const Marks& features) const {
    constexpr size_t kFew = 8;
    Marks few(table_.features());
    size_t count = 0;
    for (FeatureId id = 0; id < few.size() && count < kFew && few.size() > 2 * kFew; ++id) {
      few[id] = frequencies_.is_unique(id) && (features.empty() || features[id] != 0) ? 1 : 0;
      count += few[id];
    }
    if (count == kFew) {
      if (RowSets sets(row_hashes(table_, few, workers_)); sets.count == table_.rows()) return sets;
    }
    return RowSets(row_hashes(table_, features, workers_));
  }

  // A join may add columns of its own, in which the copies differ. Only labels can confirm those.
  std::vector<RowId> joined() const {
    std::vector<RowId> leaks;
    for (const FeatureId anchor : anchors()) {
      Marks only(table_.features());
      only[anchor] = 1;
      const RowSets ties = sets_by(only);
      const double of_ties = disagreement(ties);
      if (of_ties > kLittle) continue;
      const Marks shared = shared_within(ties);
      if (const RowSets sets = sets_by(shared); disagreement(sets) <= kHardlyAny) {
        if (auto originals = improbable(sets, shared); !originals.empty()) return originals;
      }
      const bool has_other_columns = std::count(shared.begin(), shared.end(), 0) > 0;
      if (leaks.empty() && of_ties <= kHardlyAny && has_other_columns && is_id(anchor, ties))
        leaks = most_of(ties);
    }
    if (!leaks.empty()) return leaks;
    Marks tied(table_.features());
    for (FeatureId id = 0; id < tied.size(); ++id) tied[id] = frequencies_.is_unique(id) ? 0 : 1;
    if (std::count(tied.begin(), tied.end(), 0) == 0) return {};
    const RowSets sets = sets_by(tied);
    return disagreement(sets) < kLittle / 2 ? improbable(sets, tied) : std::vector<RowId>();
  }

  // The few features with the most different values, of those in which many rows share theirs.
  std::vector<FeatureId> anchors() const {
    constexpr size_t kAnchors = 3;
    constexpr size_t kFewestValues = 32;
    std::vector<FeatureId> ids;
    for (FeatureId id = 0; id < table_.features(); ++id) {
      if (frequencies_.different_values(id) >= kFewestValues && !frequencies_.is_unique(id))
        ids.push_back(id);
    }
    std::stable_sort(ids.begin(), ids.end(), [&](FeatureId a, FeatureId b) {
      return frequencies_.different_values(a) > frequencies_.different_values(b);
    });
    ids.resize(std::min(ids.size(), kAnchors));
    return ids;
  }

  // A category, or a whole number whose neighbours' classes are unrelated to its own.
  bool is_id(FeatureId id, const RowSets& ties) const {
    if (categories_[id] > 0) return true;
    if (!frequencies_.is_whole(id) || 4 * by_label_.count > ties.count) return false;
    std::vector<std::pair<int64_t, RowId>> labels;
    for (RowId row = 0; row < table_.rows(); ++row) {
      if (ties.sizes[row] > 0)
        labels.emplace_back(ordered_key(table_.value(id, row)), by_label_.first_of[row]);
    }
    std::sort(labels.begin(), labels.end());
    double changes = 0;
    double by_chance = 0;
    for (size_t i = 1; i < labels.size(); ++i) {
      changes += labels[i].second == labels[i - 1].second ? 0 : 1;
      by_chance += 1 - by_label_.sizes[labels[i].second] / static_cast<double>(table_.rows());
    }
    return 2 * changes > by_chance;
  }

  // An id that gives away the label, as of a customer with one outcome. New rows may have known ids
  // or new ones, so a model must learn both, and only some of the sets stay together.
  std::vector<RowId> most_of(const RowSets& ties) const {
    if (ties.count * kMostCopies < table_.rows()) return {};
    std::vector<RowId> originals = ties.first_of;
    for (RowId row = 0; row < originals.size(); ++row) {
      if (RandomKey(originals[row]).chance(0.25)) originals[row] = row;
    }
    return originals;
  }

  // How often a row's label is not that of the first of its set, over how often chance has it so.
  double disagreement(const RowSets& sets) const {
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
  Marks shared_within(const RowSets& sets) const {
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
  std::vector<RowId> improbable(const RowSets& sets, const Marks& features) const {
    const size_t rows = table_.rows();
    const bool are_exact = disagreement(sets) < kLittle;
    const size_t most_repeats = are_exact ? kMostCopies : kMostRepeats;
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
          is_named |=
              categories_[id] > 0 && share * static_cast<double>(rows) < 1.5 * sets.sizes[row];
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
  const Span<const uint32_t> categories_;
  const Workers& workers_;
  const Frequencies frequencies_;
  const RowSets by_label_;
};

}  // namespace

std::vector<RowId> find_originals(const Table& table, Span<const uint32_t> categories,
                                  Span<const double> labels, const Workers& workers) {
  return CopyFinder(table, categories, labels, workers).find();
}

}  // namespace gradwood
