// A large array for hot loops: aligned to cache lines, on huge pages where the system has them,
// and left uninitialised so that the threads that use it are the first to touch it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>

#include "core/index.h"

namespace gradwood {

constexpr size_t kCacheLine = 64;

// How far apart to lay arrays of so many values: an odd number of cache lines, so that the same
// place in each falls in a different cache set.
template <class T>
constexpr size_t staggered_stride(size_t count) {
  constexpr size_t kPerLine = kCacheLine / sizeof(T);
  return (ceil_div(count, kPerLine) | 1U) * kPerLine;
}

// Memory that may be read for one cache line past its end, as vector loads do.
class AlignedBytes {
 public:
  AlignedBytes() = default;
  explicit AlignedBytes(size_t size);

  void* data() const { return memory_.get(); }
  size_t size() const { return memory_ ? memory_.get_deleter().size - kCacheLine : 0; }

 private:
  struct Release {
    size_t size;
    void operator()(void* memory) const;
  };
  std::unique_ptr<void, Release> memory_{nullptr, Release{0}};
};

template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(size_t size) : bytes_(size * sizeof(T)), size_(size) {}
  Buffer(size_t size, T value) : Buffer(size) { std::fill_n(data(), size, value); }

  T* data() { return static_cast<T*>(bytes_.data()); }
  const T* data() const { return static_cast<const T*>(bytes_.data()); }
  size_t size() const { return size_; }
  AlignedBytes& memory() { return bytes_; }
  T& operator[](size_t i) { return data()[i]; }
  const T& operator[](size_t i) const { return data()[i]; }

 private:
  AlignedBytes bytes_;
  size_t size_ = 0;
};

// The allocator keeps freed memory for small requests, where no large buffer can use it.
void return_free_memory();

inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#endif
}

// Into the second-level cache, which has room for more and can wait for more at once.
inline void prefetch_for_later([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address, 0, 2);
#endif
}

}  // namespace gradwood
