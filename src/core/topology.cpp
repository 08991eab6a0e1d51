#include "core/topology.hpp"

#include <sched.h>
#include <fstream>
#include <set>
#include <thread>

namespace foveal {

std::vector<int> allowed_cpus() {
  cpu_set_t allowed;
  const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const size_t count =
      is_known ? CPU_COUNT(&allowed) : std::max(std::thread::hardware_concurrency(), 1U);
  std::vector<int> cpus;
  for (int cpu = 0; cpus.size() < count; ++cpu) {
    if (!is_known || CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

Topology::Topology(const std::filesystem::path& folder) {
  std::error_code absent;
  for (int cpu = 0; exists(folder / ("cpu" + std::to_string(cpu)), absent); ++cpu) {
    const std::filesystem::path own = folder / ("cpu" + std::to_string(cpu));
    int value = 0;
    if (std::ifstream(own / "topology/thread_siblings_list") >> value) first_siblings_[cpu] = value;
    if (std::ifstream(own / "cpu_capacity") >> value) capacities_[cpu] = value;
  }
}

int Topology::cores_of(std::span<const int> cpus) const {
  std::set<int> cores;
  for (const int cpu : cpus) {
    cores.insert(first_siblings_.contains(cpu) ? first_siblings_.at(cpu) : cpu);
  }
  return static_cast<int>(cores.size());
}

bool Topology::is_uneven(std::span<const int> cpus) const {
  std::set<int> capacities;
  for (const int cpu : cpus) {
    if (capacities_.contains(cpu)) capacities.insert(capacities_.at(cpu));
  }
  return capacities.size() > 1;
}

}  // namespace foveal
