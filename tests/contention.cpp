// Plays a small fit on two threads against a made-up clock, and prints its time over that of one
// thread. The argument is how many microseconds late the second thread is for each region.
#include "core/contention.h"

#include <iostream>
#include <string>

int main(int, char** arguments) {
  using std::chrono::microseconds;
  constexpr int kRegions = 20000;
  const microseconds work(100);
  const microseconds late(std::stoi(arguments[1]));
  gradwood::Contention contention;
  gradwood::Contention::Clock::time_point now;
  for (int region = 0; region < kRegions; ++region) {
    const auto start = now;
    const size_t team = contention.team(2, start);
    now += team == 1 ? work : work / 2 + late;
    if (team > 1) contention.record(team, start, now, work);
  }
  std::cout << std::chrono::duration<double>(now.time_since_epoch()) / (kRegions * work) << '\n';
}
