#include "binning/layout.h"

#include <algorithm>
#include <utility>

#include "binning/bin_search.h"
#include "core/error.h"
#include "simd/portable.h"

namespace gradwood {
namespace {

// A listed entry takes nine bytes and a dearer addition; a slot takes two bytes for every row.
constexpr size_t kRowsPerListedEntry = 6;

FeatureLayout describe(const Table& table, size_t rows, FeatureId id, const FeatureCuts& cuts,
                       const ColumnStats& column_stats) {
  FeatureLayout feature;
  feature.value_bins = cuts.value_bins();
  feature.has_missing = column_stats.missing > 0;
  if (feature.bins() > kByteCodes) feature.storage = Storage::kWords;
  if (!table.is_sparse()) return feature;

  const double absent = table.absent(id);
  BinSearch(cuts, feature.bins() - 1).find(Portable{}, &absent, 1, &feature.absent_bin);
  const bool rare = column_stats.stored * kRowsPerListedEntry < rows;
  if (rare && feature.storage == Storage::kBytes) feature.storage = Storage::kList;
  return feature;
}

std::vector<FeatureId> stored_as(const Layout& layout, Storage storage) {
  std::vector<FeatureId> ids;
  for (FeatureId id = 0; id < layout.features.size(); ++id) {
    if (layout.features[id].storage == storage) ids.push_back(id);
  }
  return ids;
}

// Opens each slot with the largest feature left, and fills it up with the smallest.
void fill_slots(Layout& layout) {
  std::vector<FeatureId> ids = stored_as(layout, Storage::kBytes);
  const auto bins = [&](FeatureId id) { return layout.features[id].bins(); };
  std::stable_sort(ids.begin(), ids.end(),
                   [&](FeatureId a, FeatureId b) { return bins(a) > bins(b); });
  for (size_t large = 0, small = ids.size(); large < small;) {
    Slot slot;
    const auto add = [&](FeatureId id) {
      layout.features[id].column = static_cast<uint32_t>(layout.slots.size());
      layout.features[id].place_value = slot.codes;
      slot.features.push_back(id);
      slot.codes *= bins(id);
    };
    add(ids[large++]);
    while (large < small && slot.codes * bins(ids[small - 1]) <= kByteCodes) add(ids[--small]);
    layout.slots.push_back(std::move(slot));
  }
}

Group& add_group(Layout& layout, Storage storage, const std::vector<FeatureId>& ids) {
  Group& group = layout.groups.emplace_back();
  group.storage = storage;
  group.bins.begin = layout.histogram_bins;
  for (const FeatureId id : ids) {
    FeatureLayout& feature = layout.features[id];
    feature.first_bin = static_cast<uint32_t>(layout.histogram_bins);
    layout.histogram_bins += feature.padded_bins();
    if (feature.can_split()) group.features.push_back(id);
  }
  group.bins.end = layout.histogram_bins;
  return group;
}

void group_slots(Layout& layout) {
  const size_t groups = ceil_div(layout.slots.size(), kMaxGroupSlots);
  for (size_t index = 0; index < groups; ++index) {
    const Range slots = piece(layout.slots.size(), groups, index);
    std::vector<FeatureId> ids;
    for (size_t slot = slots.begin; slot < slots.end; ++slot) {
      ids.insert(ids.end(), layout.slots[slot].features.begin(), layout.slots[slot].features.end());
    }
    Group& group = add_group(layout, Storage::kBytes, ids);
    group.slots = slots;
    group.additions_per_row = slots.size();
  }
}

}  // namespace

Layout plan_layout(const Table& table, size_t rows, const Cuts& cuts,
                   Span<const ColumnStats> stats) {
  Layout layout;
  layout.features.reserve(cuts.size());
  for (FeatureId id = 0; id < cuts.size(); ++id) {
    layout.features.push_back(describe(table, rows, id, cuts[id], stats[id]));
  }
  fill_slots(layout);
  group_slots(layout);
  for (const FeatureId id : stored_as(layout, Storage::kWords)) {
    layout.features[id].column = static_cast<uint32_t>(layout.word_columns++);
    add_group(layout, Storage::kWords, {id});
  }
  const std::vector<FeatureId> listed = stored_as(layout, Storage::kList);
  if (!listed.empty()) {
    size_t entries = 0;
    for (const FeatureId id : listed) entries += stats[id].stored;
    add_group(layout, Storage::kList, listed).additions_per_row = 1 + entries / rows;
  }
  if (layout.histogram_bins > INT32_MAX) {
    fail("the features need ", layout.histogram_bins, " bins in all, but at most ", INT32_MAX,
         " are allowed; lower max_bin or drop columns");
  }
  return layout;
}

}  // namespace gradwood
