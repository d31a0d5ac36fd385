// The loops under a Table's reads, which turn the user's values of any Dtype into doubles.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/bits.h"
#include "core/buffer.h"
#include "data/table.h"
#include "simd/dispatch.h"

namespace gradwood {

// IEEE half precision: a sign, five bits of exponent and ten of mantissa.
struct Half {
  uint16_t bits;

  explicit operator double() const {
    const uint64_t magnitude = bits & 0x7FFFU;
    const double value = magnitude >= 0x7C00
                             ? bit_cast<double>(magnitude << 42U | uint64_t{0x7FF} << 52U)
                             : bit_cast<double>(magnitude << 42U) * 0x1p1008;
    return bits >= 0x8000 ? -value : value;
  }
};

// Calls visit() with a value of the C++ type that `dtype` names.
template <class Visitor>
void with_type(Dtype dtype, const Visitor& visit) {
  // clang-format off
  switch (dtype) {
    case Dtype::kF16: visit(Half{}); break;
    case Dtype::kF32: visit(float{}); break;
    case Dtype::kF64: visit(double{}); break;
    case Dtype::kI8: visit(int8_t{}); break;
    case Dtype::kI16: visit(int16_t{}); break;
    case Dtype::kI32: visit(int32_t{}); break;
    case Dtype::kI64: visit(int64_t{}); break;
    case Dtype::kU8: visit(uint8_t{}); break;
    case Dtype::kU16: visit(uint16_t{}); break;
    case Dtype::kU32: visit(uint32_t{}); break;
    case Dtype::kU64: visit(uint64_t{}); break;
  }
  // clang-format on
}

inline void mark_missing(double missing, Span<double> values) {
  if (std::isnan(missing)) return;
  for (double& value : values) value = value == missing ? kMissing : value;
}

// Reads the column's rows row_at(0), row_at(1) and so on.
template <class RowAt>
void read_rows(const Column column, size_t count, const RowAt row_at, double* __restrict out) {
  with_type(column.dtype, [&](auto value) {
    for (size_t i = 0; i < count; ++i) {
      // NumPy does not promise alignment.
      std::memcpy(&value, column.data + static_cast<ptrdiff_t>(row_at(i)) * column.stride,
                  sizeof value);
      out[i] = static_cast<double>(value);
    }
  });
  mark_missing(column.missing, {out, count});
}

inline ptrdiff_t size_of(Dtype dtype) {
  ptrdiff_t size = 0;
  with_type(dtype, [&](auto value) { size = sizeof value; });
  return size;
}

// Values that lie side by side.
struct ValueRun {
  const std::byte* data = nullptr;
  size_t size = 0;
};

inline void prefetch_run(const void* data, size_t bytes) {
  const auto* first = static_cast<const std::byte*>(data);
  const std::byte* last = first + bytes;
  for (; first < last; first += kCacheLine) prefetch_for_later(first);
  prefetch_for_later(last);
}

// The highest bit is set unless the value is finite: only an exponent of all ones carries so far.
inline uint32_t carry_of(float value) {
  return (bit_cast<uint32_t>(value) & INT32_MAX) + (1U << 23U);
}

template <class Value>
uint64_t carry_of(Value value) {
  return (bit_cast<uint64_t>(static_cast<double>(value)) & INT64_MAX) +
         (uint64_t{1} << kMantissaBits);
}

inline bool all_finite(Span<const double> values) {
  return dispatch([=](auto) {
    uint64_t carries = 0;
    for (size_t i = 0; i < values.size(); ++i) carries |= carry_of(values[i]);
    return carries >> 63U == 0;
  });
}

// Reads run_at(0), run_at(1) and so on, of the column's type, into one stretch of `out`, and says
// whether all are finite. Each piece that is read makes way for the fetching of a later one.
template <class RunAt>
bool read_runs(const Column& column, size_t count, const RunAt& run_at, double* const out) {
  constexpr size_t kPiece = 128;
  constexpr size_t kValuesAhead = 2048;
  constexpr size_t kMostAhead = 12;
  if (count == 0) return true;
  const size_t ahead = std::clamp<size_t>(kValuesAhead / (1 + run_at(0).size), 1, kMostAhead);
  bool is_finite = true;
  Span<double> values;
  with_type(column.dtype, [&](auto type) {
    dispatch([&](auto) {
      double* __restrict next = out;
      decltype(carry_of(type)) carries = 0;
      for (size_t index = 0; index < count + ahead; ++index) {
        const ValueRun later = index < count ? run_at(index) : ValueRun{};
        const ValueRun run = index < ahead ? ValueRun{} : run_at(index - ahead);
        for (size_t first = 0; first < std::max(run.size, later.size); first += kPiece) {
          if (first < later.size) {
            prefetch_run(later.data + first * sizeof type,
                         std::min(kPiece, later.size - first) * sizeof type);
          }
          for (size_t i = first, end = std::min(first + kPiece, run.size); i < end; ++i) {
            decltype(type) value;
            std::memcpy(&value, run.data + i * sizeof value, sizeof value);
            next[i] = static_cast<double>(value);
            carries |= carry_of(value);
          }
        }
        next += run.size;
      }
      is_finite = carries >> (8 * sizeof carries - 1) == 0;
      values = {out, static_cast<size_t>(next - out)};
    });
  });
  if (std::isnan(column.missing)) return is_finite;
  mark_missing(column.missing, values);
  return all_finite(values);
}

}  // namespace gradwood
