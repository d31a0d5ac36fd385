#include "predict/split_tests.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

void unite_in_turn(RowSet* sets, size_t count) {
  RowSet running{};
  for (size_t i = 0; i < count; ++i) sets[i] = running = running | sets[i];
}

// Each code that any of the sets has, once.
template <class Sets>
std::vector<double> listed_in(const Sets& sets) {
  std::vector<uint32_t> all;
  std::vector<uint32_t> more;
  for (const auto& [codes, answer] : sets) {
    more.clear();
    std::set_union(all.begin(), all.end(), codes.begin(), codes.end(), std::back_inserter(more));
    all.swap(more);
  }
  return {all.begin(), all.end()};
}

}  // namespace

bool SplitTests::Smaller::operator()(Codes a, Codes b) const {
  if (a.size() != b.size()) return a.size() < b.size();
  return a.data() != b.data() &&
         std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end());
}

SplitTests::SplitTests(const DistinctTests& tests, size_t features)
    : probes_of_(features, {kNoProbe, kNoProbe}), is_tested_(features) {
  for (const DistinctTests::Test& test : tests.all()) {
    const bool is_listing = !test.codes.empty();
    uint32_t& index = probes_of_[test.feature][is_listing];
    if (index == kNoProbe) {
      index = static_cast<uint32_t>(probes_.size());
      probes_.push_back({test.feature, is_listing, {}, {}});
    }
    is_tested_[test.feature] = 1;
    Probe& probe = probes_[index];
    is_listing ? void(probe.sets.try_emplace(test.codes))
               : probe.points.cuts.push_back(test.threshold);
  }
  for (Probe& probe : probes_) {
    std::vector<double>& points = probe.points.cuts;
    if (probe.is_listing) points = listed_in(probe.sets);
    std::sort(points.begin(), points.end());
    points = {points.begin(), std::unique(points.begin(), points.end())};
    searches_.emplace_back(probe.points, probe.missing_bin());
    probe.first = answer_count_;
    answer_count_ += probe.missing_bin() + 1;
    plan_unions(probe);
  }
  for (const DistinctTests::Test& test : tests.all()) {
    const Probe& probe = probes_[probes_of_[test.feature][!test.codes.empty()]];
    of_tests_.push_back({probe.is_listing ? probe.sets.at(test.codes)
                                          : probe.first + probe.points.bin_of(test.threshold) - 1,
                         probe.first + probe.missing_bin()});
  }
}

// Large sets mostly come in chains, each within the next, and then need only their additions.
void SplitTests::plan_unions(Probe& probe) {
  constexpr size_t kLarge = 32;
  constexpr size_t kMostChains = 64;
  std::vector<std::pair<Codes, uint32_t>> ends;
  std::vector<uint32_t> additions;
  for (auto& [codes, answer] : probe.sets) {
    answer = answer_count_++;
    std::pair<Codes, uint32_t> unchained{{}, kNoRows};
    auto* base = &unchained;
    for (auto& end : ends) {
      if (end.first.size() > base->first.size() &&
          std::includes(codes.begin(), codes.end(), end.first.begin(), end.first.end()))
        base = &end;
    }
    additions.clear();
    std::set_difference(codes.begin(), codes.end(), base->first.begin(), base->first.end(),
                        std::back_inserter(additions));
    unions_.push_back({answer, {parts_.size(), parts_.size() + 1 + additions.size()}});
    parts_.push_back(base->second);
    for (const uint32_t code : additions) parts_.push_back(probe.first + probe.points.bin_of(code));
    *base = {codes, answer};
    if (base == &unchained && codes.size() > kLarge && ends.size() < kMostChains)
      ends.push_back(unchained);
  }
}

// A category that no split lists goes to bin 0.
template <class Lanes>
void SplitTests::find_bins(Lanes lanes, size_t probe, const double* values, size_t count,
                           uint32_t* bins) const {
  searches_[probe].find(lanes, values, count, bins);
  const std::vector<double>& points = probes_[probe].points.cuts;
  for (size_t i = 0; i < count && probes_[probe].is_listing; ++i) {
    const double nearest = points[std::min<size_t>(bins[i] - 1, points.size() - 1)];
    bins[i] = nearest < values[i] ? 0 : bins[i];
  }
}

void SplitTests::fill_dense(const Table& table, Range rows, size_t probe, RowSet* own) const {
  std::array<double, RowSet::kRows> values;
  std::array<uint32_t, RowSet::kRows> bins;
  const size_t count = rows.size();
  table.read(probes_[probe].feature, rows, values.data());
  dispatch([&](auto lanes) {
    std::fill_n(own, probes_[probe].missing_bin() + 1, RowSet{});
    find_bins(lanes, probe, values.data(), count, bins.data());
    for (size_t first = 0; first < count; first += RowSet::kBytes) {
      for (size_t i = 0; i < std::min(RowSet::kBytes, count - first); ++i)
        own[bins[first + i]].add(first + i);
    }
  });
}

// The entries that some probe wants are first picked out, with no branch to mispredict. All their
// bins are found before any is added to, since a load may wait until earlier stores have addresses.
void SplitTests::fill_sparse(const Table& table, Range rows, RowSet* answers) const {
  dispatch([&, is_tested = is_tested_.data()](auto lanes) {
    const auto set_of = [&](size_t probe, double value) -> RowSet& {
      uint32_t bin = 0;
      find_bins(lanes, probe, &value, 1, &bin);
      return answers[probes_[probe].first + bin];
    };
    struct Wanted {
      FeatureId feature;
      uint32_t row;
      double value;
    };
    std::vector<Wanted> wanted;
    std::vector<std::pair<RowSet*, uint32_t>> additions;
    size_t count = 0;
    std::vector<double> values;
    std::fill_n(answers, answer_count_, RowSet{});
    for (uint32_t row = 0; row < rows.size(); ++row) {
      const Span<const int32_t> features = table.stored(rows.begin + row, values);
      wanted.resize(std::max(wanted.size(), count + features.size()));
      for (size_t i = 0; i < features.size(); ++i) {
        wanted[count] = {static_cast<FeatureId>(features[i]), row, values[i]};
        count += is_tested[features[i]];
      }
      if (count < 512 && row + 1 < rows.size()) continue;
      additions.clear();
      for (const Wanted& each : Span<Wanted>(wanted.data(), std::exchange(count, 0))) {
        for (const uint32_t probe : probes_of_[each.feature]) {
          if (probe != kNoProbe) additions.emplace_back(&set_of(probe, each.value), each.row);
        }
      }
      for (const auto& [set, member] : additions) set->add(member);
    }
    for (size_t probe = 0; probe < probes_.size(); ++probe) {
      RowSet stored{};
      for (size_t bin = 0; bin <= probes_[probe].missing_bin(); ++bin)
        stored = stored | answers[probes_[probe].first + bin];
      RowSet& absent = set_of(probe, table.absent(probes_[probe].feature));
      absent = absent | ~stored;
    }
  });
}

void SplitTests::answer(const Table& table, Range rows, RowSet* answers) const {
  answers[kNoRows] = {};
  if (table.is_sparse()) fill_sparse(table, rows, answers);
  for (size_t index = 0; index < probes_.size(); ++index) {
    const Probe& probe = probes_[index];
    if (!table.is_sparse()) fill_dense(table, rows, index, answers + probe.first);
    if (!probe.is_listing)
      dispatch([&](auto) { unite_in_turn(answers + probe.first, probe.points.cuts.size()); });
  }
  dispatch([&](auto) {
    for (const Union& each : unions_) {
      RowSet all{};
      for (size_t part = each.parts.begin; part < each.parts.end; ++part)
        all = all | answers[parts_[part]];
      answers[each.answer] = all;
    }
  });
}

}  // namespace gradwood
