// Takes one tile of rows along every path of a tree, as shap.h describes.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "core/buffer.h"
#include "explain/players.h"
#include "explain/quadrature.h"
#include "model/model.h"
#include "predict/tile.h"

namespace gradwood {

constexpr size_t kTileHeight = 64;

// Where an output's credit goes. The next output's totals follow its own.
struct Credit {
  double* features;  // for each player, a value for each row of the tile
  double* pairs;     // null, or the first row's matrix
  size_t width;      // of a matrix
  size_t stride;     // from one row's matrix to the next
};

// One worker's scratch space.
class PathWalker {
 public:
  PathWalker(const Forest& forest, const UsedFeatures& used, const Players& players)
      : forest_(&forest), used_(&used), players_(&players), places_(players.size()) {}

  // A tree of vector leaves can credit all its outputs in one walk, though without their pairs.
  static constexpr size_t kAllOutputs = SIZE_MAX;

  void walk(const Tree& tree, size_t output, const Quadrature& quadrature, const double* tile,
            size_t rows, const Credit& credit);

 private:
  struct alignas(kCacheLine) Lanes : std::array<double, kTileHeight> {};

  // A node of the current path, with what the path so far says of the feature that led to it.
  struct Step {
    NodeId node = 0;
    uint32_t children_done = 0;
    uint32_t position = 0;  // of that feature's player
    uint32_t earlier = 0;   // the depth of its step before this one; 0, the root, if none
    double share = 1;       // z
    Lanes passes{};         // o
  };

  void enter(const Tree& tree, size_t depth, const double* tile);
  void leave(size_t depth, const Credit& credit);
  void credit_leaf(const double* values, size_t depth, const Credit& credit);
  void credit_pairs(size_t depth, const Lanes* changes, const Credit& credit) const;

  // Each is a Lanes for every point of the quadrature.
  Lanes* products(size_t depth) { return &lanes_[(2 * depth + 1) * points_]; }
  Lanes* sums(size_t depth) { return &lanes_[(2 * depth + 2) * points_]; }

  const Forest* forest_;
  const UsedFeatures* used_;
  const Players* players_;
  const Quadrature* quadrature_ = nullptr;
  size_t points_ = 0;
  size_t rows_ = 0;
  std::vector<Step> path_;
  std::vector<uint32_t> places_;  // the depth of each player's last step
  std::vector<Lanes> lanes_;
  std::vector<size_t> nonzeros_;  // the outputs to which a leaf adds
};

// The share of a split's cover that goes to one child. It is never quite 0, since paths divide by
// it.
inline double cover_share(const Tree& tree, const Node& parent, NodeId child) {
  const double total = tree.nodes[parent.left].cover + tree.nodes[parent.right()].cover;
  return total > 0 ? std::max(tree.nodes[child].cover / total, 1e-30) : 0.5;
}

}  // namespace gradwood
