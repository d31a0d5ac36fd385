// One tree's sample of rows, for a worker that grows the tree alone. A node is a range of the
// sample, and the rows that were left out follow along in a range of their own. There are two
// copies of the sample: a node is divided from one into the other, filling its range from both
// ends.
//
// A feature is read as ordinals: its bins, or its categories as ranked once for the tree.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "bagging/binary_features.h"
#include "bagging/identical_rows.h"
#include "binning/binned_table.h"
#include "core/random.h"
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
  PackedSums only_if(bool is_kept) const {
    const int64_t mask = -static_cast<int64_t>(is_kept);
    return {grad & mask, hess_and_rows & mask};
  }
  Sums unpacked(int shift) const {
    return {grad, hess_and_rows >> shift, low_bits(hess_and_rows, shift)};
  }
};

// A row, with those that are identical to it.
struct Draw {
  PackedSums sums;
  RowId row;
  uint32_t label;  // its rank among the distinct labels
};

// The ordinals that a split sends left: a range, and one more.
struct LeftOrdinals {
  static constexpr uint32_t kListed = UINT32_MAX;  // as the count: those of the split's categories

  uint32_t first = 0;
  uint32_t count = 0;
  uint32_t also = UINT32_MAX;
};

class Bag {
 public:
  // What the smallest nodes need of a feature.
  struct Column {
    const uint8_t* codes = nullptr;
    const uint32_t* ordinals = nullptr;
    uint32_t code_bytes = 1;
    uint32_t code_mask = UINT8_MAX;
    uint32_t missing_ordinal = UINT32_MAX;
    bool can_split = false;

    bool is_listed() const { return codes == nullptr; }

    // Not for a listed feature. Bytes and words are read alike, which saves a branch.
    uint32_t ordinal(RowId row) const {
      uint32_t word = 0;
      std::memcpy(&word, codes + size_t{row} * code_bytes, sizeof word);
      return ordinals[word & code_mask];
    }
  };

  // `has_classes` means more than two. The identical rows must then be in the order of their
  // classes, and in every node a class's draws stay together. Without `follows_left_out`, rows that
  // were left out get the root's label.
  Bag(const BinnedTable& table, const IdenticalRows& identical, const BinaryFeatures& binaries,
      Span<const double> labels, bool has_classes, bool follows_left_out);

  // Begins a tree, and returns the sums of the sampled rows. The others' hessians must be 0.
  Sums fill(const GradientColumn& gradients, RandomKey key);

  const BinaryFeatures& binaries() const { return binaries_; }
  const Units& units() const { return units_; }
  int shift() const { return shift_; }
  double weight_of(const Draw& draw) const {
    return static_cast<double>(draw.sums.hess_and_rows >> shift_);
  }

  Span<const Draw> draws(NodeId node) const { return at(nodes_[node].copy, nodes_[node].drawn); }
  bool is_pure(NodeId node) const {
    const Span<const Draw> own = draws(node);
    return own[0].label == own[own.size() - 1].label &&
           std::all_of(own.begin() + 1, own.end(),
                       [&](const Draw& draw) { return draw.label == own[0].label; });
  }

  const FeatureLayout& layout_of(FeatureId id) const { return table_.layout().features[id]; }
  const Column& column(FeatureId id) const { return columns_[id]; }
  const FeatureCuts& cuts_of(FeatureId id) const { return table_.cuts()[id]; }

  // Where an ordered feature's missing values are, or else an ordinal that no row has.
  uint32_t missing_ordinal(FeatureId id) const { return columns_[id].missing_ordinal; }
  bool can_split(FeatureId id) const { return columns_[id].can_split; }
  uint32_t ordinal_of(FeatureId id, size_t bin) const {
    return ordinals_[id][bin * table_.layout().features[id].place_value];
  }
  uint32_t absent_ordinal(FeatureId id) const { return ordinal_of(id, layout_of(id).absent_bin); }
  bool is_ranked(FeatureId id) const { return !categories_[id].empty(); }
  uint32_t category_at(FeatureId id, uint32_t ordinal) const {
    return is_ranked(id) ? categories_[id][ordinal] : ordinal;
  }

  // Calls visit(draw, ordinal) for a node's rows; for a listed feature, those with an entry.
  template <class Visit>
  void visit(FeatureId id, NodeId node, const Visit& visit) const {
    if (layout_of(id).storage != Storage::kList) return visit_column(id, draws(node), visit);
    visit_listed(id, nodes_[node].copy, nodes_[node].drawn, visit);
  }

  void plan(NodeId node, const LeftOrdinals& left) { nodes_[node].left = left; }
  void divide(const Tree& tree, NodeId parent);

  // Sets each row's entry to its leaf's label, or without labels to the leaf itself.
  void label_rows(const Tree& tree, Span<const NodeId> leaf_labels, NodeId* labels);

 private:
  struct Ranges {
    Range drawn;
    Range left_out;
    LeftOrdinals left;
    uint32_t copy = 0;
  };

  Span<const Draw> at(size_t copy, Range range) const {
    return {copies_[copy].data() + range.begin, range.size()};
  }

  template <class Visit>
  void visit_column(FeatureId id, Span<const Draw> draws, const Visit& visit) const;
  template <class Visit>
  void visit_listed(FeatureId id, size_t copy, Range range, const Visit& visit) const;
  template <class ForDraws>
  size_t deal(size_t copy, Range range, const ForDraws& for_draws);
  template <class GoesLeft>
  size_t separate(FeatureId id, size_t copy, Range range, const GoesLeft& goes_left);
  Column column_of(FeatureId id) const;
  void rank_labels(Span<const double> labels);
  void choose_units(const GradientColumn& gradients);
  void set_ordinals(FeatureId id, Span<const uint32_t> of_bins);
  void rank(FeatureId id, RandomKey key);

  const BinnedTable& table_;
  const IdenticalRows& identical_;
  const BinaryFeatures& binaries_;
  const bool has_classes_;
  const bool follows_left_out_;
  std::vector<uint32_t> labels_;  // of each set of identical rows
  int shift_;
  Units units_;
  std::array<Buffer<Draw>, 2> copies_;
  Buffer<uint8_t> sides_;
  std::vector<RowId> positions_;  // of each row in the sample, if any feature is listed
  std::vector<Ranges> nodes_;
  std::vector<uint32_t>
      owners_;  // at each position, twice the leaf that begins there plus its copy
  std::vector<Column> columns_;
  std::vector<std::vector<uint32_t>> ordinals_;    // for each feature and stored code
  std::vector<std::vector<uint32_t>> categories_;  // for each ranked feature and ordinal
  std::vector<uint8_t> is_listed_;                 // for each ordinal, and all zero between uses
};

// A visit stores where the ordinal tells it to, and many machines start no load until the addresses
// of all earlier stores are known. So several ordinals are read before any is used.
template <class Visit>
void Bag::visit_column(FeatureId id, Span<const Draw> draws, const Visit& visit) const {
  const auto read = [&, ordinals = ordinals_[id].data()](const auto* column) {
    constexpr size_t kTogether = 8;
    const Draw* next = draws.begin();
    for (size_t groups = draws.size() / kTogether; groups-- > 0; next += kTogether) {
      std::array<uint32_t, kTogether> found;
      for (size_t i = 0; i < kTogether; ++i) found[i] = ordinals[column[next[i].row]];
      for (size_t i = 0; i < kTogether; ++i) visit(next[i], found[i]);
    }
    for (; next < draws.end(); ++next) visit(*next, ordinals[column[next->row]]);
  };
  const FeatureLayout& feature = layout_of(id);
  if (feature.storage == Storage::kBytes) return read(table_.byte_column(feature.column));
  read(table_.word_column(feature.column));
}

// Through the feature's entries, or for few rows, by a search among each one's.
template <class Visit>
void Bag::visit_listed(FeatureId id, size_t copy, Range range, const Visit& visit) const {
  constexpr size_t kEntriesPerSearch = 16;
  const EntryLists& lists = table_.lists();
  const Range entries{lists.feature_starts[id], lists.feature_starts[id + 1]};
  if (entries.size() < kEntriesPerSearch * range.size()) {
    for (size_t entry = entries.begin; entry < entries.end; ++entry) {
      const size_t position = positions_[lists.rows[entry]];
      if (position - range.begin < range.size())
        visit(copies_[copy][position], ordinals_[id][lists.bins[entry]]);
    }
    return;
  }
  const FeatureLayout& feature = table_.layout().features[id];
  const size_t first_bin = feature.first_bin - table_.layout().groups.back().bins.begin;
  for (const Draw& draw : at(copy, range)) {
    const uint32_t* end = lists.group_bins.data() + lists.row_starts[draw.row + 1];
    const uint32_t* bin =
        std::lower_bound(lists.group_bins.data() + lists.row_starts[draw.row], end, first_bin);
    if (bin != end && *bin - first_bin < feature.bins())
      visit(draw, ordinals_[id][*bin - first_bin]);
  }
}

}  // namespace gradwood
