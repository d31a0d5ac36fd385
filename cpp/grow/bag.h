// One tree's sample of rows, for a worker that grows the tree alone. A node is a range of the
// sample, and the rows that were left out follow along in a range of their own.
//
// A feature is read as places in an order: its bins, or its categories ranked once for the tree.
#pragma once

#include <cstdint>
#include <vector>

#include "core/random.h"
#include "data/binned_table.h"
#include "data/twins.h"
#include "grow/fixed_gradients.h"
#include "model/tree.h"
#include "objective/gradients.h"

namespace gradwood {

// Sums in two words: the hessian lies above some bits of row count.
struct PackedSums {
  int64_t grad = 0;
  int64_t hess_and_rows = 0;

  bool empty() const { return hess_and_rows == 0; }
  PackedSums operator+(const PackedSums& b) const {
    return {grad + b.grad, hess_and_rows + b.hess_and_rows};
  }
  PackedSums operator-(const PackedSums& b) const {
    return {grad - b.grad, hess_and_rows - b.hess_and_rows};
  }
  Sums unpacked(int shift) const {
    return {grad, hess_and_rows >> shift, low_bits(hess_and_rows, shift)};
  }
};

// A row, with its twins.
struct Draw {
  PackedSums sums;
  RowId row;
  uint32_t label;  // the class, if there are more than two
};

class Bag {
 public:
  // `labels` has each row's class if there are more than two, and is else empty.
  Bag(const BinnedTable& table, const Twins& twins, Span<const double> labels);

  // Begins a tree, and returns the sums of the sampled rows. The others' hessians must be 0.
  Sums fill(const GradientColumn& gradients, RandomKey key);

  const Units& units() const { return units_; }
  int shift() const { return shift_; }
  double weight_of(const Draw& draw) const {
    return static_cast<double>(draw.sums.hess_and_rows >> shift_);
  }

  Span<const Draw> draws(NodeId node) const {
    return {&draws_[nodes_[node].drawn.begin], nodes_[node].drawn.size()};
  }

  uint32_t place_of(FeatureId id, size_t bin) const {
    return places_[id][bin * table_.layout().features[id].place_value];
  }
  bool is_ranked(FeatureId id) const { return !levels_[id].empty(); }
  uint32_t level_at(FeatureId id, uint32_t place) const {
    return is_ranked(id) ? levels_[id][place] : place;
  }

  // Calls visit(draw, place) for a node's rows; for a listed feature, those with an entry.
  template <class Visit>
  void visit(FeatureId id, NodeId node, const Visit& visit) const {
    visit_range(id, nodes_[node].drawn, visit);
  }

  void divide(const Tree& tree, NodeId parent);

  // Sets each row's entry to its leaf's label.
  void label_rows(const Tree& tree, Span<const NodeId> leaf_labels, NodeId* labels) const;

 private:
  struct Ranges {
    Range drawn;
    Range left_out;
  };

  template <class Visit>
  void visit_range(FeatureId id, Range range, const Visit& visit) const;
  template <class Visit>
  void visit_listed(FeatureId id, Range range, const Visit& visit) const;
  template <class GoesLeft>
  size_t separate(FeatureId id, Range range, const GoesLeft& goes_left);
  void choose_units(const GradientColumn& gradients);
  void set_places(FeatureId id, Span<const uint32_t> of_bins);
  void rank(FeatureId id, RandomKey key);

  const BinnedTable& table_;
  const Twins& twins_;
  Span<const double> labels_;
  int shift_;
  Units units_;
  Buffer<Draw> draws_;
  Buffer<Draw> spare_;
  Buffer<uint8_t> sides_;
  std::vector<RowId> positions_;  // of each row in draws_, if any feature is listed
  std::vector<Ranges> nodes_;
  std::vector<std::vector<uint32_t>> places_;  // for each feature and stored code
  std::vector<std::vector<uint32_t>> levels_;  // for each ranked feature and place
  std::vector<uint8_t> is_listed_;             // for each place, and all zero between uses
};

template <class Visit>
void Bag::visit_range(FeatureId id, Range range, const Visit& visit) const {
  const FeatureLayout& feature = table_.layout().features[id];
  const Span<const Draw> draws(draws_.data() + range.begin, range.size());
  const auto visit_column = [&, places = places_[id].data()](const auto* column) {
    for (const Draw& draw : draws) visit(draw, places[column[draw.row]]);
  };
  if (feature.storage == Storage::kBytes) return visit_column(table_.byte_column(feature.column));
  if (feature.storage == Storage::kWords) return visit_column(table_.word_column(feature.column));
  visit_listed(id, range, visit);
}

// Through the feature's entries, or for few rows, by a search among each one's.
template <class Visit>
void Bag::visit_listed(FeatureId id, Range range, const Visit& visit) const {
  constexpr size_t kEntriesPerSearch = 16;
  const EntryLists& lists = table_.lists();
  const Range entries{lists.feature_starts[id], lists.feature_starts[id + 1]};
  if (entries.size() < kEntriesPerSearch * range.size()) {
    for (size_t entry = entries.begin; entry < entries.end; ++entry) {
      const size_t position = positions_[lists.rows[entry]];
      if (position - range.begin < range.size())
        visit(draws_[position], places_[id][lists.bins[entry]]);
    }
    return;
  }
  const FeatureLayout& feature = table_.layout().features[id];
  const size_t first_bin = feature.first_bin - table_.layout().groups.back().bins.begin;
  for (const Draw& draw : Span<const Draw>(draws_.data() + range.begin, range.size())) {
    const uint32_t* end = lists.group_bins.data() + lists.row_starts[draw.row + 1];
    const uint32_t* bin =
        std::lower_bound(lists.group_bins.data() + lists.row_starts[draw.row], end, first_bin);
    if (bin != end && *bin - first_bin < feature.bins()) visit(draw, places_[id][*bin - first_bin]);
  }
}

}  // namespace gradwood
