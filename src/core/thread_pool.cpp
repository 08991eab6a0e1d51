#include <sched.h>
#include <atomic>
#include <fstream>
#include <set>

#include "core/cgroup.hpp"
#include "core/errors.hpp"
#include "core/fork.hpp"
#include "core/team.hpp"

namespace foveal {

namespace {

constexpr int max_threads = 1024;

int allowed_cpu_count() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

// Linux rates each core where they differ.
bool has_uneven_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return false;
  std::set<int> capacities;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    int capacity = 0;
    if (CPU_ISSET(cpu, &allowed) &&
        std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/cpu_capacity", cpu)) >> capacity) {
      capacities.insert(capacity);
    }
  }
  return capacities.size() > 1;
}

class ThreadPool final : public Executor {
 public:
  explicit ThreadPool(int threads)
      : threads_(threads), is_uneven_(threads > 1 && has_uneven_cores()) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() override {
    if (team_generation_ == process_generation()) delete team_;
  }

  int threads() const override { return threads_; }
  bool is_uneven() const override { return is_uneven_; }

  void run(int count, FunctionRef<void(int)> worker) override {
    const unsigned generation = process_generation();
    // While another thread has the pool, doing the work alone beats waiting for it.
    if (busy_generation_.exchange(generation, std::memory_order_acquire) == generation) {
      for (int i = 0; i < count; ++i) worker(i);
      return;
    }
    if (team_generation_ != generation) {
      // More threads than CPUs could only take turns.
      team_ = new Team(std::min(threads_, allowed_cpu_count()) - 1);
      team_generation_ = generation;
    }
    team_->run(count, worker);
    busy_generation_.store(0, std::memory_order_release);
  }

 private:
  int threads_;
  bool is_uneven_;
  // An inherited team is abandoned: ending it would wait for threads that are not here.
  Team* team_ = nullptr;
  unsigned team_generation_ = 0;
  std::atomic<unsigned> busy_generation_{0};
};

}  // namespace

int default_thread_count() {
  return static_cast<int>(std::min<int64_t>(
      {allowed_cpu_count(), cgroup_limits().cpus.value_or(max_threads), max_threads}));
}

std::shared_ptr<Executor> make_thread_pool(int threads) {
  if (threads < 1 || threads > max_threads) {
    invalid("threads: expected 1 to {}, got {}", max_threads, threads);
  }
  return std::make_shared<ThreadPool>(threads);
}

}  // namespace foveal
