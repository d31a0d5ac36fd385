#include "objective/residuals.h"

#include <algorithm>
#include <cmath>

#include "data/row_mean.h"

namespace gradwood {
namespace {

constexpr double kRounding = 1e-12;

bool is_lower(const Residual& a, const Residual& b) { return a.value < b.value; }

double weight_of(const Residual* first, const Residual* last) {
  double sum = 0;
  for (; first != last; ++first) sum += first->weight;
  return sum;
}

// Where a whole interval is optimal, it gives the middle.
double weighted_quantile(Span<Residual> residuals, double level) {
  Residual* low = residuals.begin();
  Residual* high = residuals.end();
  const double total = weight_of(low, high);
  const double rounding = kRounding * total;
  double wanted = level * total;
  while (high - low > 1) {
    Residual* const middle = low + (high - low) / 2;
    std::nth_element(low, middle, high, is_lower);
    const double lighter = weight_of(low, middle);
    if (lighter >= wanted - rounding) {
      high = middle;
    } else {
      wanted -= lighter;
      low = middle;
    }
  }
  if (high == residuals.end() || low->weight > wanted + rounding) return low->value;
  return low->value / 2 + std::min_element(high, residuals.end(), is_lower)->value / 2;
}

// The search for a Huber centre. The pull of the residuals is piecewise linear, and changes sign
// within δ of their median. Newton's method lands on its zero once it is on the right piece.
struct Bracket {
  double low;
  double high;
  bool is_done;

  double step(double centre, double pull, double size, double near) {
    is_done = std::abs(pull) <= kRounding * size;
    (pull > 0 ? low : high) = centre;
    const double next = near > 0 ? centre + pull / near : low;
    is_done = is_done || (next == centre && near > 0);
    if (is_done) return centre;
    return next > low && next < high ? next : low / 2 + high / 2;
  }
};

struct Pull {
  int64_t sum;
  int64_t size;  // the sum without signs
  int64_t near;  // the weight within δ
};

}  // namespace

double mean_distance(const Targets& targets, size_t output, const double* margins,
                     const Workers& workers) {
  const auto distance = [margins, labels = targets.labels_of(output)](size_t row) {
    return std::abs(labels[row] - margins[row]);
  };
  return std::max(row_mean(targets, workers, distance), 1e-300);
}

double ResidualGroups::weight_unit(const Targets& targets, const Workers& workers) {
  if (targets.weights.empty()) return 1;
  int exponent = 0;
  std::frexp(row_sum(targets.rows(), targets.weights, workers, [](size_t) { return 1.0; }),
             &exponent);
  return std::ldexp(1, std::max(exponent - 50, -1022));
}

void ResidualGroups::add_up_weights() {
  for (size_t index = 0; index + 1 < starts_.size(); ++index)
    totals_.push_back(static_cast<int64_t>(weight_of(group(index).begin(), group(index).end())));
  workers_.peers().sum<int64_t>(totals_);
}

template <class Visit>
void ResidualGroups::for_groups(const Visit& visit) {
  workers_.for_each(totals_.size(), 15 * residuals_.size(), [&](size_t index, size_t) {
    if (!group(index).empty()) visit(index, group(index));
  });
}

std::vector<double> ResidualGroups::centres(Centre centre) {
  std::vector<double> found =
      workers_.peers().is_alone() ? quantiles(centre.level) : shared_quantiles(centre.level);
  if (centre.delta > 0) move_to_huber_centres(found, centre.delta);
  return found;
}

std::vector<double> ResidualGroups::quantiles(double level) {
  std::vector<double> found(totals_.size());
  for_groups(
      [&](size_t index, Span<Residual> own) { found[index] = weighted_quantile(own, level); });
  return found;
}

// Both ends of each group's optimal interval are found a byte at a time, from the weight that all
// the processes have up to each possible next byte.
std::vector<double> ResidualGroups::shared_quantiles(double level) {
  constexpr size_t kDigits = 256;
  constexpr uint64_t kSign = uint64_t{1} << 63U;
  const auto key_of = [](double value) {
    return static_cast<uint64_t>(ordered_key(value)) ^ kSign;
  };
  std::vector<int64_t> running(residuals_.size());
  for_groups([&](size_t index, Span<Residual> own) {
    std::sort(own.begin(), own.end(), is_lower);
    int64_t sum = 0;
    for (size_t i = 0; i < own.size(); ++i)
      running[starts_[index] + i] = sum += static_cast<int64_t>(own[i].weight);
  });
  std::vector<uint64_t> keys(2 * totals_.size());
  for (uint64_t step = uint64_t{1} << 56U; step > 0; step /= kDigits) {
    std::vector<int64_t> weights(keys.size() * kDigits);
    for_groups([&](size_t index, Span<Residual> own) {
      for (size_t i = 2 * index * kDigits; i < 2 * (index + 1) * kDigits; ++i) {
        const uint64_t last = keys[i / kDigits] + (i % kDigits) * step + (step - 1);
        const auto is_within = [&](const Residual& each) { return key_of(each.value) <= last; };
        const auto count = std::partition_point(own.begin(), own.end(), is_within) - own.begin();
        weights[i] = count == 0 ? 0 : running[starts_[index] + static_cast<size_t>(count) - 1];
      }
    });
    workers_.peers().sum<int64_t>(weights);
    for (size_t end = 0; end < keys.size(); ++end) {
      const auto total = static_cast<double>(totals_[end / 2]);
      const double wanted = end % 2 == 0 ? std::ceil(level * total - kRounding * total)
                                         : std::floor(level * total + kRounding * total) + 1;
      const auto least = static_cast<int64_t>(std::min(std::max(wanted, 1.0), total));
      const int64_t* first = &weights[end * kDigits];
      keys[end] +=
          step * static_cast<uint64_t>(std::lower_bound(first, first + kDigits, least) - first);
    }
  }
  std::vector<double> found(totals_.size());
  for (size_t index = 0; index < found.size(); ++index) {
    const double low = from_ordered_key(static_cast<int64_t>(keys[2 * index] ^ kSign));
    const double high = from_ordered_key(static_cast<int64_t>(keys[2 * index + 1] ^ kSign));
    if (totals_[index] > 0) found[index] = low == high ? low : low / 2 + high / 2;
  }
  return found;
}

void ResidualGroups::move_to_huber_centres(std::vector<double>& centres, double delta) {
  constexpr int kMostSteps = 60;
  constexpr double kUnits = 0x1p60;
  double farthest = 1e-290;
  for (size_t i = 0; i < residuals_.size(); ++i)
    farthest = std::max(farthest, std::abs(residuals_[i].value));
  const std::vector<double> of_each = workers_.peers().gather<double>({&farthest, 1});
  const double reach = std::min(delta, 2 * *std::max_element(of_each.begin(), of_each.end()));
  std::vector<Bracket> brackets;
  brackets.reserve(centres.size());
  for (size_t index = 0; index < centres.size(); ++index)
    brackets.push_back({centres[index] - reach, centres[index] + reach, totals_[index] == 0});
  const auto is_done = [](const Bracket& bracket) { return bracket.is_done; };
  for (int step = 0; step < kMostSteps && !std::all_of(brackets.begin(), brackets.end(), is_done);
       ++step) {
    std::vector<Pull> pulls(centres.size());
    for_groups([&](size_t index, Span<Residual> own) {
      if (brackets[index].is_done) return;
      const double scale = kUnits / static_cast<double>(totals_[index]);
      Pull pull{};
      for (const auto [value, weight] : own) {
        const double distance = value - centres[index];
        const auto force =
            static_cast<int64_t>(std::clamp(distance / reach, -1.0, 1.0) * weight * scale);
        pull.sum += force;
        pull.size += std::abs(force);
        pull.near += std::abs(distance) < delta ? static_cast<int64_t>(weight) : 0;
      }
      pulls[index] = pull;
    });
    workers_.peers().sum<Pull>(pulls);
    for (size_t index = 0; index < centres.size(); ++index) {
      if (brackets[index].is_done) continue;
      const auto [sum, size, near] = pulls[index];
      centres[index] =
          brackets[index].step(centres[index], static_cast<double>(sum) / kUnits * reach,
                               static_cast<double>(size) / kUnits * reach,
                               static_cast<double>(near) / static_cast<double>(totals_[index]));
    }
  }
}

}  // namespace gradwood
