// The threads of one parallel region. A task may itself have tasks to share, as a booster has its
// classes and a tree its rows. It offers them to the team, and threads that are out of work help.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/index.h"

namespace gradwood {

// Tasks to run once each. A thread starts on its own stretch of them, so that pass after pass it
// meets the same rows in its cache, and then goes on to the others' stretches.
class SharedTasks {
 public:
  using Task = std::function<void(size_t index, size_t thread)>;

  SharedTasks(size_t tasks, size_t threads, const Task& task)
      : task_(task), stretches_(threads), unfinished_(tasks) {
    for (size_t thread = 0; thread < threads; ++thread) {
      stretches_[thread].next = piece(tasks, threads, thread).begin;
      stretches_[thread].end = piece(tasks, threads, thread).end;
    }
  }

  // Runs tasks until none is left to begin. After an exception, they are only counted off.
  void work(size_t thread) noexcept {
    size_t taken = 0;
    for (size_t offset = 0; offset < stretches_.size(); ++offset) {
      Stretch& stretch = stretches_[(thread + offset) % stretches_.size()];
      while (stretch.next < stretch.end) {
        const size_t index = stretch.next++;
        if (index >= stretch.end) break;
        ++taken;
        try {
          if (!failed_) task_(index, thread);
        } catch (...) {
          if (!failed_.exchange(true)) error_ = std::current_exception();
        }
      }
    }
    if (taken > 0) unfinished_ -= taken;
  }

  bool is_finished() const { return unfinished_ == 0; }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct alignas(kCacheLine) Stretch {
    std::atomic<size_t> next{0};
    size_t end = 0;
  };

  const Task& task_;
  std::vector<Stretch> stretches_;
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
  alignas(kCacheLine) std::atomic<size_t> unfinished_;
};

class Team {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr size_t kLevels = 3;  // of tasks within tasks

  // Where a thread is: in a task of level 0, the region's own, or of a deeper one.
  struct Place {
    Team* team = nullptr;
    size_t thread = 0;
    size_t level = 0;
  };
  static Place& here() {
    thread_local Place place;
    return place;
  }

  explicit Team(size_t threads) : threads_(threads), offers_((kLevels - 1) * threads) {}

  size_t threads() const { return threads_; }
  size_t idle() const { return idle_; }

  // What each thread of the region does. Returns the time that it spent on tasks.
  Clock::duration join(SharedTasks& tasks, size_t thread) {
    const Clock::duration own = work(tasks, thread, 0);
    return own + help_until_finished(tasks, thread, 0);
  }

  // For a thread within a task. Returns when all these are finished.
  void offer(SharedTasks& tasks) {
    const Place place = here();
    Offer& own = offers_[place.level * threads_ + place.thread];
    own.tasks = &tasks;
    work(tasks, place.thread, place.level + 1);
    own.tasks = nullptr;
    help_until_finished(tasks, place.thread, place.level + 1);
    while (own.helpers > 0) std::this_thread::yield();
  }

 private:
  // Its tasks stay alive for as long as it has helpers.
  struct alignas(kCacheLine) Offer {
    std::atomic<SharedTasks*> tasks{nullptr};
    std::atomic<size_t> helpers{0};
  };

  Clock::duration work(SharedTasks& tasks, size_t thread, size_t level) {
    const Clock::time_point start = Clock::now();
    const Place before = std::exchange(here(), {this, thread, level});
    tasks.work(thread);
    here() = before;
    return Clock::now() - start;
  }

  // Only with deeper tasks, since the thread may hold scratch space of the levels above.
  Clock::duration help_until_finished(const SharedTasks& awaited, size_t thread, size_t level) {
    Clock::duration busy{};
    if (awaited.is_finished()) return busy;
    for (++idle_; !awaited.is_finished(); std::this_thread::yield()) {
      for (size_t index = level * threads_; index < offers_.size(); ++index) {
        Offer& offer = offers_[index];
        if (offer.tasks == nullptr) continue;
        ++offer.helpers;
        if (SharedTasks* tasks = offer.tasks) {
          --idle_;
          busy += work(*tasks, thread, 1 + index / threads_);
          ++idle_;
          // None is left to begin, so nobody else need look.
          offer.tasks.compare_exchange_strong(tasks, nullptr);
        }
        --offer.helpers;
      }
    }
    --idle_;
    return busy;
  }

  const size_t threads_;
  std::vector<Offer> offers_;  // for each level below the first, one of each thread
  alignas(kCacheLine) std::atomic<size_t> idle_{0};
};

}  // namespace gradwood
