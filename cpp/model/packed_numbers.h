// A stream of bytes in which numbers take no more room than they need. Nothing is rounded.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "core/span.h"

namespace gradwood {

class PackedWriter {
 public:
  template <class T>
  void put_bytes(T value) {
    bytes.resize(bytes.size() + sizeof value);
    std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
  }

  // As LEB128: seven bits a byte.
  void put_count(uint64_t count);

  // Ascending codes, as the gaps between them or as a bitmap.
  void put_codes(Span<const uint32_t> codes);

  // All as counts, as short numbers or as doubles. If most are zero, a bitmap marks the others.
  void put_numbers(Span<const double> numbers);

  std::vector<uint8_t> bytes;

 private:
  void put_bitmap(Span<const uint32_t> ones, size_t size);
};

// Every item takes at least a bit, so a damaged stream fails before it can claim much memory.
class PackedReader {
 public:
  explicit PackedReader(Span<const uint8_t> bytes) : rest_(bytes) {}

  bool is_at_end() const { return rest_.empty(); }

  template <class T>
  T get_bytes() {
    T value;
    std::memcpy(&value, take(sizeof value), sizeof value);
    return value;
  }

  uint64_t get_count(uint64_t most = UINT32_MAX);
  void append_codes(std::vector<uint32_t>& codes);
  std::vector<double> get_numbers(size_t count);

 private:
  const uint8_t* take(size_t count);
  void append_bitmap(size_t size, std::vector<uint32_t>& ones);

  Span<const uint8_t> rest_;
};

}  // namespace gradwood
