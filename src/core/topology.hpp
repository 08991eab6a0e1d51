#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <vector>

namespace foveal {

// Those that this thread may run on.
std::vector<int> allowed_cpus();

// What Linux says of the machine's CPUs. One that it does not describe counts as a usual core.
class Topology {
 public:
  // The folder of cpu0, cpu1 and so on.
  explicit Topology(const std::filesystem::path& folder);

  // Siblings share their core's multipliers and caches, so they count as one.
  int cores_of(std::span<const int> cpus) const;
  // Whether there are big and little cores among them.
  bool is_uneven(std::span<const int> cpus) const;

 private:
  // By CPU.
  std::map<int, int> first_siblings_;
  std::map<int, int> capacities_;
};

}  // namespace foveal
