#include "core/workers.h"

#include <atomic>
#include <exception>
#include <thread>
#include <utility>

#include "core/buffer.h"
#include "core/contention.h"
#include "core/cpu_quota.h"

#ifdef _OPENMP
#include <omp.h>
#endif
#if defined(_LIBGOMP_OMP_LOCK_DEFINED) && defined(__unix__)
#include <pthread.h>
#endif

namespace gradwood {
namespace {

// OpenMP keeps the threads of each caller's last team.
thread_local size_t last_team = 1;

using Clock = Contention::Clock;

thread_local Contention contention;

#if defined(_LIBGOMP_OMP_LOCK_DEFINED) && defined(__unix__)
// After a fork, libgomp waits for threads that the child does not have. Ending them just before
// makes both processes start new ones on demand.
void end_threads() {
  omp_pause_resource_all(omp_pause_hard);
  last_team = 1;
}
[[maybe_unused]] const int kForkHandler = pthread_atfork(end_threads, nullptr, nullptr);
#endif

#ifdef _OPENMP
size_t team_size(size_t requested) {
  constexpr size_t kMostThreads = 256;  // more would gain nothing
  if (requested > 0) return std::min(requested, kMostThreads);
  static const size_t quota = cpu_quota("/");
  const auto allowed = static_cast<size_t>(std::min(omp_get_num_procs(), omp_get_max_threads()));
  return std::min({allowed, quota, kMostThreads});
}
size_t this_worker() { return static_cast<size_t>(omp_get_thread_num()); }
#else
size_t team_size(size_t /*requested*/) { return 1; }
size_t this_worker() { return 0; }
#endif

// OpenMP ends the process if it cannot start a thread, so ordinary threads try first.
bool can_start(size_t team) {
  if (team <= last_team) return true;
  std::vector<std::thread> trials;
  trials.reserve(team - last_team);
  bool has_room = true;
  try {
    while (last_team + trials.size() < team) trials.emplace_back([] {});
  } catch (const std::exception&) {
    has_room = false;
  }
  for (std::thread& trial : trials) trial.join();
  return has_room;
}

// A thread's first exception allocates its record of them, and ends the process if it cannot.
void prepare_to_throw() { [[maybe_unused]] const volatile int count = std::uncaught_exceptions(); }

// Each worker starts on its own stretch of the tasks, so that pass after pass it meets the same
// rows in its cache, and then helps with the others' stretches.
struct alignas(kCacheLine) Stretch {
  std::atomic<size_t> next{0};
  size_t end = 0;
  Clock::duration busy{};  // of the worker that starts here
};

}  // namespace

#ifdef _OPENMP
bool built_with_openmp() { return true; }
bool Workers::is_in_task() { return omp_in_parallel() != 0; }
#else
bool built_with_openmp() { return false; }
bool Workers::is_in_task() { return false; }
#endif

Workers::Workers(size_t threads, std::function<void()> poll)
    : count_(team_size(threads)), poll_(std::move(poll)) {}

void Workers::run(size_t tasks, size_t team,
                  const std::function<void(size_t, size_t)>& task) const {
  const auto run_one = [&](size_t index, size_t worker) {
    task(index, worker);
    if (worker == 0) poll();
  };
  if (team > 1 && tasks > 1) team = contention.team(team, Clock::now());
  if (team == 1 || tasks <= 1 || !can_start(team)) {
    for (size_t index = 0; index < tasks; ++index) run_one(index, 0);
    return;
  }

  std::vector<Stretch> stretches(team);
  for (size_t worker = 0; worker < team; ++worker) {
    stretches[worker].next = piece(tasks, team, worker).begin;
    stretches[worker].end = piece(tasks, team, worker).end;
  }
  std::atomic<bool> failed{false};
  std::exception_ptr error;
  const bool has_new_threads = std::exchange(last_team, team) < team;
  const Clock::time_point start = Clock::now();
#ifdef _OPENMP
#pragma omp parallel num_threads(static_cast<int>(team))
#endif
  {
    const size_t worker = this_worker();
    if (has_new_threads) prepare_to_throw();
    const Clock::time_point arrival = Clock::now();
    try {
      for (size_t offset = 0; offset < team; ++offset) {
        Stretch& stretch = stretches[(worker + offset) % team];
        while (stretch.next < stretch.end && !failed) {
          const size_t index = stretch.next++;
          if (index < stretch.end) run_one(index, worker);
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
    stretches[worker].busy = Clock::now() - arrival;
  }
  Clock::duration busy{};
  for (const Stretch& stretch : stretches) busy += stretch.busy;
  contention.record(team, start, Clock::now(), busy);
  if (error) std::rethrow_exception(error);
}

}  // namespace gradwood
