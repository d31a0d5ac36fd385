#include "core/workers.h"

#include <atomic>
#include <exception>
#include <thread>
#include <utility>

#include "core/contention.h"
#include "core/cpu_quota.h"
#include "core/team.h"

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

Contention& contention() {
  thread_local Contention own;
  return own;
}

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
bool is_in_region() { return omp_in_parallel() != 0; }
#else
size_t team_size(size_t /*requested*/) { return 1; }
size_t this_worker() { return 0; }
bool is_in_region() { return false; }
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

void run_in_team(SharedTasks& tasks, size_t threads) {
  Team team(threads);
  std::atomic<Clock::rep> busy{0};
  const bool has_new_threads = std::exchange(last_team, threads) < threads;
  const Clock::time_point start = Clock::now();
#ifdef _OPENMP
#pragma omp parallel num_threads(static_cast<int>(threads))
#endif
  {
    if (has_new_threads) prepare_to_throw();
    busy += team.join(tasks, this_worker()).count();
  }
  contention().record(threads, start, Clock::now(), Clock::duration(busy));
}

}  // namespace

#ifdef _OPENMP
bool built_with_openmp() { return true; }
#else
bool built_with_openmp() { return false; }
#endif

Workers::Workers(size_t threads, std::function<void()> poll)
    : count_(team_size(threads)), poll_(std::move(poll)) {}

void Workers::poll() const {
  if (poll_ && Team::here().thread == 0) poll_();
}

size_t Workers::count_for(size_t cost) const {
  constexpr size_t kWorthOffering = 500'000;  // in case a thread falls idle meanwhile
  if (cost < kWorthSharing) return 1;
  const Team::Place& place = Team::here();
  if (place.team == nullptr) return is_in_region() ? 1 : count_;
  if (place.team->threads() > count_ || place.level + 1 == Team::kLevels) return 1;
  return cost >= kWorthOffering ? place.team->threads() : 1 + place.team->idle();
}

void Workers::run(size_t tasks, size_t threads,
                  const std::function<void(size_t, size_t)>& task) const {
  const auto run_one = [&](size_t index, size_t worker) {
    task(index, worker);
    if (worker == 0) poll();
  };
  const Team::Place place = Team::here();
  const bool is_outermost = place.team == nullptr;
  if (is_outermost && threads > 1 && tasks > 1) threads = contention().team(threads, Clock::now());
  if (threads == 1 || tasks <= 1 || (is_outermost && !can_start(threads))) {
    const size_t worker = place.thread < count_ ? place.thread : 0;
    for (size_t index = 0; index < tasks; ++index) run_one(index, worker);
    return;
  }
  const SharedTasks::Task each = std::cref(run_one);
  SharedTasks shared(tasks, is_outermost ? threads : place.team->threads(), each);
  is_outermost ? run_in_team(shared, threads) : place.team->offer(shared);
  shared.rethrow();
}

}  // namespace gradwood
