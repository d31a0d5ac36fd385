#include "binning/page_files.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <future>
#include <system_error>
#include <utility>

#include "core/random.h"
#include "simd/dispatch.h"

#ifdef __linux__
#include <fcntl.h>
#include <unistd.h>
#endif

namespace gradwood {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 17U;
constexpr size_t kPagesAhead = 8;

// Fletcher's two sums, of 64-bit words, in as many lanes as a cache line has.
uint64_t checksum(const char* bytes, size_t count) {
  return dispatch([=](auto) {
    constexpr size_t kWords = kCacheLine / sizeof(uint64_t);
    std::array<uint64_t, kWords> sums{};
    std::array<uint64_t, kWords> sums_of_sums{};
    const size_t whole = count / kCacheLine * kCacheLine;
    for (size_t line = 0; line < whole; line += kCacheLine) {
      for (size_t lane = 0; lane < kWords; ++lane) {
        uint64_t word = 0;
        std::memcpy(&word, bytes + line + lane * sizeof word, sizeof word);
        sums_of_sums[lane] += sums[lane] += word ^ (word >> 29U);
      }
    }
    RandomKey key(count);
    for (size_t lane = 0; lane < kWords; ++lane)
      key = key.with(sums[lane]).with(sums_of_sums[lane]);
    for (size_t i = whole; i < count; ++i) key = key.with(static_cast<unsigned char>(bytes[i]));
    return key.bits();
  });
}

}  // namespace

void PageFiles::store(std::vector<AlignedBytes*> arrays) {
  Page page{folder_ + "/" + std::to_string(pages_.size()) + ".page", std::move(arrays), {}};
  room_.resize(page.arrays.size());
  std::ofstream file(page.path, std::ios::binary);
  size_t place = 0;
  for (size_t array = 0; array < page.arrays.size(); ++array) {
    const AlignedBytes& memory = *page.arrays[array];
    for (size_t first = 0; first < memory.size(); first += kChunkBytes) {
      const char* const bytes = static_cast<const char*>(memory.data()) + first;
      const size_t count = std::min(kChunkBytes, memory.size() - first);
      file.write(bytes, static_cast<std::streamsize>(count));
      page.chunks.push_back({array, {first, first + count}, place, checksum(bytes, count)});
      place += count;
    }
    if (room_[array].size() < memory.size()) room_[array] = AlignedBytes(memory.size());
  }
  file.close();
  if (!file) {
    throw std::system_error(
        errno, std::generic_category(),
        "cannot write the page " + page.path + "; give a cache_dir with more room");
  }
  for (AlignedBytes* array : page.arrays) *array = {};
  pages_.push_back(std::move(page));
}

// Only into the system's cache. Copying from there would take a core from the workers, and leave
// the bytes in the wrong core's cache. The system limits each request, so they are small.
void PageFiles::fetch([[maybe_unused]] const Page& page) {
#ifdef __linux__
  const int file = open(page.path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;  // for read() to report
  for (const Chunk& chunk : page.chunks)
    posix_fadvise(file, static_cast<off_t>(chunk.place_in_file), kChunkBytes, POSIX_FADV_WILLNEED);
  close(file);
#endif
}

void PageFiles::read(const Page& page, const Workers& workers) {
  auto files = workers.each([&] { return std::ifstream(page.path, std::ios::binary); });
  workers.for_each(
      page.chunks.size(), page.chunks.size() * kChunkBytes / 8, [&](size_t index, size_t worker) {
        const Chunk& chunk = page.chunks[index];
        char* const bytes = static_cast<char*>(room_[chunk.array].data()) + chunk.bytes.begin;
        std::ifstream& file = files[worker];
        file.seekg(static_cast<std::streamoff>(chunk.place_in_file));
        file.read(bytes, static_cast<std::streamsize>(chunk.bytes.size()));
        if (!file || checksum(bytes, chunk.bytes.size()) != chunk.checksum) {
          throw std::system_error(
              std::make_error_code(std::errc::io_error),
              "the page " + page.path + " is damaged or gone; make the dataset anew");
        }
      });
}

void PageFiles::visit_all(const Workers& workers, const std::function<void(size_t)>& visit) {
  const std::scoped_lock lock(mutex_);
  const auto trade = [this](const Page& page) {
    for (size_t i = 0; i < room_.size(); ++i) std::swap(*page.arrays[i], room_[i]);
  };
  const auto fetch_after = [this](size_t index) {
    for (size_t i = 0; i < kPagesAhead; ++i)
      fetch(pages_[(index + kPagesAhead + i) % pages_.size()]);
  };
  std::future<void> fetching;
  for (size_t index = 0; index < pages_.size(); ++index) {
    // By the default policy, a fetch for which no thread can start is skipped.
    if (index % kPagesAhead == 0) fetching = std::async(fetch_after, index);
    read(pages_[index], workers);
    trade(pages_[index]);
    try {
      visit(index);
    } catch (...) {
      trade(pages_[index]);
      throw;
    }
    trade(pages_[index]);
  }
}

}  // namespace gradwood
