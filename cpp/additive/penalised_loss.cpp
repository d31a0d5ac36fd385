#include "additive/penalised_loss.h"

#include <algorithm>
#include <numeric>

#include "objective/intercept.h"

namespace gradwood {

PenalisedLoss::PenalisedLoss(Span<const Basis> bases, const Targets& targets,
                             const Objective& objective, Span<const double> base, double penalty,
                             const Workers& workers)
    : bases_(bases),
      targets_(targets),
      objective_(objective),
      workers_(workers),
      penalty_(penalty),
      places_(targets.rows() * bases.size()),
      start_(starting_margins(base, targets.rows(), targets.offsets)),
      margins_(base.size(), targets.rows()),
      gradients_(base.size(), targets.rows()) {
  uint32_t first = 0;
  for (size_t i = 0; i < bases.size(); ++i) {
    for (size_t row = 0; row < targets.rows(); ++row)
      places_[row * bases.size() + i] = first + bases[i].bin_of_row[row];
    first += static_cast<uint32_t>(bases[i].weights.size());
    width_ += bases[i].functions.size();
  }
  terms_ = {base.size(), first};
  objective.differentiate(targets, start_, workers, gradients_);
}

void PenalisedLoss::set_terms(size_t output, const double* coefficients) {
  double* term = terms_[output];
  std::fill_n(term, terms_.rows(), 0);
  for (const Basis& basis : bases_) {
    for (const std::vector<double>& function : basis.functions) {
      const double coefficient = *coefficients++;
      for (size_t bin = 0; bin < function.size(); ++bin) term[bin] += coefficient * function[bin];
    }
    term += basis.weights.size();
  }
}

std::vector<double> PenalisedLoss::sums_by_bin(size_t output, double GradPair::* field) const {
  std::vector<double> sums(terms_.rows());
  const uint32_t* place = places_.data();
  for (const GradPair& pair : gradients_[output].pairs) {
    const double each = pair.*field;
    for (const uint32_t* end = place + bases_.size(); place < end; ++place) sums[*place] += each;
  }
  return sums;
}

Point PenalisedLoss::gradient_at(const Point& coefficients) {
  const size_t outputs = margins_.outputs();
  const size_t cost = outputs * places_.size();
  workers_.for_each(outputs, cost, [&](size_t output, size_t) {
    set_terms(output, &coefficients[output * width_ + 1]);
    const double* terms = terms_[output];
    workers_.for_blocks(margins_.rows(), 1024, bases_.size(), [&](Range rows, size_t) {
      for (size_t row = rows.begin; row < rows.end; ++row) {
        double sum = coefficients[output * width_];
        for (size_t i = 0; i < bases_.size(); ++i) sum += terms[places_[row * bases_.size() + i]];
        margins_[output][row] = start_[output][row] + sum;
      }
    });
  });
  objective_.differentiate(targets_, margins_, workers_, gradients_);

  Point gradient(coefficients.size());
  workers_.for_each(outputs, cost, [&](size_t output, size_t) {
    const std::vector<double> sums = sums_by_bin(output, &GradPair::grad);
    const double* own = sums.data();
    size_t index = output * width_;
    gradient[index] = std::accumulate(own, own + bases_[0].weights.size(), 0.0);
    for (const Basis& basis : bases_) {
      for (const std::vector<double>& function : basis.functions) {
        ++index;
        gradient[index] = std::inner_product(function.begin(), function.end(), own,
                                             penalty_ * coefficients[index]);
      }
      own += basis.weights.size();
    }
  });
  return gradient;
}

Point PenalisedLoss::curvatures() const {
  Point found;
  for (size_t output = 0; output < margins_.outputs(); ++output) {
    const std::vector<double> sums = sums_by_bin(output, &GradPair::hess);
    const double* own = sums.data();
    found.push_back(std::accumulate(own, own + bases_[0].weights.size(), 0.0));
    for (const Basis& basis : bases_) {
      for (const std::vector<double>& function : basis.functions) {
        double& sum = found.emplace_back(penalty_);
        for (size_t bin = 0; bin < function.size(); ++bin)
          sum += own[bin] * function[bin] * function[bin];
      }
      own += basis.weights.size();
    }
  }
  return found;
}

double PenalisedLoss::dispersion() const {
  double squares = 0;
  double hess = 0;
  for (size_t output = 0; output < margins_.outputs(); ++output) {
    const GradPair* pairs = gradients_[output].pairs.data();
    for (size_t row = 0; row < margins_.rows(); ++row) {
      const double weight = targets_.weight(row);  // which may have underflowed
      squares += weight > 0 ? pairs[row].grad / weight * pairs[row].grad : 0;
      hess += pairs[row].hess;
    }
  }
  return squares / hess;
}

}  // namespace gradwood
