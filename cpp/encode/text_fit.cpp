#include "encode/text_fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/random.h"
#include "derive/text.h"
#include "encode/category_effects.h"
#include "objective/intercept.h"
#include "optim/adaptive.h"
#include "simd/dispatch.h"
#include "simd/elementary.h"

namespace gradwood {
namespace {

constexpr size_t kBlockRows = 1024;
constexpr size_t kMostNgrams = size_t{1} << 18U;
constexpr size_t kMostWeights = size_t{1} << 20U;
constexpr size_t kMostWords = 32;
constexpr uint32_t kFewestRowsOfAWord = 5;
constexpr size_t kRowsOfACommonText = 5;

// Each row's n-grams, by their positions among those that are worth a weight.
class NgramRows {
 public:
  NgramRows(Span<const std::string_view> texts, size_t most, const Workers& workers)
      : blocks_(ceil_div(texts.size(), kBlockRows)), rows_(texts.size()) {
    std::vector<NgramReader> readers(workers.count());
    std::vector<uint64_t> wholes(texts.size());
    workers.for_blocks(texts.size(), kBlockRows, 1000, [&](Range rows, size_t worker) {
      std::vector<uint32_t>& block = blocks_[rows.begin / kBlockRows];
      for (size_t row = rows.begin; row < rows.end; ++row) {
        const Span<const uint32_t> hashes = readers[worker].read(texts[row]);
        wholes[row] = hashes.empty() ? 0 : readers[worker].whole();
        rows_[row] = {block.size(), block.size() + hashes.size()};
        block.insert(block.end(), hashes.begin(), hashes.end());
      }
      block.shrink_to_fit();
    });
    find_common(std::move(wholes));
    keep_commonest(most);
    const NgramIndex index(ngrams);
    workers.for_each(rows_.size(), 300 * rows_.size(), [&](size_t row, size_t) {
      uint32_t* own = blocks_[row / kBlockRows].data() + rows_[row].begin;
      rows_[row].end = rows_[row].begin + index.find((*this)[row], own);
    });
  }

  size_t size() const { return rows_.size(); }
  Span<const uint32_t> operator[](size_t row) const {
    return {blocks_[row / kBlockRows].data() + rows_[row].begin, rows_[row].size()};
  }

  std::vector<uint32_t> ngrams;
  std::vector<uint32_t> counts;  // of their rows
  std::vector<uint64_t> common;  // whole texts

 private:
  void find_common(std::vector<uint64_t> wholes) {
    std::sort(wholes.begin(), wholes.end());
    for (size_t row = kRowsOfACommonText - 1; row < wholes.size(); ++row) {
      const bool is_new = wholes[row] != (common.empty() ? 0 : common.back());
      if (is_new && wholes[row] == wholes[row + 1 - kRowsOfACommonText])
        common.push_back(wholes[row]);
    }
  }

  // One that a single row has could say nothing about any other.
  void keep_commonest(size_t most) {
    std::vector<uint32_t> of_all(size_t{1} << kNgramBits);
    for (const std::vector<uint32_t>& block : blocks_) {
      for (const uint32_t hash : block) ++of_all[hash];
    }
    for (uint32_t hash = 0; hash < of_all.size(); ++hash) {
      if (of_all[hash] > 1) ngrams.push_back(hash);
    }
    if (ngrams.size() > most) {
      std::stable_sort(ngrams.begin(), ngrams.end(),
                       [&](uint32_t a, uint32_t b) { return of_all[a] > of_all[b]; });
      ngrams.resize(most);
      std::sort(ngrams.begin(), ngrams.end());
    }
    for (const uint32_t hash : ngrams) counts.push_back(of_all[hash]);
  }

  std::vector<std::vector<uint32_t>> blocks_;
  std::vector<Range> rows_;  // each within its block
};

// What one output's score is fitted to: the residuals of the best constant, in standard deviations.
// A class is fitted by the logistic loss, and anything else by least squares.
struct Residuals {
  Residuals(Span<const GradPair> gradients, const Targets& targets, bool of_class)
      : is_class(of_class) {
    constexpr double kFarthest = 5;
    const auto rows = static_cast<double>(gradients.size());
    for (size_t row = 0; row < gradients.size(); ++row)
      values.push_back(-gradients[row].grad / targets.weight(row));
    for (int pass = 0; pass < (is_class ? 0 : 8); ++pass) {  // since outliers hide one another
      const double mean = std::accumulate(values.begin(), values.end(), 0.0) / rows;
      double largest = 1e-300;
      for (double& value : values) largest = std::max(largest, std::abs(value -= mean));
      for (double& value : values) value /= largest;
      const double spread = std::max(root_mean_square(), 1e-300);
      for (double& value : values) value = std::clamp(value / spread, -kFarthest, kFarthest);
    }
    const auto members =
        std::count_if(values.begin(), values.end(), [](double x) { return x > 0; });
    base = logarithm((static_cast<double>(members) + 0.5) /
                     (rows - static_cast<double>(members) + 0.5));
  }

  double root_mean_square() const {
    const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
    return std::sqrt(squares / static_cast<double>(values.size()));
  }

  double gradient(size_t row, double score) const {
    return is_class ? sigmoid(base + score) - (values[row] > 0 ? 1 : 0) : score - values[row];
  }

  bool is_class;
  std::vector<double> values;
  double base;  // a class's log odds
};

constexpr size_t kLanes = kCacheLine / sizeof(float);
constexpr size_t kWhole = kEncodingFolds;  // the lane that leaves out no fold
constexpr size_t kSquares = kLanes - 1;    // the lane of Adagrad's sum, which all the sets share
struct alignas(kCacheLine) Lanes : std::array<float, kLanes> {};

// Returns the rows' squared errors, as the weights without their folds met them.
double run_epoch(const NgramRows& rows, Span<const RowId> order, const Residuals& residuals,
                 const Targets& targets, Span<const uint8_t> folds, std::vector<Lanes>& weights) {
  const Rule rule{"adagrad", 0, 0, residuals.is_class ? 0.01 : 0.05};
  const Adagrad<float> adagrad({rule, residuals.is_class ? 0.2 : 0.1, 1});
  return dispatch([&](auto) {
    double errors = 0;
    for (const RowId row : order) {
      const Span<const uint32_t> own = rows[row];
      const float scale = text_scale(own.size());
      Lanes scores{};
      for (const uint32_t ngram : own) {
        for (size_t lane = 0; lane < kLanes; ++lane) scores[lane] += weights[ngram][lane];
      }
      Lanes gradients{};
      const double weight = std::min(targets.weight(row), 4.0);
      for (size_t lane = 0; lane <= kWhole; ++lane)
        gradients[lane] = static_cast<float>(residuals.gradient(row, scale * scores[lane]));
      errors += weight * gradients[folds[row]] * gradients[folds[row]];
      gradients[folds[row]] = 0;
      for (float& gradient : gradients) gradient *= static_cast<float>(weight) * scale;
      Lanes squares{};
      squares[kSquares] = gradients[kWhole] * gradients[kWhole];
      for (const uint32_t ngram : own) {
        Lanes next = weights[ngram];
        const float reach = adagrad.reach(next[kSquares] + squares[kSquares]);
        for (size_t lane = 0; lane < kLanes; ++lane)
          next[lane] += squares[lane] - reach * gradients[lane];
        weights[ngram] = next;
      }
    }
    return errors;
  });
}

// Stopping early is the only penalty.
std::vector<Lanes> fit_score(const NgramRows& rows, const Residuals& residuals,
                             const Targets& targets, Span<const uint8_t> folds, uint64_t seed,
                             const std::function<void()>& poll) {
  const size_t most_epochs = std::clamp<size_t>(600'000 / rows.size(), 2, 30);
  std::vector<Lanes> weights(rows.ngrams.size());
  std::vector<RowId> order(rows.size());
  double before = INFINITY;
  for (size_t epoch = 0; epoch < most_epochs; ++epoch) {
    shuffle_rows(seed, epoch, order);
    const double errors = run_epoch(rows, order, residuals, targets, folds, weights);
    if (errors > 0.999 * before) break;
    before = errors;
    poll();
  }
  return weights;
}

// The positions of the words whose rows' residuals stand out most, and by more than the best of so
// many words would by chance.
std::vector<uint32_t> strongest_words(const NgramRows& rows, const std::vector<Residuals>& all) {
  const auto words = static_cast<size_t>(
      std::lower_bound(rows.ngrams.begin(), rows.ngrams.end(), kWordHashes) - rows.ngrams.begin());
  const auto count = static_cast<double>(rows.size());
  std::vector<double> evidence(words);
  for (const Residuals& residuals : all) {
    std::vector<double> sums(words + 1);
    std::vector<double> squares(words + 1);
    const double mean =
        std::accumulate(residuals.values.begin(), residuals.values.end(), 0.0) / count;
    for (size_t row = 0; row < rows.size(); ++row) {
      const double residual = residuals.values[row] - mean;
      for (const uint32_t ngram : rows[row]) {
        if (ngram >= words) continue;
        sums[ngram] += residual;
        squares[ngram] += residual * residual;
      }
    }
    const double spread = residuals.root_mean_square();
    for (size_t word = 0; word < words; ++word) {
      const double own = rows.counts[word];
      const double variance = std::max(squares[word], own * spread * spread) * (1 - own / count);
      if (own >= kFewestRowsOfAWord && variance > 0)
        evidence[word] = std::max(evidence[word], sums[word] * sums[word] / variance);
    }
  }
  const double chance = 2 * logarithm(static_cast<double>(10 * (1 + words * all.size())));
  std::vector<uint32_t> strongest;
  for (uint32_t word = 0; word < words; ++word) {
    if (evidence[word] > chance) strongest.push_back(word);
  }
  std::stable_sort(strongest.begin(), strongest.end(),
                   [&](uint32_t a, uint32_t b) { return evidence[a] > evidence[b]; });
  strongest.resize(std::min(strongest.size(), kMostWords));
  return strongest;
}

// Without any so long that it may be a whole sentence.
std::vector<std::string> spellings(const std::vector<uint32_t>& words, const NgramRows& rows,
                                   Span<const std::string_view> texts) {
  constexpr size_t kLongest = 48;  // in bytes
  NgramReader reader;
  std::vector<std::string> all;
  for (const uint32_t word : words) {
    size_t row = 0;
    while (std::count(rows[row].begin(), rows[row].end(), word) == 0) ++row;
    reader.read(texts[row]);
    std::string spelling = reader.spelling(rows.ngrams[word]);
    if (spelling.size() <= kLongest) all.push_back(std::move(spelling));
  }
  return all;
}

}  // namespace

std::vector<TextModel> fit_text(Span<const std::string_view> texts, const Targets& targets,
                                const Objective& objective, Span<const uint8_t> folds,
                                uint64_t seed, const Workers& workers) {
  const size_t outputs = objective.outputs();
  check_targets(objective, targets, texts.size());
  Gradients gradients(outputs, texts.size());
  objective.differentiate(
      targets,
      starting_margins(fit_intercept(objective, targets, workers), texts.size(), targets.offsets),
      workers, gradients);
  const bool has_classes = objective.settings.classes > 0 && targets.offsets.empty();
  std::vector<Residuals> residuals;
  for (size_t output = 0; output < outputs; ++output) {
    if (gradients[output].summary.is_finite())
      residuals.emplace_back(gradients[output].pairs, targets, has_classes);
  }

  const NgramRows rows(texts, std::min(kMostNgrams, kMostWeights / outputs), workers);
  const size_t scores = rows.ngrams.empty() ? 0 : residuals.size();
  std::vector<TextModel> models(
      kWhole + 1,
      {rows.ngrams, static_cast<uint32_t>(scores), std::vector<float>(rows.ngrams.size() * scores),
       spellings(strongest_words(rows, residuals), rows, texts), rows.common});
  workers.for_each(scores, SIZE_MAX, [&](size_t score, size_t) {
    const std::vector<Lanes> weights =
        fit_score(rows, residuals[score], targets, folds, seed, [&] { workers.poll(); });
    for (size_t ngram = 0; ngram < weights.size(); ++ngram) {
      for (size_t lane = 0; lane <= kWhole; ++lane)
        models[lane].weights[ngram * scores + score] = weights[ngram][lane];
    }
  });
  return models;
}

}  // namespace gradwood
