// For tests and benchmarks of the scan of sorted columns: switches, which never change the model,
// and counts of its work.
#pragma once

#include <atomic>
#include <cstddef>

namespace gradwood {

struct ScanProbe {
  bool bounds = true;
  bool prefetches = true;

  std::atomic<size_t> offered{0};    // entries that a scan without the bound would walk
  std::atomic<size_t> walked{0};     // entries whose node was looked up
  std::atomic<size_t> evaluated{0};  // entries whose gradient was fetched
};

}  // namespace gradwood
