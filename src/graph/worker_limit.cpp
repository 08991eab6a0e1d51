#include "graph/worker_limit.hpp"

#include <algorithm>

namespace foveal::graph {

namespace {

using namespace std::chrono_literals;
using Duration = WorkerLimit::Duration;

// Longer runs have layers that are worth all the workers, and a trial would be felt.
constexpr Duration longest_tried_run = 2ms;
// Long enough for helpers to wake, and for caches to fill.
constexpr int burst_runs = 3;
constexpr Duration burst_time = 1ms;
// A trial must be faster by this part.
constexpr int least_gain = 32;
// The longest keeps trials below a hundredth of the runs.
constexpr Duration shortest_pause = 5ms;
constexpr Duration longest_pause = 1s;

}  // namespace

void WorkerLimit::record(int limit, Duration time) {
  if (is_recording_.test_and_set(std::memory_order_acquire)) return;
  if (until_trial_ > 0ns) {
    until_trial_ -= time;
  } else if (limit == next()) {
    const bool is_trial = limit != best_;
    Burst& burst = is_trial ? trial_ : usual_;
    burst = {burst.runs + 1, burst.total + time, std::min(burst.fastest, time)};
    if (burst.runs >= burst_runs && burst.total >= burst_time) {
      is_trial ? end_trial() : begin_trial();
    }
  }
  is_recording_.clear(std::memory_order_release);
}

void WorkerLimit::begin_trial() {
  if (best_ == most_ && usual_.fastest > longest_tried_run) {
    usual_ = {};
    return;
  }
  tries_fewer_ = best_ == most_ || (tries_fewer_ && best_ > 1);
  int other = most_;
  while (tries_fewer_ ? other >= best_ : other / 2 > best_) other /= 2;
  next_.store(other, std::memory_order_relaxed);
}

void WorkerLimit::end_trial() {
  if (trial_.fastest < usual_.fastest - usual_.fastest / least_gain) {
    best_ = next();
    pause_ = 0ns;
  } else {
    tries_fewer_ = !tries_fewer_;
    until_trial_ = pause_ = std::clamp(4 * pause_, shortest_pause, longest_pause);
  }
  next_.store(best_, std::memory_order_relaxed);
  usual_ = trial_ = {};
}

}  // namespace foveal::graph
