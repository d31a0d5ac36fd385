#include "data/page_files.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <future>
#include <system_error>
#include <utility>

#include "core/random.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 17U;  // checked while it is still in cache

// Fletcher's two sums, of 64-bit words, in as many lanes as a cache line has.
uint64_t add_to_checksum(uint64_t checksum, const char* bytes, size_t count) {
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
    RandomKey key(checksum);
    for (size_t lane = 0; lane < kWords; ++lane)
      key = key.with(sums[lane]).with(sums_of_sums[lane]);
    for (size_t i = whole; i < count; ++i) key = key.with(static_cast<unsigned char>(bytes[i]));
    return key.bits();
  });
}

// Calls move(bytes, count) on the pieces of an array, and returns the checksum with them.
template <class Move>
uint64_t in_chunks(const AlignedBytes& array, size_t size, uint64_t checksum, const Move& move) {
  for (size_t first = 0; first < size; first += kChunkBytes) {
    char* const bytes = static_cast<char*>(array.data()) + first;
    const size_t count = std::min(kChunkBytes, size - first);
    move(bytes, static_cast<std::streamsize>(count));
    checksum = add_to_checksum(checksum, bytes, count);
  }
  return checksum;
}

}  // namespace

std::string PageFiles::path_of(size_t page) const {
  return folder_ + "/" + std::to_string(page) + ".page";
}

void PageFiles::store(std::vector<AlignedBytes*> arrays) {
  const std::string path = path_of(pages_.size());
  Page page{std::move(arrays), {}};
  std::ofstream file(path, std::ios::binary);
  for (AlignedBytes* array : page.arrays) {
    page.checksum = in_chunks(*array, page.sizes.emplace_back(array->size()), page.checksum,
                              [&](char* bytes, auto count) { file.write(bytes, count); });
  }
  file.close();
  if (!file) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot write the page " + path + "; give a cache_dir with more room");
  }
  for (AlignedBytes* array : page.arrays) *array = {};
  pages_.push_back(std::move(page));
}

void PageFiles::read(size_t page, std::vector<AlignedBytes>& room) const {
  const std::vector<size_t>& sizes = pages_[page].sizes;
  room.resize(sizes.size());
  std::ifstream file(path_of(page), std::ios::binary);
  uint64_t checksum = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (room[i].size() < sizes[i]) room[i] = AlignedBytes(sizes[i]);
    checksum = in_chunks(room[i], sizes[i], checksum,
                         [&](char* bytes, auto count) { file.read(bytes, count); });
  }
  if (!file || checksum != pages_[page].checksum) {
    throw std::system_error(
        std::make_error_code(std::errc::io_error),
        "the page " + path_of(page) + " is damaged or gone; make the dataset anew");
  }
}

void PageFiles::visit_all(const std::function<void(size_t)>& visit) {
  const std::scoped_lock lock(mutex_);
  const auto trade = [this](size_t page) {
    for (size_t i = 0; i < pages_[page].arrays.size(); ++i)
      std::swap(*pages_[page].arrays[i], rooms_[page % 2][i]);
  };
  read(0, rooms_[0]);
  for (size_t page = 0; page < pages_.size(); ++page) {
    std::future<void> next;
    if (page + 1 < pages_.size())
      next = std::async(std::launch::async, [=] { read(page + 1, rooms_[(page + 1) % 2]); });
    trade(page);
    visit(page);
    trade(page);
    if (next.valid()) next.get();
  }
}

}  // namespace gradwood
