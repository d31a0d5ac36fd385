// Takes the place of core/workers.cpp. It runs every task on one thread, times it, and adds up what
// a team would have saved. A region lasts as long as its tasks do when each goes to the first free
// thread, with all the team's help on any tasks of their own, but no less than its work over the
// team. That sees serial code and imbalance, but not locks, caches or memory bandwidth.
#include <algorithm>
#include <chrono>
#include <vector>

#include "core/team.h"
#include "core/workers.h"

namespace gradwood {
namespace {

constexpr double kSecondsToMeet = 2e-6;

double saved = 0;
size_t level = 0;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

bool built_with_openmp() { return true; }

Workers::Workers(size_t threads, std::function<void()> poll)
    : count_(std::max<size_t>(threads, 1)), poll_(std::move(poll)) {}

void Workers::poll() const { static_cast<void>(poll_); }

size_t Workers::count_for(size_t cost) const {
  return cost < kWorthSharing || level == Team::kLevels ? 1 : count_;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void Workers::run(size_t tasks, size_t threads,
                  const std::function<void(size_t, size_t)>& task) const {
  if (threads == 1 || tasks <= 1) {
    for (size_t index = 0; index < tasks; ++index) task(index, 0);
    return;
  }
  std::vector<double> busy(threads);
  const double saved_before = saved;
  double work = 0;
  ++level;
  for (size_t index = 0; index < tasks; ++index) {
    const double start = now();
    saved = 0;
    task(index, index * threads / tasks);
    const double seconds = now() - start;
    work += seconds;
    *std::min_element(busy.begin(), busy.end()) += seconds - saved;
  }
  --level;
  const double longest = *std::max_element(busy.begin(), busy.end());
  saved =
      saved_before + work - std::max(longest, work / static_cast<double>(threads)) - kSecondsToMeet;
}

}  // namespace gradwood

extern "C" __attribute__((visibility("default"))) double saved_seconds() { return gradwood::saved; }
