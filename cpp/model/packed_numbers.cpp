#include "model/packed_numbers.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/index.h"
#include "model/short_numbers.h"

namespace gradwood {
namespace {

enum Coding : uint8_t { kDoubles, kCounts, kShorts, kWithoutZeros = 4 };

bool are_short(Span<const double> numbers, double unit) {
  return std::isnormal(unit) && std::all_of(numbers.begin(), numbers.end(), [unit](double number) {
           return is_identical(number, unit * from_bfloat16(to_bfloat16(number / unit)));
         });
}

}  // namespace

void PackedWriter::put_count(uint64_t count) {
  for (; count >= 0x80; count >>= 7U) bytes.push_back(static_cast<uint8_t>(count | 0x80U));
  bytes.push_back(static_cast<uint8_t>(count));
}

void PackedWriter::put_bitmap(Span<const uint32_t> ones, size_t size) {
  const size_t first = bytes.size();
  bytes.resize(first + ceil_div(size, 8));
  for (const uint32_t one : ones) bytes[first + one / 8] |= static_cast<uint8_t>(1U << one % 8);
}

void PackedWriter::put_codes(Span<const uint32_t> codes) {
  const size_t end = codes.empty() ? 0 : size_t{codes[codes.size() - 1]} + 1;
  const bool is_dense = end < 8 * codes.size();
  put_count(is_dense ? 2 * end + 1 : 2 * codes.size());
  if (is_dense) return put_bitmap(codes, end);
  for (size_t i = 0; i < codes.size(); ++i) put_count(codes[i] - (i == 0 ? 0 : codes[i - 1]));
}

void PackedWriter::put_numbers(Span<const double> numbers) {
  std::vector<uint32_t> places;
  std::vector<double> nonzeros;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (is_identical(numbers[i], 0)) continue;
    places.push_back(static_cast<uint32_t>(i));
    nonzeros.push_back(numbers[i]);
  }
  const bool skips_zeros = 2 * nonzeros.size() < numbers.size();
  const Span<const double> written = skips_zeros ? Span<const double>(nonzeros) : numbers;
  const double unit = largest_of(written);
  const Coding coding = are_counts(written)        ? kCounts
                        : are_short(written, unit) ? kShorts
                                                   : kDoubles;
  bytes.push_back(static_cast<uint8_t>(coding + (skips_zeros ? kWithoutZeros : 0)));
  if (skips_zeros) put_bitmap(places, numbers.size());
  if (coding == kShorts) put_bytes(unit);
  for (const double number : written) {
    if (coding == kCounts) put_count(static_cast<uint64_t>(number));
    if (coding == kShorts) put_bytes(to_bfloat16(number / unit));
    if (coding == kDoubles) put_bytes(number);
  }
}

const uint8_t* PackedReader::take(size_t count) {
  if (count > rest_.size()) fail("the model file is damaged: its trees run past their end");
  const uint8_t* front = rest_.data();
  rest_ = rest_.slice(count, rest_.size() - count);
  return front;
}

uint64_t PackedReader::get_count(uint64_t most) {
  uint64_t count = 0;
  for (unsigned shift = 0; shift < 63; shift += 7) {
    const uint8_t byte = *take(1);
    count |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80 && count <= most) return count;
    if (byte < 0x80) break;
  }
  fail("the model file is damaged: a number in its trees is out of range");
}

void PackedReader::append_bitmap(size_t size, std::vector<uint32_t>& ones) {
  const uint8_t* bits = take(ceil_div(size, 8));
  for (size_t i = 0; i < size; ++i) {
    if ((bits[i / 8] & 1U << i % 8) != 0) ones.push_back(static_cast<uint32_t>(i));
  }
}

void PackedReader::append_codes(std::vector<uint32_t>& codes) {
  const uint64_t head = get_count(uint64_t{1} << 33U | 1U);
  if (head % 2 == 1) return append_bitmap(head / 2, codes);
  uint64_t code = 0;
  for (size_t i = 0; i < head / 2; ++i)
    codes.push_back(static_cast<uint32_t>(code += get_count(UINT32_MAX - code)));
}

std::vector<double> PackedReader::get_numbers(size_t count) {
  const uint64_t head = get_count(kWithoutZeros + kShorts);
  const uint64_t coding = head % kWithoutZeros;
  const bool skips_zeros = head >= kWithoutZeros;
  std::vector<uint32_t> places;
  if (skips_zeros) append_bitmap(count, places);
  const double unit = coding == kShorts ? get_bytes<double>() : 1;
  const auto next = [&] {
    if (coding == kCounts) return static_cast<double>(get_count());
    return coding == kShorts ? unit * from_bfloat16(get_bytes<uint16_t>()) : get_bytes<double>();
  };
  std::vector<double> numbers(skips_zeros ? count : 0);
  numbers.reserve(std::min(count, rest_.size()));
  for (const uint32_t place : places) numbers[place] = next();
  while (numbers.size() < count) numbers.push_back(next());
  return numbers;
}

}  // namespace gradwood
