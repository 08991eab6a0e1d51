#pragma once

#include <atomic>

#include "core/window.hpp"

namespace foveal {

class Team;

// An executor of the library's own.
class Scheduler : public Executor {
 public:
  Scheduler* as_scheduler() final { return this; }

  // What parallel_for does on it, where it has several threads.
  virtual void loop(int64_t items, double item_cost, FunctionRef<void(Window, int)> work);
  // Null, or the threads that callers can lease.
  virtual Team* team() { return nullptr; }
};

// How a loop is shared out: each of the workers has an equal share of the windows.
struct LoopCut {
  // The least work for a worker, and for a window that others may take, in the executor's grains.
  struct Grains {
    double per_worker;
    double per_window;
  };
  // Balancing costs cache misses on every core, so short work is simply divided among equals.
  static constexpr Grains of_fork_and_join = {1, 10};

  LoopCut(const Executor& executor, int64_t item_count, double item_cost,
          Grains least = of_fork_and_join);

  // Whether those that are done should take windows from the others.
  bool is_balanced() const { return windows > workers; }

  // Calls `work(window)` for the windows of a share that nobody has taken, and returns their
  // number. The share's `counter` begins at 0.
  template <class Work>
  int claim(int share, uint16_t& counter, const Work& work) const {
    const std::atomic_ref taken(counter);
    const Window own = Window{0, windows}.part(share, workers);
    int claimed = 0;
    while (taken.load(std::memory_order_relaxed) < own.size()) {
      const int64_t index = own.begin + taken.fetch_add(1, std::memory_order_relaxed);
      if (index >= own.end) break;
      work(Window{0, items}.part(index, windows));
      ++claimed;
    }
    return claimed;
  }

  int64_t items;
  int workers;
  int64_t windows;
};

}  // namespace foveal
