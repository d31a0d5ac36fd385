#include "additive/gathered_rows.h"

#include <algorithm>

#include "core/random.h"

namespace gradwood {
namespace {

struct Pick {
  size_t row;    // among this process's
  size_t place;  // among those gathered
};

// One row is drawn from each of `count` equal stretches of the whole table.
std::vector<Pick> own_picks(Span<const Range> own_rows, size_t total, size_t count) {
  const RandomKey key = RandomKey(0).with(Purpose::kGatheredRows);
  std::vector<size_t> drawn(count);
  for (size_t place = 0; place < count; ++place) {
    const Range stretch = piece(total, count, place);
    drawn[place] = stretch.begin + key.with(place).below(stretch.size());
  }
  std::vector<Pick> picks;
  size_t first = 0;
  for (const Range own : own_rows) {
    auto next = std::lower_bound(drawn.begin(), drawn.end(), own.begin);
    for (; next != drawn.end() && *next < own.end; ++next)
      picks.push_back({first + *next - own.begin, static_cast<size_t>(next - drawn.begin())});
    first += own.size();
  }
  return picks;
}

}  // namespace

GatheredRows::GatheredRows(const TrainingTable& table, const Targets& targets,
                           Span<const FeatureId> features, size_t most, const Workers& workers)
    : columns_(targets.columns) {
  const Communicator& peers = workers.peers();
  size_t total = table.rows();
  peers.sum<size_t>({&total, 1});
  rows_ = std::min(total, most);
  share_ = static_cast<double>(rows_) / static_cast<double>(total);
  const std::vector<Range> all{{0, total}};
  const std::vector<Pick> picks = own_picks(peers.is_alone() ? all : peers.own_rows, total, rows_);

  values_.resize(features.size() * rows_);
  size_t first = 0;
  auto next = picks.begin();
  table.visit_values([&](const Table& batch) {
    for (; next != picks.end() && next->row < first + batch.rows(); ++next) {
      for (size_t i = 0; i < features.size(); ++i)
        values_[i * rows_ + next->place] = batch.value(features[i], next->row - first);
    }
    first += batch.rows();
  });

  const size_t offsets = targets.offsets.size() / table.rows();
  labels_.resize(columns_ * rows_);
  weights_.resize(rows_);
  offsets_.resize(offsets * rows_);
  for (const auto [row, place] : picks) {
    for (size_t i = 0; i < columns_; ++i) labels_[i * rows_ + place] = targets.labels_of(i)[row];
    weights_[place] = targets.weight(row);
    std::copy_n(targets.offsets.data() + row * offsets, offsets, offsets_.data() + place * offsets);
  }
  // The other processes have zero bits in these places, so the sum of the words is a copy.
  for (std::vector<double>* each : {&values_, &labels_, &weights_, &offsets_}) {
    if (!each->empty()) peers.sum<double>(*each);
  }
}

}  // namespace gradwood
