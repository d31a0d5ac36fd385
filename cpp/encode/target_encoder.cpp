#include "encode/target_encoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "model/category_pool.h"

namespace gradwood {
namespace {

constexpr size_t kCodes = 256;

void append_below(const EncodedColumn& column, size_t code, std::vector<uint32_t>& categories) {
  for (uint32_t category = 0; category + 1 < column.of_category.size(); ++category) {
    if (column.of_category[category] < code) categories.push_back(category);
  }
}

}  // namespace

TargetEncoder::TargetEncoder(std::vector<EncodedColumn> all, size_t features)
    : all_(std::move(all)), features_(features), at_(features), sources_(features) {
  std::iota(sources_.begin(), sources_.end(), 0);
  for (const EncodedColumn& each : all_) {
    at_.resize(std::max<size_t>(at_.size(), each.place + 1));
    sources_.resize(at_.size());
    at_[each.place] = &each;
    sources_[each.place] = each.source;
  }
}

std::unique_ptr<EncodedTable> TargetEncoder::encode(const Table& table,
                                                    Span<const uint8_t> folds) const {
  auto out = std::make_unique<EncodedTable>();
  out->codes.resize(at_.size());
  std::vector<std::vector<uint32_t>> categories(features_);
  for (const EncodedColumn& each : all_) {
    const size_t count = each.of_category.size();
    std::vector<uint32_t>& own = categories[each.source];
    if (own.empty()) own = read_categories(table, each.source, static_cast<uint32_t>(count - 1));
    std::vector<uint8_t>& codes = out->codes[each.place];
    codes.resize(own.size());
    const bool is_by_fold = !folds.empty() && !each.of_fold.empty();
    for (size_t row = 0; row < codes.size(); ++row)
      codes[row] =
          is_by_fold ? each.of_fold[folds[row] * count + own[row]] : each.of_category[own[row]];
  }
  if (table.is_sparse() && !all_.empty()) {
    encode_sparse(table, *out);
  } else {
    out->table = table;
    for (const EncodedColumn& each : all_)
      out->table->set_column(each.place, out->codes[each.place].data());
  }
  return out;
}

void TargetEncoder::encode_sparse(const Table& table, EncodedTable& out) const {
  for (FeatureId id = 0; id < at_.size(); ++id)
    out.absent.push_back(is_encoded(id) ? 0 : table.absent(id));
  out.row_starts = {0};
  std::vector<double> stored;
  std::vector<std::pair<int32_t, double>> entries;
  for (size_t row = 0; row < table.rows(); ++row) {
    const Span<const int32_t> features = table.stored(row, stored);
    entries.clear();
    for (size_t i = 0; i < features.size(); ++i) {
      if (!is_encoded(static_cast<FeatureId>(features[i])))
        entries.emplace_back(features[i], stored[i]);
    }
    for (const EncodedColumn& each : all_)
      entries.emplace_back(each.place, out.codes[each.place][row]);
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

void TargetEncoder::to_sets(Forest& forest, size_t first) const {
  if (all_.empty()) return;
  CategoryPool pool;
  for (Tree& tree : forest.trees) {
    for (Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      const EncodedColumn* column = tree.round < first ? nullptr : at_.at(node.feature);
      if (column == nullptr) {
        const Span<const uint32_t> own = tree.left_categories(node);
        if (!own.empty())
          pool.assign(node, {own.data(), own.size(), 0},
                      [&](auto& all) { all.insert(all.end(), own.begin(), own.end()); });
        if (own.empty()) node.first_category = 0;
        continue;
      }
      const auto code =
          static_cast<size_t>(std::clamp(std::ceil(node.threshold), 0.0, kCodes - 1.0));
      pool.assign(node, {column, code, 1}, [&](auto& all) { append_below(*column, code, all); });
      node.set_encoding(node.feature < features_ ? 0 : node.feature - features_ + 1, code);
      node.feature = column->source;
      node.missing_left = column->of_category.back() < code;
    }
  }
  for (Tree& tree : forest.trees) tree.categories = pool.codes();
}

bool TargetEncoder::to_thresholds(Forest& forest) const {
  std::set<std::pair<const uint32_t*, size_t>> checked;
  std::vector<uint32_t> expected;
  for (Tree& tree : forest.trees) {
    for (Node& node : tree.nodes) {
      if (node.is_leaf() || all_.empty()) continue;
      const bool has_encoding =
          std::any_of(all_.begin(), all_.end(),
                      [&](const EncodedColumn& each) { return each.source == node.feature; });
      if (!has_encoding) continue;
      if (node.encoded_column == Node::kNotEncoded) {
        if (is_encoded(node.feature)) return false;
        continue;
      }
      const size_t position =
          node.encoded_column == 0 ? node.feature : features_ + node.encoded_column - 1;
      const EncodedColumn* column = position < at_.size() ? at_[position] : nullptr;
      const size_t code = node.encoded_bin;
      if (column == nullptr || column->source != node.feature ||
          node.missing_left != (column->of_category.back() < code))
        return false;
      const Span<const uint32_t> own = tree.left_categories(node);
      if (checked.emplace(own.data(), position * kCodes + code).second) {
        expected.clear();
        append_below(*column, code, expected);
        if (!std::equal(own.begin(), own.end(), expected.begin(), expected.end())) return false;
      }
      node.feature = column->place;
      node.threshold = static_cast<double>(code) - 0.5;
      node.category_count = 0;
      node.encoded_column = Node::kNotEncoded;
    }
  }
  return true;
}

}  // namespace gradwood
