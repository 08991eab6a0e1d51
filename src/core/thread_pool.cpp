#include <atomic>

#include "core/cgroup.hpp"
#include "core/errors.hpp"
#include "core/fork.hpp"
#include "core/scheduler.hpp"
#include "core/team.hpp"
#include "core/topology.hpp"

namespace foveal {

namespace {

constexpr int max_threads = 1024;

const Topology& topology() {
  return computed_once([] { return Topology("/sys/devices/system/cpu"); });
}

class ThreadPool final : public Scheduler {
 public:
  explicit ThreadPool(int threads)
      : threads_(threads), is_uneven_(threads > 1 && topology().is_uneven(allowed_cpus())) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() override {
    if (team_generation_ == process_generation()) delete team_;
  }

  int threads() const override { return threads_; }
  bool is_uneven() const override { return is_uneven_; }
  void run(int count, FunctionRef<void(int)> worker) override { team()->run(count, worker); }

  Team* team() override {
    const unsigned generation = process_generation();
    if (team_generation_.load(std::memory_order_acquire) == generation) return team_;
    const std::scoped_lock lock(mutex_);
    if (team_generation_ != generation) {
      // More threads than CPUs could only take turns.
      team_ = new Team(std::min(threads_, static_cast<int>(allowed_cpus().size())) - 1);
      team_generation_ = generation;
    }
    return team_;
  }

 private:
  int threads_;
  bool is_uneven_;
  ForkSafeMutex mutex_;
  // An inherited team is abandoned: ending it would wait for threads that are not here.
  Team* team_ = nullptr;
  std::atomic<unsigned> team_generation_ = 0;
};

}  // namespace

int default_thread_count() {
  return static_cast<int>(
      std::min<int64_t>({topology().cores_of(allowed_cpus()),
                         cgroup_limits().cpus.value_or(max_threads), max_threads}));
}

std::shared_ptr<Executor> make_thread_pool(int threads) {
  if (threads < 1 || threads > max_threads) {
    invalid("threads: expected 1 to {}, got {}", max_threads, threads);
  }
  return std::make_shared<ThreadPool>(threads);
}

}  // namespace foveal
