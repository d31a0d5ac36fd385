// Decides how many threads to wake when other programs want the CPUs too.
//
// A team waits for its last member, and one that has lost its CPU is a whole time slice late. So
// this keeps account of the time that sharing has saved. Once sharing has lost time instead, the
// team is halved for a while, and for longer each time that it happens again at once.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace gradwood {

class Contention {
 public:
  using Clock = std::chrono::steady_clock;

  size_t team(size_t wanted, Clock::time_point now) const {
    return now < limited_until_ ? std::min(wanted, limit_) : wanted;
  }

  // Of a parallel region: `busy` is the time that all its threads spent on tasks.
  void record(size_t team, Clock::time_point start, Clock::time_point end, Clock::duration busy) {
    saved_ = std::min<Clock::duration>(saved_ + busy - (end - start), kMostSaved);
    if (saved_ > -kMostLost) return;
    const bool is_again = end < limited_until_ + pause_;
    pause_ = is_again ? std::min<Clock::duration>(2 * pause_, kLongestPause) : kShortestPause;
    limited_until_ = end + pause_;
    limit_ = team / 2;
    saved_ = {};
  }

 private:
  static constexpr std::chrono::milliseconds kMostSaved{20};
  static constexpr std::chrono::milliseconds kMostLost{3};
  static constexpr std::chrono::milliseconds kShortestPause{50};
  static constexpr std::chrono::milliseconds kLongestPause{800};

  Clock::duration saved_{};
  Clock::duration pause_{};
  Clock::time_point limited_until_;
  size_t limit_ = SIZE_MAX;
};

}  // namespace gradwood
