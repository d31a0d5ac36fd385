#include "core/cpu_quota.h"

#include <algorithm>
#include <cstdint>
#include <fstream>

#include "core/index.h"

namespace gradwood {
namespace {

// "No limit" is written "max" in version 2 and -1 in version 1; neither reads as a positive number.
size_t read_limit(std::istream& quota_text, std::istream& period_text) {
  int64_t quota = 0;
  int64_t period = 0;
  quota_text >> quota;
  period_text >> period;
  if (quota <= 0 || period <= 0) return SIZE_MAX;
  return ceil_div(static_cast<size_t>(quota), static_cast<size_t>(period));
}

size_t limit_of_group(const std::string& mount, const std::string& group) {
  std::ifstream both(mount + group + "/cpu.max");
  std::ifstream quota(mount + "/cpu" + group + "/cpu.cfs_quota_us");
  std::ifstream period(mount + "/cpu" + group + "/cpu.cfs_period_us");
  return std::min(read_limit(both, both), read_limit(quota, period));
}

}  // namespace

size_t cpu_quota(const std::string& root) {
  const std::string mount = root + "sys/fs/cgroup";
  size_t cpus = limit_of_group(mount, "");
  std::ifstream memberships(root + "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // A line is "id:controllers:/group", and a group is bound by its ancestors' limits too.
    const size_t colon = line.find(":/");
    if (colon == std::string::npos) continue;
    for (auto group = line.substr(colon + 1); !group.empty(); group.resize(group.rfind('/'))) {
      cpus = std::min(cpus, limit_of_group(mount, group));
    }
  }
  return cpus;
}

}  // namespace gradwood
