#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>
#include <atomic>
#include <fstream>
#include <set>
#include <thread>

#include "core/errors.hpp"
#include "foveal/executor.hpp"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace foveal {

namespace {

// Changes in the child of a fork, which has none of the parent's worker threads.
unsigned process_generation() {
  static std::atomic<unsigned> generation{0};
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed) + 1;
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

// ThreadSanitizer cannot see how pthreadpool orders a job's start and end.
#ifdef __SANITIZE_THREAD__
void acquire(void* event) { __tsan_acquire(event); }
void release(void* event) { __tsan_release(event); }
#else
void acquire(void* /*event*/) {}
void release(void* /*event*/) {}
#endif

struct Job {
  FunctionRef<void(int)> worker;
  char done = 0;
};

class ThreadPool final : public Executor {
 public:
  explicit ThreadPool(int threads)
      : threads_(threads), is_uneven_(threads > 1 && has_uneven_cores()) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() override {
    if (pool_generation_ == process_generation()) pthreadpool_destroy(pool_);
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
    if (pool_generation_ != generation) {
      // An inherited pool cannot be destroyed: that would wait for threads that are not here.
      pool_ = pthreadpool_create(threads_);
      pool_generation_ = generation;
    }
    Job job{worker};
    release(&job.worker);
    const auto call = [](void* context, size_t i) {
      Job& given = *static_cast<Job*>(context);
      acquire(&given.worker);
      given.worker(static_cast<int>(i));
      release(&given.done);
    };
    pthreadpool_parallelize_1d(pool_, call, &job, count, 0);
    acquire(&job.done);
    busy_generation_.store(0, std::memory_order_release);
  }

 private:
  int threads_;
  bool is_uneven_;
  pthreadpool_t pool_ = nullptr;
  unsigned pool_generation_ = 0;
  std::atomic<unsigned> busy_generation_{0};
};

}  // namespace

int default_thread_count() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

std::shared_ptr<Executor> make_thread_pool(int threads) {
  expect(threads >= 1 && threads <= 1024, "threads", "1 to 1024", threads);
  return std::make_shared<ThreadPool>(threads);
}

}  // namespace foveal
