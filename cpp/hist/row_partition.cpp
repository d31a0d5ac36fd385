#include "hist/row_partition.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <string_view>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kMostShardRows = size_t{1} << 17U;

// Enough to balance the workers and to keep a shard in cache, but each adds to every node's cost.
size_t shard_count(size_t rows, size_t workers) {
  constexpr size_t kFewestRows = 4096;
  return std::max(ceil_div(rows, kMostShardRows), std::min(rows / kFewestRows, 4 * workers - 3));
}

// One slot's codes, in the bytes by rows.
struct SlotOfRows {
  SlotOfRows(const BinnedTable& table, size_t slot) {
    const std::vector<Group>& groups = table.layout().groups;
    size_t group = 0;
    while (groups[group].slots.end <= slot) ++group;
    first = table.byte_rows(group) + (slot - groups[group].slots.begin);
    width = row_width(groups[group].slots.size());
  }
  uint8_t operator[](size_t row) const { return first[row * width]; }

  const uint8_t* first;
  size_t width;
};

// Moves the rows that go left to the front, keeping both sides' order, and counts them.
// settle(rows, sides) decides for those that the route cannot.
template <class Codes, class Settle>
size_t separate_by(const Codes column, const uint8_t* route, const Settle& settle, Span<RowId> rows,
                   RowId* spare) {
  constexpr size_t kBlockRows = 1024;
  std::array<uint8_t, kBlockRows> sides;
  size_t lefts = 0;
  for (size_t first = 0; first < rows.size(); first += kBlockRows) {
    const size_t count = std::min(kBlockRows, rows.size() - first);
    const RowId* block = &rows[first];
    // Plain loads are faster than the gather instructions.
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) sides[i] = route[column[block[i]]];
    settle(block, Span<uint8_t>(sides.data(), count));
    lefts += dispatch([&](auto widest) {
      RowId* const left = &rows[lefts];
      RowId* const right = spare + (first - lefts);
      size_t i = 0;
      size_t moved = 0;
      const auto advance = [&, count, block](auto lanes) {
        for (; i + lanes.kRows <= count; i += lanes.kRows) {
          moved += lanes.separate(block + i, &sides[i], left + moved, right + (i - moved));
        }
      };
      advance(widest);
      advance(Portable{});
      return moved;
    });
  }
  std::copy_n(spare, rows.size() - lefts, rows.data() + lefts);
  return lefts;
}

}  // namespace

RowPartition::RowPartition(const Table* values, const BinnedTable& table, const Workers& workers,
                           const RowPartition* like)
    : values_(values),
      table_(table),
      workers_(workers),
      shards_(shard_count(table.rows(), workers.count())),
      rows_(table.rows()) {
  for (size_t index = 0; index < shards_.size(); ++index) {
    shards_[index].ids = piece(table.rows(), shards_.size(), index);
  }
  if (!table.lists().feature_starts.empty()) listed_ = Buffer<uint8_t>(table.rows(), 0);
  const auto spare = [&] { return Buffer<RowId>(std::min(table.rows(), kMostShardRows)); };
  spares_ = like != nullptr ? like->spares_
                            : std::make_shared<std::vector<Buffer<RowId>>>(workers.each(spare));
}

void RowPartition::reset(Span<const uint8_t> marks, uint8_t wanted) {
  workers_.for_each(shards_.size(), table_.rows() / 4, [&](size_t index, size_t) {
    Shard& shard = shards_[index];
    const Positions all{static_cast<RowId>(shard.ids.begin), static_cast<RowId>(shard.ids.end)};
    RowId* rows = rows_.data();
    RowId end = all.end;
    if (marks.empty()) {
      std::iota(rows + all.begin, rows + all.end, all.begin);
    } else {
      end = all.begin;
      for (RowId row = all.begin; row < all.end; ++row) {
        rows[end] = row;
        end += marks[row] == wanted ? 1U : 0U;
      }
    }
    shard.nodes.assign(1, {all.begin, end});
  });
  sizes_.assign(1, count_rows(0));
}

size_t RowPartition::separate(const Node& node, const Route& route, const Shard& shard,
                              Span<RowId> rows, RowId* spare) {
  const FeatureId id = node.feature;
  const auto side_of = [&](double value) { return value < node.threshold ? kLeft : kRight; };
  const auto settle = [&](const RowId* block, Span<uint8_t> sides) {
    if (!route.needs_values) return;
    const std::string_view text(reinterpret_cast<const char*>(sides.data()), sides.size());
    for (size_t i = text.find(kByValue); i < sides.size(); i = text.find(kByValue, i + 1)) {
      sides[i] = side_of(values_->value(id, block[i]));
    }
  };
  const FeatureLayout& feature = table_.layout().features[id];
  if (feature.storage == Storage::kBytes && !table_.has_byte_columns()) {
    return separate_by(SlotOfRows(table_, feature.column), route.sides.data(), settle, rows, spare);
  }
  if (feature.storage == Storage::kBytes) {
    return separate_by(table_.byte_column(feature.column), route.sides.data(), settle, rows, spare);
  }
  if (feature.storage == Storage::kWords) {
    return separate_by(table_.word_column(feature.column), route.sides.data(), settle, rows, spare);
  }

  // Spreads the entries into a column, as positions in `sides`.
  const uint8_t absent = route.sides[feature.absent_bin];
  const std::array<uint8_t, 4> sides{absent == kByValue ? side_of(values_->absent(id)) : absent,
                                     kRight, kByValue, kLeft};
  uint8_t* const column = listed_.data();
  table_.visit_listed(id, shard.ids, [&](RowId row, size_t bin) {
    column[row] = static_cast<uint8_t>(1 + std::min<int>(route.sides[bin], 2));
  });
  const size_t count = separate_by(column, sides.data(), settle, rows, spare);
  table_.visit_listed(id, shard.ids, [&](RowId row, size_t) { column[row] = 0; });
  return count;
}

void RowPartition::divide(const Tree& tree, Span<const NodeId> parents) {
  routes_.resize(std::max(routes_.size(), parents.size()));
  size_t cost = 0;
  for (size_t i = 0; i < parents.size(); ++i) {
    const NodeId parent = parents[i];
    find_route(table_, tree, tree.nodes[parent], routes_[i]);
    cost +=
        50 * shards_.size() + 2 * (parent < sizes_.size() ? size(parent) : table_.rows() / parent);
  }
  workers_.for_each(shards_.size(), cost, [&](size_t index, size_t worker) {
    Shard& shard = shards_[index];
    shard.nodes.resize(tree.nodes.size());
    for (size_t i = 0; i < parents.size(); ++i) {
      const Node& node = tree.nodes[parents[i]];
      const auto [begin, end] = shard.nodes[parents[i]];
      const Span<RowId> rows(rows_.data() + begin, end - begin);
      const auto middle = static_cast<RowId>(
          begin + separate(node, routes_[i], shard, rows, (*spares_)[worker].data()));

      shard.nodes[node.left] = {begin, middle};
      shard.nodes[node.right()] = {middle, end};
    }
  });
  sizes_.resize(tree.nodes.size());
  for (const NodeId parent : parents) {
    const Node& node = tree.nodes[parent];
    sizes_[node.left] = count_rows(node.left);
    sizes_[node.right()] = sizes_[parent] - sizes_[node.left];
  }
}

void RowPartition::label_rows(const Tree& tree, Span<const NodeId> leaf_labels,
                              NodeId* labels) const {
  workers_.for_each(shards_.size(), table_.rows(), [&](size_t index, size_t) {
    const RowId* rows = rows_.data();
    for (NodeId id = 0; id < tree.nodes.size(); ++id) {
      if (!tree.nodes[id].is_leaf()) continue;
      const auto [begin, end] = shards_[index].nodes[id];
      const NodeId label = leaf_labels.empty() ? id : leaf_labels[id];
      for (size_t i = begin; i < end; ++i) labels[rows[i]] = label;
    }
  });
}

void RowPartition::mark_rows(Span<const NodeId> nodes, bool clears, uint8_t* marks) const {
  size_t total = 0;
  for (const NodeId node : nodes) total += size(node);
  workers_.for_each(shards_.size(), total, [&, rows = rows_.data()](size_t index, size_t) {
    const Shard& shard = shards_[index];
    if (clears && total * kCacheLine > table_.rows()) {
      std::fill_n(marks + shard.ids.begin, shard.ids.size(), 0);
      return;
    }
    for (size_t position = 0; position < nodes.size(); ++position) {
      const auto [begin, end] = shard.nodes[nodes[position]];
      const auto mark = static_cast<uint8_t>(clears ? 0 : position + 1);
      for (size_t i = begin; i < end; ++i) marks[rows[i]] = mark;
    }
  });
}

size_t RowPartition::count_rows(NodeId node) const {
  size_t total = 0;
  for (const Shard& shard : shards_) total += shard.nodes[node].end - shard.nodes[node].begin;
  return total;
}

void RowPartition::copy(NodeId node, Range positions, RowId* out) const {
  size_t before = 0;
  for (const Shard& shard : shards_) {
    const auto [begin, end] = shard.nodes[node];
    const size_t after = before + (end - begin);
    const size_t from = std::clamp(positions.begin, before, after);
    const size_t to = std::clamp(positions.end, before, after);
    out = std::copy_n(rows_.data() + begin + (from - before), to - from, out);
    before = after;
  }
}

}  // namespace gradwood
