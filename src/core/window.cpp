#include "core/window.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/memory.hpp"

namespace foveal {

namespace {

constexpr int max_workers = 256;
constexpr int64_t windows_per_worker = 8;
constexpr double grains_per_window = 10;

}  // namespace

int worker_count(const Executor& executor) {
  return std::clamp(executor.threads(), 1, max_workers);
}

int share_count(const Executor& executor) {
  const int workers = worker_count(executor);
  return workers > 1 && executor.is_uneven() ? workers * windows_per_worker : workers;
}

void parallel_for(Executor& executor, int64_t items, double item_cost,
                  FunctionRef<void(Window, int)> work) {
  const Window all{0, items};
  const int threads = worker_count(executor);
  const double grains = static_cast<double>(items) * item_cost /
                        static_cast<double>(std::max<int64_t>(executor.grain(), 1));
  const auto windows_of = [&](double size, int64_t most) {
    return std::min(items,
                    static_cast<int64_t>(std::min(grains / size, static_cast<double>(most))));
  };
  const auto workers = static_cast<int>(windows_of(1, threads));
  if (workers <= 1) {
    if (items > 0) work(all, 0);
    return;
  }

  // Balancing costs cache misses on every core, so short work is simply divided among equals.
  const int64_t windows =
      executor.is_uneven()
          ? windows_of(1, 2 * workers * windows_per_worker)
          : windows_of(grains_per_window, workers * windows_per_worker) / workers * workers;
  if (windows <= workers) {
    return executor.run(workers, [&](int worker) { work(all.part(worker, workers), worker); });
  }

  // Each worker starts on its own share, which the previous operator probably left in its cache,
  // and then helps the others, so that a slow core holds nobody up.
  struct alignas(cache_line) Share {
    int64_t next;
    int64_t end;
  };
  std::array<Share, max_workers> shares;
  for (int i = 0; i < workers; ++i) {
    const Window share = Window{0, windows}.part(i, workers);
    shares[i] = {share.begin, share.end};
  }
  executor.run(workers, [&](int worker) {
    for (int i = 0; i < workers; ++i) {
      Share& share = shares[(worker + i) % workers];
      const std::atomic_ref<int64_t> next(share.next);
      while (next.load(std::memory_order_relaxed) < share.end) {
        const int64_t index = next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) work(all.part(index, windows), worker);
      }
    }
  });
}

}  // namespace foveal
