#pragma once

#include <atomic>
#include <chrono>

namespace foveal::graph {

// How many workers a plan should have. Passing a small model's maps between cores can cost more
// than sharing the work gains, and by how much depends on which cores the threads happen to have.
// So now and then a few runs try half or twice as many, and the faster number stays.
class WorkerLimit {
 public:
  using Duration = std::chrono::nanoseconds;

  explicit WorkerLimit(int most) : most_(most), best_(most), next_(most) {}

  // For the next run.
  int next() const { return next_.load(std::memory_order_relaxed); }
  // Of a run that had its device to itself.
  void record(int limit, Duration time);

 private:
  struct Burst {
    int runs = 0;
    Duration total{};
    Duration fastest = Duration::max();
  };

  void begin_trial();
  void end_trial();

  int most_;
  int best_;
  std::atomic<int> next_;
  // The rest belongs to whoever sets this.
  std::atomic_flag is_recording_;
  bool tries_fewer_ = true;
  // In the runs' own time.
  Duration pause_{};
  Duration until_trial_{};
  Burst usual_;
  Burst trial_;
};

}  // namespace foveal::graph
