#include "core/buffer.h"

#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace gradwood {
namespace {

constexpr std::align_val_t kAlignment{kCacheLine};

#ifdef __linux__
// Random access to a large array is bound by address translation unless its pages are huge.
constexpr size_t kHugePage = size_t{2} << 20U;
#endif

void* allocate(size_t size) {
#ifdef __linux__
  if (size >= kHugePage) {
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
  }
#endif
  return ::operator new(size, kAlignment);
}

}  // namespace

AlignedBytes::AlignedBytes(size_t size)
    : memory_(allocate(size + kCacheLine), Release{size + kCacheLine}) {}

void AlignedBytes::Release::operator()(void* memory) const {
#ifdef __linux__
  if (size >= kHugePage) {
    munmap(memory, size);
    return;
  }
#endif
  ::operator delete(memory, kAlignment);
}

void return_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace gradwood
