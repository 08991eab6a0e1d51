#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace foveal {

// The tightest limits of a process's control groups, v1 or v2, and of all the groups above them.
struct CgroupLimits {
  // Its quota in whole CPUs, at least 1. One more thread would be throttled in every period.
  std::optional<int64_t> cpus;
  std::optional<int64_t> memory_bytes;
};

// From proc/self and the mounts that it names, all below `root`.
CgroupLimits read_cgroup_limits(const std::filesystem::path& root);

// This process's, as they were on the first call.
const CgroupLimits& cgroup_limits();

}  // namespace foveal
