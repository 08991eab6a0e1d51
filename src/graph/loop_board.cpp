#include "graph/loop_board.hpp"

#include <cmath>
#include <cstring>

#include "core/arithmetic.hpp"
#include "core/waiting.hpp"

namespace foveal::graph {

namespace {

enum LoopState : uint32_t { running, awaited, done };

// Workers that walk are there already, and so is their part of the data.
constexpr LoopCut::Grains walkers_grains = {0.2, 1.5};
// A worker that is only a little late keeps its share, since its cache has that part of the data.
constexpr std::chrono::nanoseconds grace_time{1500};
// For each poll: about as many as arrive meanwhile.
constexpr int64_t prefetched_lines = 8;

// Those that look for work pull a worker's counter from its cache. So its loops take turns in two
// rows, and it fetches the next one back meanwhile.
constexpr int64_t counter_rows = 2;

#if defined(__x86_64__)
__attribute__((target("prfchw")))
#endif
void prefetch_to_write(const void* address) {
  __builtin_prefetch(address, 1);
}

class LoopCounter final : public Scheduler {
 public:
  explicit LoopCounter(const Executor& executor) : executor_(executor) {}

  int threads() const override { return executor_.threads(); }
  int64_t grain() const override { return executor_.grain(); }
  bool is_uneven() const override { return executor_.is_uneven(); }
  void run(int count, FunctionRef<void(int)> /*worker*/) override { add(count); }
  void loop(int64_t items, double item_cost, FunctionRef<void(Window, int)> /*work*/) override {
    add(LoopCut(*this, items, item_cost).workers);
  }

  const LoopCount& total() const { return total_; }

 private:
  void add(int workers) { total_ = {total_.loops + 1, total_.is_wide || workers > 1}; }

  const Executor& executor_;
  LoopCount total_;
};

}  // namespace

LoopCount count_loops(const Executor& executor, FunctionRef<void(Executor&)> run) {
  LoopCounter counter(executor);
  run(counter);
  return counter.total();
}

int64_t LoopBoard::row_bytes(int64_t loops, int64_t word) {
  return round_up(loops * word, 2 * cache_line);
}

int64_t LoopBoard::bytes_for(int64_t loops, int workers) {
  return 2 * row_bytes(loops, sizeof(uint32_t)) +
         workers * counter_rows * row_bytes(loops / counter_rows + 1, sizeof(uint16_t));
}

LoopBoard::LoopBoard(const Executor& executor, int64_t loops, size_t end, std::byte* memory)
    : workers_(worker_count(executor)),
      grain_(executor.grain()),
      is_uneven_(executor.is_uneven()),
      counter_stride_(row_bytes(loops / counter_rows + 1, sizeof(uint16_t)) / 2),
      states_(reinterpret_cast<std::atomic<uint32_t>*>(memory)),
      finished_windows_(states_ + row_bytes(loops, sizeof(uint32_t)) / 4),
      taken_(reinterpret_cast<uint16_t*>(memory + 2 * row_bytes(loops, sizeof(uint32_t)))),
      end_(end) {
  std::memset(memory, 0, bytes_for(loops, workers_));
}

uint16_t& LoopBoard::counter(int worker, int64_t loop) const {
  return taken_[(worker * counter_rows + loop % counter_rows) * counter_stride_ +
                loop / counter_rows];
}

void Walker::run(int count, FunctionRef<void(int)> worker) {
  for_each_item(*this, count, HUGE_VAL,
                [&](int64_t number, int /*worker*/) { worker(static_cast<int>(number)); });
}

void Walker::loop(int64_t items, double item_cost, FunctionRef<void(Window, int)> work) {
  const LoopCut cut(*this, items, item_cost, walkers_grains);
  const int64_t index = visit_.first_loop++;
  const int workers = board_.workers_;
  std::atomic<uint32_t>& state = board_.states_[index];
  const auto is_done = [&] { return state.load(std::memory_order_acquire) == done; };
  // Fewer shares than workers are spread out, which keeps a band of rows near the same core.
  const auto owner_of = [&](int share) {
    return (share * workers / cut.workers + visit_.shift) % workers;
  };
  const auto claim = [&](int share) {
    return cut.claim(share, board_.counter(owner_of(share), index),
                     [&](Window window) { work(window, worker_); });
  };
  const int place = (worker_ + workers - visit_.shift % workers) % workers;
  const auto nearest = static_cast<int>(ceil_div(int64_t{place} * cut.workers, workers));
  const auto claim_others = [&] {
    int windows = 0;
    for (int i = 0; i < cut.workers && !is_done(); ++i) {
      windows += claim((nearest + i) % cut.workers);
    }
    publish(index, windows, cut.windows);
    return windows > 0;
  };

  const bool has_share = nearest < cut.workers && owner_of(nearest) == worker_;
  prefetch_to_write(&board_.counter(worker_, index + 1));
  const int own = has_share ? claim(nearest) : 0;
  publish(index, own, cut.windows);
  if (!visit_.waits || own == cut.windows) return;
  const bool is_eager = cut.is_balanced() || (stands_in_ && has_share);
  const auto poll = [&] {
    if (is_done()) return true;
    prefetch_some();
    return false;
  };
  if (!is_eager && spin_until(grace_time, poll)) return;
  stands_in_ = claim_others() && !cut.is_balanced();
  if (spin_until(spin_time, poll)) return;
  uint32_t expected = running;
  state.compare_exchange_strong(expected, awaited, std::memory_order_relaxed);
  while (!is_done()) futex_wait(state, awaited);
}

void Walker::publish(int64_t loop, int windows, int64_t all) {
  if (windows == 0) return;
  // Nobody can have passed this step yet.
  if (visit_.new_end != 0 && visit_.waits) {
    board_.end_.store(visit_.new_end, std::memory_order_relaxed);
  }
  const bool is_last =
      windows == all ||
      board_.finished_windows_[loop].fetch_add(windows, std::memory_order_acq_rel) + windows == all;
  std::atomic<uint32_t>& state = board_.states_[loop];
  if (is_last && state.exchange(done, std::memory_order_release) == awaited) futex_wake(state);
}

void Walker::prefetch_some() {
  std::span<const std::byte>& left = visit_.next_weights;
  const size_t bytes = std::min<size_t>(left.size(), prefetched_lines * cache_line);
  for (size_t at = 0; at < bytes; at += cache_line) __builtin_prefetch(&left[at], 0, 2);
  left = left.subspan(bytes);
}

}  // namespace foveal::graph
