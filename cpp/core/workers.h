// All of the engine's threading. Work is cut into tasks whose results must not depend on which
// worker runs them; an exception from a task is rethrown on the calling thread.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "core/communicator.h"
#include "core/index.h"

namespace gradwood {

bool built_with_openmp();

class Workers {
 public:
  // `threads` of 0 takes the CPUs that this process may use. `poll` runs on the calling thread
  // between tasks, and cancels the work by throwing.
  explicit Workers(size_t threads, std::function<void()> poll = {});

  size_t count() const { return count_; }

  // The other processes that take part.
  const Communicator& peers() const { return peers_; }
  void join(Communicator peers) { peers_ = std::move(peers); }

  // How many workers are worth waking for work of about this many nanoseconds. Within a shared task
  // that depends on how many are idle, so scratch space must be for count().
  size_t count_for(size_t cost) const;

  // Calls task(index, worker) for each index. `cost` is a rough total in nanoseconds.
  template <class Task>
  void for_each(size_t tasks, size_t cost, const Task& task) const {
    run(tasks, count_for(cost), std::cref(task));
  }

  // Calls task(range, worker) on consecutive ranges of `block` items. The ranges are the same for
  // any number of workers, so a sum taken block by block is too.
  template <class Task>
  void for_blocks(size_t items, size_t block, size_t cost_per_item, const Task& task) const {
    for_each(ceil_div(items, block), items * cost_per_item, [&](size_t index, size_t worker) {
      task(Range{index * block, std::min(items, (index + 1) * block)}, worker);
    });
  }

  // For a long task to call now and then.
  void poll() const;

  // One make() for each worker, as scratch space.
  template <class Make>
  auto each(const Make& make) const {
    std::vector<decltype(make())> all;
    all.reserve(count_);
    for (size_t worker = 0; worker < count_; ++worker) all.push_back(make());
    return all;
  }

 private:
  static constexpr size_t kWorthSharing = 30'000;

  void run(size_t tasks, size_t threads, const std::function<void(size_t, size_t)>& task) const;

  size_t count_;
  std::function<void()> poll_;
  Communicator peers_;
};

}  // namespace gradwood
