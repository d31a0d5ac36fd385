// A container's CPU quota, which OpenMP does not see: more threads than it allows only wait.
#pragma once

#include <cstddef>
#include <string>

namespace gradwood {

// The CPUs that Linux control groups grant this process, rounded up; SIZE_MAX without a limit.
// `root` is the folder that holds proc/ and sys/, with its final slash.
size_t cpu_quota(const std::string& root);

}  // namespace gradwood
