#include "core/window.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/memory.hpp"
#include "core/scheduler.hpp"

namespace foveal {

namespace {

constexpr int64_t windows_per_worker = 8;

void fork_and_join(Executor& executor, const LoopCut& cut, FunctionRef<void(Window, int)> work) {
  const Window all{0, cut.items};
  if (cut.workers == 1) return work(all, 0);
  if (!cut.is_balanced()) {
    return executor.run(cut.workers, [all, work, workers = cut.workers](int worker) {
      work(all.part(worker, workers), worker);
    });
  }

  // Each worker starts on its own share, which the previous operator probably left in its cache,
  // and then helps the others, so that a slow core holds nobody up.
  struct alignas(cache_line) Share {
    uint16_t taken;
  };
  std::array<Share, max_workers> shares;
  for (int i = 0; i < cut.workers; ++i) shares[i].taken = 0;
  executor.run(cut.workers, [&](int worker) {
    for (int i = 0; i < cut.workers; ++i) {
      const int share = (worker + i) % cut.workers;
      cut.claim(share, shares[share].taken, [&](Window window) { work(window, worker); });
    }
  });
}

}  // namespace

int worker_count(const Executor& executor) {
  return std::clamp(executor.threads(), 1, max_workers);
}

int share_count(const Executor& executor) {
  const int workers = worker_count(executor);
  return workers > 1 && executor.is_uneven() ? workers * windows_per_worker : workers;
}

LoopCut::LoopCut(const Executor& executor, int64_t item_count, double item_cost, Grains least)
    : items(item_count) {
  const double grains = static_cast<double>(items) * item_cost /
                        static_cast<double>(std::max<int64_t>(executor.grain(), 1));
  const auto windows_of = [&](double size, int64_t most) {
    return std::min(items,
                    static_cast<int64_t>(std::min(grains / size, static_cast<double>(most))));
  };
  windows = workers =
      std::max(static_cast<int>(windows_of(least.per_worker, worker_count(executor))), 1);
  if (workers == 1) return;
  if (executor.is_uneven()) {
    windows = std::max(windows, windows_of(1, 2 * workers * windows_per_worker));
    return;
  }
  const int64_t most = windows_of(least.per_window, workers * windows_per_worker);
  windows = std::max(windows, most == items ? most : most / workers * workers);
}

void Scheduler::loop(int64_t items, double item_cost, FunctionRef<void(Window, int)> work) {
  fork_and_join(*this, {*this, items, item_cost}, work);
}

void parallel_for(Executor& executor, int64_t items, double item_cost,
                  FunctionRef<void(Window, int)> work) {
  if (items <= 0) return;
  if (executor.threads() <= 1) return work({0, items}, 0);
  if (Scheduler* own = executor.as_scheduler()) return own->loop(items, item_cost, work);
  fork_and_join(executor, {executor, items, item_cost}, work);
}

}  // namespace foveal
