#include "explain/interventional.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <utility>
#include <vector>

#include "core/error.h"
#include "explain/players.h"
#include "predict/tile.h"

namespace gradwood {
namespace {

using Stops = uint64_t;  // a bit for each player of a path, in the order in which they came

constexpr size_t kMostPlayers = 64;
constexpr size_t kFewPlayers = 10;  // whose sets a table can list
constexpr size_t kMostRows = 1024;  // at a time, of either table

size_t count_of(Stops stops) { return std::bitset<kMostPlayers>(stops).count(); }

// (a − 1)! b! / (a + b)!, or 0 if a is.
class Shares {
 public:
  Shares() {
    for (size_t a = 1; a <= kMostPlayers; ++a) {
      values_[a][0] = 1 / static_cast<double>(a);
      for (size_t b = 1; b <= kMostPlayers; ++b)
        values_[a][b] = values_[a][b - 1] * static_cast<double>(b) / static_cast<double>(a + b);
    }
  }
  double operator()(size_t a, size_t b) const { return values_[a][b]; }

 private:
  std::array<std::array<double, kMostPlayers + 1>, kMostPlayers + 1> values_{};
};

// Some rows of a tile, as the path so far has treated them.
struct Entry {
  Stops stops;
  size_t row;
};

struct Visit {
  NodeId node = 0;
  std::vector<uint32_t> players;
  std::vector<Entry> rows;
  std::vector<Entry> background;
};

struct Tiles {
  const double* rows;
  const double* background;
  size_t height;
  size_t background_height;
  double background_weight;  // of one row
};

// One worker's scratch space.
class Walker {
 public:
  Walker(const Forest& forest, const UsedFeatures& used, const Players& players)
      : forest_(&forest), used_(&used), players_(&players) {}

  // `totals` has, for each output and row, each player's credit and then the bias.
  void walk(const Tree& tree, const Tiles& tiles, size_t rows, size_t background, double* totals) {
    const auto all = [](std::vector<Entry>& entries, size_t count) {
      entries.resize(count);
      for (size_t row = 0; row < count; ++row) entries[row] = {0, row};
    };
    stack_.resize(std::max<size_t>(stack_.size(), 1));
    stack_[0].node = 0;
    stack_[0].players.clear();
    all(stack_[0].rows, rows);
    all(stack_[0].background, background);
    for (size_t size = 1; size > 0;) {
      if (stack_.size() == size) stack_.emplace_back();
      Visit& visit = stack_[size - 1];
      if (visit.players.size() > kFewPlayers) drop_unreachable(visit);
      if (visit.rows.empty()) {
        --size;
      } else if (tree.nodes[visit.node].is_leaf()) {
        credit(tree, visit, tiles, totals);
        --size;
      } else {
        divide(tree, tiles, visit, stack_[size++]);
      }
    }
  }

 private:
  // The visit becomes that of the right child.
  void divide(const Tree& tree, const Tiles& tiles, Visit& visit, Visit& left) const {
    const Node& split = tree.nodes[visit.node];
    const uint32_t player = players_->positions[split.feature];
    const auto place = static_cast<size_t>(
        std::find(visit.players.begin(), visit.players.end(), player) - visit.players.begin());
    if (place == kMostPlayers)
      fail("background needs trees that test at most ", kMostPlayers, " columns on one path");
    if (place == visit.players.size()) visit.players.push_back(player);
    const auto route = [&, bit = Stops{1} << place](const double* tile, size_t height,
                                                    std::vector<Entry>& rights,
                                                    std::vector<Entry>& lefts) {
      const double* values = tile + used_->positions[split.feature] * height;
      lefts.resize(rights.size());
      for (size_t i = 0; i < rights.size(); ++i) {
        const Entry entry = rights[i];
        const Stops of_right = tree.goes_left(split, values[entry.row]) ? bit : 0;
        lefts[i] = {entry.stops | (bit ^ of_right), entry.row};
        rights[i].stops = entry.stops | of_right;
      }
    };
    route(tiles.rows, tiles.height, visit.rows, left.rows);
    route(tiles.background, tiles.background_height, visit.background, left.background);
    left.players = visit.players;
    left.node = split.left;
    visit.node = split.right();
  }

  // Where a player stops both rows, no mixture of the two gets through.
  static void drop_unreachable(Visit& visit) {
    const auto is_shut_out = [&](const Entry& entry) {
      return std::all_of(visit.background.begin(), visit.background.end(),
                         [=](const Entry& other) { return (entry.stops & other.stops) != 0; });
    };
    visit.rows.erase(std::remove_if(visit.rows.begin(), visit.rows.end(), is_shut_out),
                     visit.rows.end());
  }

  void count_background(const Visit& visit, double weight) {
    sets_.clear();
    const bool is_listed = visit.players.size() <= kFewPlayers;
    if (is_listed) places_.assign(size_t{1} << visit.players.size(), kUnknown);
    for (const Entry& entry : visit.background) {
      if (is_listed && places_[entry.stops] != kUnknown) {
        sets_[places_[entry.stops]].second += weight;
        continue;
      }
      if (is_listed) places_[entry.stops] = sets_.size();
      sets_.emplace_back(entry.stops, weight);
    }
    std::fill(places_.begin(), places_.end(), kUnknown);
  }

  // Adds to `credits_` those of the path's players, for a leaf of value 1, and then the bias.
  void add_credits(Stops own, size_t players) {
    static const Shares kShares;
    credits_.resize(credits_.size() + players + 1);
    double* credits = &credits_[credits_.size() - players - 1];
    const size_t b = count_of(own);
    double loss = 0;
    for (const auto& [stops, weight] : sets_) {
      if ((stops & own) != 0) continue;
      const size_t a = count_of(stops);
      const double gain = weight * kShares(a, b);
      for (size_t i = 0; i < players; ++i)
        credits[i] += static_cast<double>(stops >> i & 1U) * gain;
      loss += weight * kShares(b, a);
      credits[players] += stops == 0 ? weight : 0;
    }
    for (size_t i = 0; i < players; ++i) credits[i] -= static_cast<double>(own >> i & 1U) * loss;
  }

  void credit(const Tree& tree, const Visit& visit, const Tiles& tiles, double* totals) {
    const size_t count = visit.players.size();
    const size_t width = players_->size() + 1;
    const Range outputs = forest_->outputs_of(tree);
    count_background(visit, tiles.background_weight);
    credits_.clear();
    for (const Entry& entry : visit.rows) {
      size_t unlisted = kUnknown;
      size_t& first = count <= kFewPlayers ? places_[entry.stops] : unlisted;
      if (first == kUnknown) {
        first = credits_.size();
        add_credits(entry.stops, count);
      }
      for (size_t output = outputs.begin; output < outputs.end; ++output) {
        const double value = forest_->value(tree, visit.node, output);
        double* own = totals + (output * tiles.height + entry.row) * width;
        for (size_t i = 0; i < count; ++i) own[visit.players[i]] += value * credits_[first + i];
        own[width - 1] += value * credits_[first + count];
      }
    }
  }

  static constexpr size_t kUnknown = SIZE_MAX;

  const Forest* forest_;
  const UsedFeatures* used_;
  const Players* players_;
  std::vector<Visit> stack_;
  std::vector<std::pair<Stops, double>> sets_;  // of the background, with their weights
  std::vector<size_t> places_;                  // of each set, in `sets_` and then in `credits_`
  std::vector<double> credits_;
};

}  // namespace

void interventional_values(const Model& model, const Table& table, const Table& background,
                           const Workers& workers, double* out) {
  if (background.rows() == 0) fail("background has no rows");
  const Forest& forest = model.forest;
  const UsedFeatures used(forest, model.schema.width());
  const Players players(used, model.schema);
  const size_t outputs = forest.outputs();
  const size_t width = model.schema.features.size() + 1;
  const size_t height = std::clamp<size_t>(ceil_div(table.rows(), workers.count()), 1, kMostRows);
  const size_t background_height = std::min(background.rows(), kMostRows);
  auto walkers = workers.each([&] { return Walker(forest, used, players); });
  workers.for_blocks(
      table.rows(), height, 500 * forest.trees.size(), [&](Range rows, size_t worker) {
        Tile own(table, used, height);
        Tile others(background, used, background_height);
        Tiles tiles{own.load(rows), nullptr, height, background_height,
                    1 / static_cast<double>(background.rows())};
        std::vector<double> totals(outputs * height * (players.size() + 1));
        for (size_t first = 0; first < background.rows(); first += background_height) {
          const Range part{first, std::min(first + background_height, background.rows())};
          tiles.background = others.load(part);
          for (const Tree& tree : forest.trees) {
            walkers[worker].walk(tree, tiles, rows.size(), part.size(), totals.data());
            workers.poll();
          }
        }
        for (size_t output = 0; output < outputs; ++output) {
          for (size_t i = 0; i < rows.size(); ++i) {
            const double* credits = &totals[(output * height + i) * (players.size() + 1)];
            double* result = out + ((rows.begin + i) * outputs + output) * width;
            for (size_t player = 0; player < players.size(); ++player)
              players.share(player, credits[player], result, 1);
            result[width - 1] += forest.base[output] + credits[players.size()];
          }
        }
      });
}

}  // namespace gradwood
