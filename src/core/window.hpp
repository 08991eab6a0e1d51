#pragma once

#include <cstdint>

#include "foveal/executor.hpp"

namespace foveal {

// A range of a kernel's work items: rows, tiles or boxes of its output. What an item yields never
// depends on the window that it is in, so results do not depend on the thread count.
struct Window {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  // One of `count` nearly equal parts.
  Window part(int64_t index, int64_t count) const {
    const auto edge = [&](int64_t i) {
      return begin + size() / count * i + size() % count * i / count;
    };
    return {edge(index), edge(index + 1)};
  }
};

inline constexpr int max_workers = 256;

// The most workers that parallel_for uses.
int worker_count(const Executor& executor);

// How many equal parts keep all the workers busy to the end.
int share_count(const Executor& executor);

// Covers [0, items) with calls of `work(window, worker)`. Two calls with the same worker number
// never overlap, so it can index scratch memory. `item_cost` is a rough time in nanoseconds.
void parallel_for(Executor& executor, int64_t items, double item_cost,
                  FunctionRef<void(Window, int)> work);

// The same, with a call of `work(item, worker)` for each item.
template <class Work>
void for_each_item(Executor& executor, int64_t items, double item_cost, const Work& work) {
  parallel_for(executor, items, item_cost, [&](Window window, int worker) {
    for (int64_t item = window.begin; item < window.end; ++item) work(item, worker);
  });
}

}  // namespace foveal
