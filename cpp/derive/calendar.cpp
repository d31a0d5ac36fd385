#include "derive/calendar.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace gradwood {
namespace {

constexpr int64_t kDay = 86'400;
constexpr int64_t kDaysIn400Years = 146'097;
constexpr int64_t kDaysIn100Years = 36'524;
constexpr int64_t kDaysIn4Years = 1'461;
constexpr int64_t kFirstDay = 135'080;  // 1 January 1970, counted from 1 March 1600

int64_t modulo(int64_t value, int64_t period) { return (value % period + period) % period; }

// Years start in March here, so that a leap day comes last, and five months always have 153 days.
// In the order of CalendarPart.
std::array<int64_t, 7> parts_of(int64_t seconds) {
  const int64_t time = modulo(seconds, kDay);
  const int64_t of_400 = modulo((seconds - time) / kDay + kFirstDay, kDaysIn400Years);
  const int64_t century = std::min<int64_t>(of_400 / kDaysIn100Years, 3);
  const int64_t of_100 = of_400 - century * kDaysIn100Years;
  const int64_t year = std::min<int64_t>(of_100 % kDaysIn4Years / 365, 3);
  const int64_t of_year = of_100 % kDaysIn4Years - 365 * year;
  const int64_t month = (5 * of_year + 2) / 153;
  const int64_t day = of_year - (153 * month + 2) / 5;
  const bool is_leap = year == 3 && (of_100 / kDaysIn4Years < 24 || century == 3);
  const int64_t next_month = std::min<int64_t>((153 * month + 155) / 5, is_leap ? 366 : 365);
  const int64_t weekday = (of_400 + 2) % 7;
  const int64_t from_january = (of_year + 60) % 366;
  return {time,
          weekday,
          day,
          next_month - of_year - 1,
          from_january,
          from_january,
          35 * ((month + 2) % 12) + day / 7 * 7 + weekday};
}

}  // namespace

void derive(const Calendar& calendar, double seconds, float* out, size_t stride) {
  const auto& [wanted, transitions, offsets] = calendar;
  const auto passed = std::upper_bound(transitions.begin(), transitions.end(), seconds);
  if (!offsets.empty()) seconds += offsets[static_cast<size_t>(passed - transitions.begin())];
  const bool is_date = std::abs(seconds) < 0x1p53;
  const auto parts = parts_of(is_date ? static_cast<int64_t>(std::floor(seconds)) : 0);
  for (size_t i = 0; i < wanted.size(); ++i) {
    out[i * stride] = is_date ? static_cast<float>(parts[static_cast<size_t>(wanted[i])])
                              : std::numeric_limits<float>::quiet_NaN();
  }
}

}  // namespace gradwood
