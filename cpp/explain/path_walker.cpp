#include "explain/path_walker.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

// A feature's factor at one point, and (o − z) over that factor.
struct Factor {
  Factor(double share, double t)
      : stopped(share * (1 - t)),
        passed(stopped + t),
        credit_stopped(-1 / (1 - t)),
        credit_passed((1 - share) / passed) {}

  double credit(double passes) const { return passes != 0 ? credit_passed : credit_stopped; }

  double stopped;
  double passed;
  double credit_stopped;
  double credit_passed;
};

}  // namespace

void PathWalker::walk(const Tree& tree, size_t output, const Quadrature& quadrature,
                      const double* tile, size_t rows, const Credit& credit) {
  quadrature_ = &quadrature;
  points_ = quadrature.points.size();
  rows_ = rows;
  const auto make_room = [&](size_t depth) {
    path_.resize(std::max(path_.size(), depth + 1));
    lanes_.resize(std::max(lanes_.size(), (2 * depth + 3) * points_));
  };
  make_room(0);
  path_[0] = {};
  path_[0].passes.fill(1);
  for (size_t point = 0; point < points_; ++point)
    products(0)[point].fill(quadrature.weights[point]);

  dispatch([&](auto) {
    for (size_t depth = 0; depth > 0 || path_[0].children_done < 2;) {
      const NodeId id = path_[depth].node;
      const bool is_leaf = tree.nodes[id].is_leaf();
      if (!is_leaf && path_[depth].children_done < 2) {
        make_room(++depth);
        enter(tree, depth, tile);
        continue;
      }
      if (output == kAllOutputs) {
        if (is_leaf) credit_leaf(forest_->value_row(tree, tree.nodes[id].value_row), depth, credit);
        places_[path_[depth].position] = path_[depth].earlier;
        --depth;
        continue;
      }
      for (size_t point = 0; is_leaf && point < points_; ++point) {
        const double value = forest_->value(tree, id, output);
        for (size_t i = 0, end = rows_; i < end; ++i)
          sums(depth)[point][i] = value * products(depth)[point][i];
      }
      leave(depth--, credit);
    }
  });
}

// Goes down to the next child, whose feature's new factor replaces its old one.
void PathWalker::enter(const Tree& tree, size_t depth, const double* tile) {
  Step& parent = path_[depth - 1];
  const Node& split = tree.nodes[parent.node];
  const bool is_left = parent.children_done++ == 0;
  Step& step = path_[depth];
  step.node = is_left ? split.left : split.right();
  step.children_done = 0;
  step.position = players_->positions[split.feature];
  step.earlier = std::exchange(places_[step.position], static_cast<uint32_t>(depth));
  const Step& earlier = path_[step.earlier];
  step.share = std::max(earlier.share * cover_share(tree, split, step.node), 1e-200);

  const size_t rows = rows_;
  const double* values = tile + used_->positions[split.feature] * kTileHeight;
  if (!is_left) {  // the left child's are still in place
    for (size_t i = 0; i < rows; ++i) step.passes[i] = earlier.passes[i] - step.passes[i];
  } else if (split.category_count > 0) {
    for (size_t i = 0; i < rows; ++i)
      step.passes[i] = tree.goes_left(split, values[i]) ? earlier.passes[i] : 0;
  } else {
    const double of_missing = split.missing_left ? 1 : 0;
    const double threshold = split.threshold;
    for (size_t i = 0; i < rows; ++i) {
      const double by_value = values[i] < threshold ? 1 : 0;
      step.passes[i] = earlier.passes[i] * (std::isnan(values[i]) ? of_missing : by_value);
    }
  }

  for (size_t point = 0; point < points_; ++point) {
    const Factor now(step.share, quadrature_->points[point]);
    const Factor before(earlier.share, quadrature_->points[point]);
    const double still_passing = now.passed / before.passed;
    const double newly_stopped = now.stopped / before.passed;
    const double still_stopped = step.share / earlier.share;
    const double* from = products(depth - 1)[point].data();
    double* __restrict to = products(depth)[point].data();
    for (size_t i = 0; i < rows; ++i) {
      const double stopped = earlier.passes[i] != 0 ? newly_stopped : still_stopped;
      to[i] = from[i] * (step.passes[i] != 0 ? still_passing : stopped);
    }
  }
}

// Credits the step's feature for the leaves below, less what its earlier step will give for them.
void PathWalker::leave(size_t depth, const Credit& credit) {
  const Step& step = path_[depth];
  const Step& earlier = path_[step.earlier];
  const bool is_first_child = path_[depth - 1].children_done == 1;
  const size_t rows = rows_;
  double* __restrict total = credit.features + step.position * kTileHeight;
  Lanes* const changes = lanes_.data();
  for (size_t point = 0; point < points_; ++point) {
    const Factor now(step.share, quadrature_->points[point]);
    const Factor before(earlier.share, quadrature_->points[point]);
    const double still_passing = now.credit_passed - before.credit_passed;
    const double newly_stopped = now.credit_stopped - before.credit_passed;
    const double* below = sums(depth)[point].data();
    const double* passes = step.passes.data();
    const double* passed = earlier.passes.data();
    double* __restrict above = sums(depth - 1)[point].data();
    double* __restrict change = changes[point].data();
    for (size_t i = 0; i < rows; ++i) {
      const double rate = passes[i] != 0 ? still_passing : newly_stopped;
      change[i] = below[i] * (rate * passed[i]);
      total[i] += change[i];
    }
    for (size_t i = 0; i < rows; ++i) above[i] = below[i] + (is_first_child ? 0 : above[i]);
  }
  if (credit.pairs != nullptr) credit_pairs(depth, changes, credit);
  places_[step.position] = step.earlier;
}

// Each feature of the path gets one share of the leaf, whatever the output, by its last step.
void PathWalker::credit_leaf(const double* values, size_t depth, const Credit& credit) {
  nonzeros_.clear();
  for (size_t output = 0; output < forest_->outputs(); ++output) {
    if (values[output] != 0) nonzeros_.push_back(output);
  }
  const Lanes* const all = products(depth);
  const auto integral = [&](const auto& rate_at) {
    Lanes sums{};
    for (size_t point = 0; point < points_; ++point) {
      const double rate = rate_at(quadrature_->points[point]);
      for (size_t i = 0; i < rows_; ++i) sums[i] += all[point][i] * rate;
    }
    return sums;
  };
  const Lanes of_stopped = integral([](double t) { return Factor(1, t).credit_stopped; });
  for (size_t above = 1; above <= depth; ++above) {
    const Step& step = path_[above];
    if (places_[step.position] != above) continue;
    Lanes shares = integral([&](double t) { return Factor(step.share, t).credit_passed; });
    for (size_t i = 0; i < rows_; ++i) shares[i] = step.passes[i] != 0 ? shares[i] : of_stopped[i];
    for (const size_t output : nonzeros_) {
      double* __restrict total =
          credit.features + (output * places_.size() + step.position) * kTileHeight;
      const double value = values[output];
      for (size_t i = 0; i < rows_; ++i) total[i] += value * shares[i];
    }
  }
}

// A pair's interaction has both features' (o − z) / f in the integral, and each gets half.
void PathWalker::credit_pairs(size_t depth, const Lanes* changes, const Credit& credit) const {
  const Sources own = players_->sources[path_[depth].position];
  // Only each feature's last step counts, so a long path is searched by its features.
  for (size_t next = 0; next < std::min(depth, places_.size()); ++next) {
    const size_t above = depth > places_.size() ? places_[next] : next;
    const Step& step = path_[above];
    if (above == 0 || above == depth || places_[step.position] != above) continue;
    Lanes halves{};
    for (size_t point = 0; point < points_; ++point) {
      const Factor factor(step.share, quadrature_->points[point]);
      for (size_t i = 0; i < rows_; ++i)
        halves[i] += changes[point][i] * factor.credit(step.passes[i]) / 2;
    }
    const auto add = [&](size_t a, size_t b, double share) {
      double* cell = credit.pairs + std::min(a, b) * credit.width + std::max(a, b);
      for (size_t i = 0; i < rows_ && a != b; ++i) cell[i * credit.stride] += share * halves[i];
    };
    const Sources other = players_->sources[step.position];
    if (own.first == own.second && other.first == other.second) {
      add(own.first, other.first, 1);
      continue;
    }
    for (const size_t a : {own.first, own.second}) {
      for (const size_t b : {other.first, other.second}) add(a, b, 0.25);
    }
    // Two columns interact by what their player gets alone, of which this is no part.
    add(own.first, own.second, -0.25);
    add(other.first, other.second, -0.25);
  }
}

}  // namespace gradwood
