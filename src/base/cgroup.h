// The limits that a container or a scheduler sets through Linux's control groups, version 1 or 2.
#pragma once

#include <string>

namespace gpubayes {

// Each is the least over this process's group and all those above it, or infinity.
struct CgroupLimits {
  double cpus;
  double memory;  // This is in bytes.
};

// `root` is put before every path, so that a test can supply /proc and /sys.
CgroupLimits read_cgroup_limits(const std::string& root = "");

}  // namespace gpubayes
