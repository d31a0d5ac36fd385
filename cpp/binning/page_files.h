// The bins of a table's pages, kept in a file each. A page has its memory only during a visit, and
// meanwhile a thread has the next ones fetched from the disk. Every reading is checked against
// checksums, since the kernels trust the bins.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "core/buffer.h"
#include "core/workers.h"

namespace gradwood {

class PageFiles {
 public:
  // The caller makes the folder, and removes it.
  explicit PageFiles(std::string folder) : folder_(std::move(folder)) {}

  // Writes one more page's arrays, and frees them. They must stay where they are.
  void store(std::vector<AlignedBytes*> arrays);

  // Calls visit(page) for each in turn, with its arrays filled.
  void visit_all(const Workers& workers, const std::function<void(size_t)>& visit);

 private:
  // As much of an array as stays in cache to be checked.
  struct Chunk {
    size_t array;
    Range bytes;
    size_t place_in_file;
    uint64_t checksum;
  };
  struct Page {
    std::string path;
    std::vector<AlignedBytes*> arrays;
    std::vector<Chunk> chunks;
  };

  static void fetch(const Page& page);
  void read(const Page& page, const Workers& workers);

  std::string folder_;
  std::vector<Page> pages_;
  std::vector<AlignedBytes> room_;  // for each array of the page in use
  std::mutex mutex_;                // one visit at a time
};

}  // namespace gradwood
