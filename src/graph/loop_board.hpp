#pragma once

// Where the workers that walk a plan claim the windows of its loops. Each of them calls each
// kernel, and its parallel_for does that worker's share. Whoever then has to wait takes the shares
// that nobody has begun. So any one worker would finish the walk alone.

#include <span>

#include "core/memory.hpp"
#include "core/scheduler.hpp"

namespace foveal::graph {

// What a kernel that is_only_loops() asks of an executor.
struct LoopCount {
  int loops = 0;
  // Whether any is worth a second worker.
  bool is_wide = false;
};

// `run` is called with an executor that only counts.
LoopCount count_loops(const Executor& executor, FunctionRef<void(Executor&)> run);

class alignas(2 * cache_line) LoopBoard {
 public:
  static int64_t bytes_for(int64_t loops, int workers);

  // For all the threads of `executor`, and the steps before `end`.
  LoopBoard(const Executor& executor, int64_t loops, size_t end, std::byte* memory);

  size_t end() const { return end_.load(std::memory_order_relaxed); }
  // Workers leave when they see this, each at its own step.
  void cancel() { end_.store(0, std::memory_order_relaxed); }

 private:
  friend class Walker;

  // In bytes, for a word of each loop.
  static int64_t row_bytes(int64_t loops, int64_t word);
  // Of the windows that are taken from a worker's share.
  uint16_t& counter(int worker, int64_t loop) const;

  int workers_;
  int64_t grain_;
  bool is_uneven_;
  int64_t counter_stride_;
  // Per loop. Workers poll the states alone, since each one that polls a line slows its writers.
  std::atomic<uint32_t>* states_;
  std::atomic<uint32_t>* finished_windows_;
  uint16_t* taken_;
  std::atomic<size_t> end_;
};

// One worker's executor.
class Walker final : public Scheduler {
 public:
  // All workers must give a step the same first three.
  struct Visit {
    // Among the board's.
    int64_t first_loop = 0;
    // Moves the shares to other workers, so that small steps that overlap do not meet on one.
    int shift = 0;
    // If not, the step may be unfinished afterwards, until a visit that waits.
    bool waits = true;
    // These are fetched while it waits.
    std::span<const std::byte> next_weights = {};
    // If not 0, a visit that waits tries to make this the board's end, which all then agree on.
    size_t new_end = 0;
  };

  Walker(LoopBoard& board, int worker) : board_(board), worker_(worker) {}

  int threads() const override { return board_.workers_; }
  int64_t grain() const override { return board_.grain_; }
  bool is_uneven() const override { return board_.is_uneven_; }
  void run(int count, FunctionRef<void(int)> worker) override;
  void loop(int64_t items, double item_cost, FunctionRef<void(Window, int)> work) override;

  // Before calling a kernel.
  void begin(const Visit& visit) { visit_ = visit; }

 private:
  void publish(int64_t loop, int windows, int64_t all);
  void prefetch_some();

  LoopBoard& board_;
  int worker_;
  Visit visit_;
  // Whether it found others' shares unclaimed the last time, and so does not wait for them to come.
  bool stands_in_ = false;
};

}  // namespace foveal::graph
