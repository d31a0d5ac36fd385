// The parts of a date, by the Gregorian calendar.
#pragma once

#include <cstddef>

#include "model/derived.h"

namespace gradwood {

// Writes each part of a time in UTC, `stride` apart. They are missing unless it is a real date.
void derive(const Calendar& calendar, double seconds, float* out, size_t stride);

}  // namespace gradwood
