// Derived features: stored functions of the user's columns. cpp/derive computes them.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/index.h"

namespace gradwood {

// All count from 0. Saved in files: add at the end.
enum class CalendarPart : uint8_t {
  kTimeOfDay,  // in seconds
  kWeekday,    // from Monday
  kDayOfMonth,
  kDaysLeftInMonth,
  kDayOfYear,       // as in a leap year, so that a date has the same number in every year
  kMonthAndDay,     // the same number, which trees take as a category
  kMonthAndWeekday  // a category such as the fourth Thursday of November: 35 × 10 + 7 × 3 + 3
};
constexpr CalendarPart kLastCalendarPart = CalendarPart::kMonthAndWeekday;

// Parts of a date, in its column's time zone.
struct Calendar {
  std::vector<CalendarPart> parts;
  std::vector<double> transitions;  // the ascending times at which the zone's offset changes
  std::vector<double> offsets;      // seconds before each of those and after all; none for no zone

  size_t features() const { return parts.size(); }
};

constexpr uint32_t kNgramBits = 22;

// A text's length, then its linear scores, then whether it has each of some words, and last, if any
// texts are common, which of them it is. A common text has missing scores: they would differ from
// fold to fold, and trees would learn to know it by those very numbers.
struct TextModel {
  std::vector<uint32_t> ngrams;  // ascending hashes; see derive/ngrams.h
  uint32_t scores = 0;
  std::vector<float> weights;  // n-gram by n-gram, one for each score
  std::vector<std::string> words;
  std::vector<uint64_t> common;  // ascending hashes of whole texts

  size_t features() const { return 1 + size_t{scores} + words.size() + (common.empty() ? 0 : 1); }
};

// Saved in files: add at the end.
enum class PairOperation : uint8_t { kDifference, kRatio, kProduct, kCategories };
constexpr PairOperation kLastPairOperation = PairOperation::kCategories;

// One feature of its source and another column: source − factor × other, source / other, source ×
// other, or which of some pairs of categories they are.
struct Pair {
  PairOperation operation = PairOperation::kDifference;
  FeatureId other = 0;
  double factor = 1;
  std::vector<int64_t> firsts;   // the source's code in each of those pairs, or −1 for none
  std::vector<int64_t> seconds;  // and the other column's

  bool is_categorical() const { return operation == PairOperation::kCategories; }
  static size_t features() { return 1; }
};

struct Derived {
  FeatureId source = 0;
  std::variant<Calendar, TextModel, Pair> recipe;

  size_t features() const {
    if (const auto* calendar = std::get_if<Calendar>(&recipe)) return calendar->features();
    const auto* text = std::get_if<TextModel>(&recipe);
    return text != nullptr ? text->features() : Pair::features();
  }
};

// They throw unless it is safe to compute.
void validate(const Calendar& calendar);
void validate(const TextModel& text);
void validate(const Pair& pair);

}  // namespace gradwood
