#include "core/cgroup.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "core/fork.hpp"

namespace foveal {

namespace {

using std::filesystem::path;

// v1 writes "no limit" as the largest multiple of the page size.
constexpr int64_t unlimited_bytes = int64_t{1} << 62;

bool lists(const std::string& list, const std::string& word) {
  return ("," + list + ",").find("," + word + ",") != std::string::npos;
}

// The process's group under a v1 controller, or for "" in v2. Empty if it has none.
path group_of(const path& root, const std::string& controller) {
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (lists(controllers, controller)) return group;
  }
  return {};
}

// mountinfo writes blanks and backslashes in octal, as in \040.
path unescaped(std::string text) {
  for (size_t at = 0; (at = text.find('\\', at)) != std::string::npos; ++at) {
    text.replace(at, 4, 1, static_cast<char>(std::strtol(text.substr(at + 1, 3).c_str(), {}, 8)));
  }
  return text;
}

// The folders of that group and of those above it, as far as they are mounted.
std::vector<path> folders_of(const path& root, const std::string& controller) {
  const path group = group_of(root, controller);
  std::vector<path> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::string skipped;
    std::string top_group;
    std::string mount_point;
    std::string type;
    std::string options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top_group >> mount_point;
    std::istringstream(line.substr(std::min(line.find(" - "), line.size()))) >> skipped >> type >>
        skipped >> options;
    if (controller.empty() ? type != "cgroup2" : type != "cgroup" || !lists(options, controller)) {
      continue;
    }
    // A container has only its own part of the tree mounted.
    const path below = group.lexically_relative(unescaped(top_group));
    if (below.empty() || *below.begin() == "..") continue;
    folders.push_back(root / unescaped(mount_point).relative_path());
    for (const path& name : below) folders.push_back(folders.back() / name);
  }
  return folders;
}

// 0 where the file is missing, or says "max".
int64_t number_in(const path& file) {
  int64_t number = 0;
  std::ifstream(file) >> number;
  return number;
}

// v1 also tells the limit of the groups above the mount.
int64_t inherited_memory_limit(const path& folder) {
  std::ifstream statistics(folder / "memory.stat");
  int64_t value = 0;
  for (std::string key; statistics >> key >> value;) {
    if (key == "hierarchical_memory_limit") return value;
  }
  return 0;
}

}  // namespace

CgroupLimits read_cgroup_limits(const path& root) {
  CgroupLimits limits;
  const auto limit_cpus = [&](int64_t quota, int64_t period) {
    if (quota <= 0 || period <= 0) return;
    limits.cpus = std::clamp<int64_t>(quota / period, 1, limits.cpus.value_or(INT64_MAX));
  };
  const auto limit_memory = [&](int64_t bytes) {
    if (bytes > 0 && bytes < limits.memory_bytes.value_or(unlimited_bytes)) {
      limits.memory_bytes = bytes;
    }
  };
  for (const path& folder : folders_of(root, "")) {
    int64_t quota = 0;
    int64_t period = 0;
    std::ifstream(folder / "cpu.max") >> quota >> period;
    limit_cpus(quota, period);
    limit_memory(number_in(folder / "memory.max"));
  }
  for (const path& folder : folders_of(root, "cpu")) {
    limit_cpus(number_in(folder / "cpu.cfs_quota_us"), number_in(folder / "cpu.cfs_period_us"));
  }
  for (const path& folder : folders_of(root, "memory")) {
    limit_memory(number_in(folder / "memory.limit_in_bytes"));
    limit_memory(inherited_memory_limit(folder));
  }
  return limits;
}

const CgroupLimits& cgroup_limits() {
  return computed_once([] { return read_cgroup_limits("/"); });
}

}  // namespace foveal
