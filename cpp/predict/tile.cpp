#include "predict/tile.h"

#include <algorithm>
#include <array>

#include "core/buffer.h"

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
  } else if (table_->has_rows_of(Dtype::kF32)) {
    transpose<float>(rows);
  } else if (table_->has_rows_of(Dtype::kF64)) {
    transpose<double>(rows);
  } else {
    for (size_t i = 0; i < used_->ids.size(); ++i) {
      table_->read(used_->ids[i], rows, &values_[i * height_]);
    }
  }
  return values_.data();
}

// A few rows are read from end to end together, which fills whole cache lines of the tile.
template <class Value>
void Tile::transpose(Range rows) {
  std::array<const Value*, kCacheLine / sizeof(double)> starts{};
  for (size_t first = 0; first < rows.size(); first += starts.size()) {
    const size_t count = std::min(starts.size(), rows.size() - first);
    for (size_t i = 0; i < count; ++i)
      starts[i] = static_cast<const Value*>(table_->row_at(rows.begin + first + i));
    size_t cell = first;
    for (const FeatureId id : used_->ids) {
      for (size_t i = 0; i < count; ++i) values_[cell + i] = static_cast<double>(starts[i][id]);
      cell += height_;
    }
  }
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
