#include "predict/tile.h"

#include <algorithm>

namespace gradwood {

UsedFeatures::UsedFeatures(const Forest& forest, size_t features) : positions(features, kUnused) {
  for (const Tree& tree : forest.trees) {
    for (const Node& node : tree.nodes) {
      if (!node.is_leaf()) positions[node.feature] = 0;
    }
  }
  for (FeatureId id = 0; id < features; ++id) {
    if (positions[id] == kUnused) continue;
    positions[id] = static_cast<uint32_t>(ids.size());
    ids.push_back(id);
  }
}

Tile::Tile(const Table& table, const UsedFeatures& used, size_t height)
    : table_(&table), used_(&used), height_(height), values_((used.ids.size() + 1) * height_) {
  std::fill_n(&values_[used.ids.size() * height_], height_, kMissing);
  for (size_t i = 0; table.is_sparse() && i < used.ids.size(); ++i) {
    std::fill_n(&values_[i * height_], height_, table.absent(used.ids[i]));
  }
}

const double* Tile::load(Range rows) {
  if (table_->is_sparse()) {
    scatter(rows);
  } else {
    for (size_t i = 0; i < used_->ids.size(); ++i) {
      table_->read(used_->ids[i], rows, &values_[i * height_]);
    }
  }
  return values_.data();
}

void Tile::scatter(Range rows) {
  for (const size_t cell : written_) values_[cell] = table_->absent(used_->ids[cell / height_]);
  written_.clear();
  for (size_t row = rows.begin; row < rows.end; ++row) {
    const Span<const int32_t> features = table_->stored(row, stored_);
    for (size_t i = 0; i < features.size(); ++i) {
      const uint32_t position = used_->positions[static_cast<size_t>(features[i])];
      if (position == UsedFeatures::kUnused) continue;
      written_.push_back(position * height_ + row - rows.begin);
      values_[written_.back()] = stored_[i];
    }
  }
}

}  // namespace gradwood
