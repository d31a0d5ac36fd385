#include "bagging/histogram_stack.h"

#include <algorithm>
#include <optional>

namespace gradwood {
namespace {

constexpr NodeId kNoNode = UINT32_MAX;
constexpr auto kNothingElse = [](const Draw&, uint32_t) {};

}  // namespace

HistogramStack::HistogramStack(const BinnedTable& table, const Bag& bag, size_t few_rows)
    : bag_(bag), layout_(table.layout()), few_rows_(few_rows), histogram_(table) {}

HistogramStack::Sheet& HistogramStack::make_sheet(size_t level, NodeId node, size_t entries) {
  if (sheets_.size() <= level) sheets_.resize(level + 1);
  Sheet& sheet = sheets_[level];
  sheet.node = node;
  sheet.starts.resize(layout_.features.size() + 1);
  if (sheet.ordinals.size() < entries) {
    sheet.ordinals = Buffer<uint32_t>(entries);
    sheet.sums = Buffer<PackedSums>(entries);
  }
  return sheet;
}

size_t HistogramStack::level_of(NodeId node) const {
  size_t level = 0;
  while (level < sheets_.size() && sheets_[level].node != node) ++level;
  return level;
}

const HistogramStack::Sheet* HistogramStack::sheet_of(NodeId node) const {
  if (bag_.draws(node).size() <= few_rows_) return nullptr;
  const size_t level = level_of(node);
  return level < sheets_.size() ? &sheets_[level] : nullptr;
}

Sums HistogramStack::total_of(NodeId node) const {
  PackedSums total;
  for (const Draw& draw : bag_.draws(node)) total = total + draw.sums;
  return total.unpacked(bag_.shift());
}

void HistogramStack::start(Span<const FeatureId> features) {
  for (Sheet& sheet : sheets_) sheet.node = kNoNode;
  std::vector<uint8_t> is_wanted(layout_.features.size());
  for (const FeatureId id : features)
    is_wanted[id] = bag_.can_split(id) && !bag_.binaries().has(id) ? 1 : 0;
  Sheet& root = make_sheet(0, 0, layout_.histogram_bins);
  const Sums total = total_of(0);
  size_t count = 0;
  for (FeatureId id = 0; id < is_wanted.size(); root.starts[++id] = count) {
    if (is_wanted[id] == 0) continue;
    for (const uint32_t ordinal : histogram_.add_up(bag_, id, 0, total, kNothingElse)) {
      root.ordinals[count] = ordinal;
      root.sums[count++] = histogram_.take(ordinal);
    }
  }
}

void HistogramStack::divide(NodeId parent, NodeId left) {
  const NodeId smaller = is_left_smaller(left) ? left : left + 1;
  const NodeId larger = 2 * left + 1 - smaller;
  if (bag_.draws(larger).size() <= few_rows_) return;
  const size_t level = level_of(parent);
  if (level == sheets_.size()) return;

  Sheet& part = make_sheet(level + 1, smaller, sheets_[level].starts.back());
  Sheet& rest = sheets_[level];
  rest.node = larger;
  uint32_t* const ordinals = rest.ordinals.data();
  PackedSums* const sums = rest.sums.data();
  uint32_t* const part_ordinals = part.ordinals.data();
  PackedSums* const part_sums = part.sums.data();
  std::optional<Sums> total;
  size_t in_part = 0;
  size_t in_rest = 0;
  size_t begin = 0;
  for (FeatureId id = 0; id < layout_.features.size(); ++id) {
    const size_t end = rest.starts[id + 1];
    if (end - begin > 1) {
      if (layout_.features[id].storage != Storage::kList) {
        histogram_.add_unnoted(bag_, id, smaller, kNothingElse);
      } else {
        if (!total) total = total_of(smaller);
        histogram_.add_up(bag_, id, smaller, *total, kNothingElse);
      }
      for (size_t i = begin; i < end; ++i) {
        const uint32_t ordinal = ordinals[i];
        const PackedSums own = histogram_.take(ordinal);
        const PackedSums others = sums[i] - own;
        part_ordinals[in_part] = ordinals[in_rest] = ordinal;
        part_sums[in_part] = own;
        sums[in_rest] = others;
        in_part += own.empty() ? 0U : 1U;
        in_rest += others.empty() ? 0U : 1U;
      }
    }
    begin = end;
    part.starts[id + 1] = in_part;
    rest.starts[id + 1] = in_rest;
  }
}

}  // namespace gradwood
