// The bins of a table's pages, kept in a file each. A page has its memory only during a visit, and
// meanwhile a thread reads the next one. Every reading is checked against a checksum, since the
// kernels trust the bins.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "core/buffer.h"

namespace gradwood {

class PageFiles {
 public:
  // The caller makes the folder, and removes it.
  explicit PageFiles(std::string folder) : folder_(std::move(folder)) {}

  // Writes one more page's arrays, and frees them. They must stay where they are.
  void store(std::vector<AlignedBytes*> arrays);

  // Calls visit(page) for each in turn, with its arrays filled.
  void visit_all(const std::function<void(size_t)>& visit);

 private:
  struct Page {
    std::vector<AlignedBytes*> arrays;
    std::vector<size_t> sizes;
    uint64_t checksum = 0;
  };

  std::string path_of(size_t page) const;
  void read(size_t page, std::vector<AlignedBytes>& room) const;

  std::string folder_;
  std::vector<Page> pages_;
  std::array<std::vector<AlignedBytes>, 2> rooms_;  // for the page in use and the next
  std::mutex mutex_;                                // one visit at a time
};

}  // namespace gradwood
