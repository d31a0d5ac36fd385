#include "train/stand_ins.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "model/category_pool.h"

namespace gradwood {
namespace {

constexpr size_t kCodes = 256;

void append_below(const StandIn& stand_in, size_t code, std::vector<uint32_t>& levels) {
  for (uint32_t level = 0; level + 1 < stand_in.of_level.size(); ++level) {
    if (stand_in.of_level[level] < code) levels.push_back(level);
  }
}

}  // namespace

StandIns::StandIns(std::vector<StandIn> all, size_t features)
    : all_(std::move(all)), features_(features), at_(features), sources_(features) {
  std::iota(sources_.begin(), sources_.end(), 0);
  for (const StandIn& each : all_) {
    at_.resize(std::max<size_t>(at_.size(), each.place + 1));
    sources_.resize(at_.size());
    at_[each.place] = &each;
    sources_[each.place] = each.source;
  }
}

std::unique_ptr<RestatedTable> StandIns::restate(const Table& table,
                                                 Span<const uint8_t> folds) const {
  auto out = std::make_unique<RestatedTable>();
  out->codes.resize(at_.size());
  std::vector<std::vector<uint32_t>> levels(features_);
  for (const StandIn& each : all_) {
    const size_t count = each.of_level.size();
    std::vector<uint32_t>& own = levels[each.source];
    if (own.empty()) own = read_levels(table, each.source, static_cast<uint32_t>(count - 1));
    std::vector<uint8_t>& codes = out->codes[each.place];
    codes.resize(own.size());
    const bool is_by_fold = !folds.empty() && !each.of_fold.empty();
    for (size_t row = 0; row < codes.size(); ++row)
      codes[row] =
          is_by_fold ? each.of_fold[folds[row] * count + own[row]] : each.of_level[own[row]];
  }
  if (table.is_sparse() && !all_.empty()) {
    restate_sparse(table, *out);
  } else {
    out->table = table;
    for (const StandIn& each : all_)
      out->table->set_column(each.place, out->codes[each.place].data());
  }
  return out;
}

void StandIns::restate_sparse(const Table& table, RestatedTable& out) const {
  for (FeatureId id = 0; id < at_.size(); ++id)
    out.absent.push_back(stands_in(id) ? 0 : table.absent(id));
  out.row_starts = {0};
  std::vector<double> stored;
  std::vector<std::pair<int32_t, double>> entries;
  for (size_t row = 0; row < table.rows(); ++row) {
    const Span<const int32_t> features = table.stored(row, stored);
    entries.clear();
    for (size_t i = 0; i < features.size(); ++i) {
      if (!stands_in(static_cast<FeatureId>(features[i])))
        entries.emplace_back(features[i], stored[i]);
    }
    for (const StandIn& each : all_) entries.emplace_back(each.place, out.codes[each.place][row]);
    std::sort(entries.begin(), entries.end());
    for (const auto& [feature, value] : entries) {
      out.features.push_back(feature);
      out.values.push_back(value);
    }
    out.row_starts.push_back(static_cast<int64_t>(out.values.size()));
  }
  const Column values{reinterpret_cast<const std::byte*>(out.values.data()), sizeof(double)};
  out.table.emplace(SparseRows{out.row_starts, out.features, values, out.absent});
}

void StandIns::to_sets(Forest& forest, size_t first) const {
  if (all_.empty()) return;
  CategoryPool pool;
  for (Tree& tree : forest.trees) {
    for (Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      const StandIn* stand_in = tree.round < first ? nullptr : at_.at(node.feature);
      if (stand_in == nullptr) {
        const Span<const uint32_t> own = tree.left_categories(node);
        if (!own.empty())
          pool.assign(node, {own.data(), own.size(), 0},
                      [&](auto& all) { all.insert(all.end(), own.begin(), own.end()); });
        if (own.empty()) node.first_category = 0;
        continue;
      }
      const auto code =
          static_cast<size_t>(std::clamp(std::ceil(node.threshold), 0.0, kCodes - 1.0));
      pool.assign(node, {stand_in, code, 1},
                  [&](auto& all) { append_below(*stand_in, code, all); });
      node.threshold = -1 - static_cast<double>(node.feature * kCodes + code);
      node.feature = stand_in->source;
      node.missing_left = stand_in->of_level.back() < code;
    }
  }
  for (Tree& tree : forest.trees) tree.categories = pool.codes();
}

bool StandIns::to_thresholds(Forest& forest) const {
  std::set<std::pair<const uint32_t*, size_t>> checked;
  std::vector<uint32_t> expected;
  for (Tree& tree : forest.trees) {
    for (Node& node : tree.nodes) {
      if (node.is_leaf() || all_.empty()) continue;
      const bool has_stand_in = std::any_of(all_.begin(), all_.end(), [&](const StandIn& each) {
        return each.source == node.feature;
      });
      if (!has_stand_in || (std::isinf(node.threshold) && !stands_in(node.feature))) continue;
      if (!(node.threshold <= -1 && node.threshold >= -static_cast<double>(at_.size() * kCodes)))
        return false;
      const auto origin = static_cast<size_t>(-1 - node.threshold);
      const StandIn* stand_in = at_[origin / kCodes];
      const size_t code = origin % kCodes;
      if (stand_in == nullptr || stand_in->source != node.feature ||
          node.missing_left != (stand_in->of_level.back() < code))
        return false;
      const Span<const uint32_t> own = tree.left_categories(node);
      if (checked.emplace(own.data(), origin).second) {
        expected.clear();
        append_below(*stand_in, code, expected);
        if (!std::equal(own.begin(), own.end(), expected.begin(), expected.end())) return false;
      }
      node.feature = stand_in->place;
      node.threshold = static_cast<double>(code) - 0.5;
      node.category_count = 0;
    }
  }
  return true;
}

}  // namespace gradwood
