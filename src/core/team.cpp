#include "core/team.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <chrono>
#include <optional>
#include <span>

#include "core/memory.hpp"
#include "core/window.hpp"

namespace foveal {

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// How long a helper polls for the next job. It covers the gaps between layers, and between runs.
constexpr auto idle_time = 500us;
// Waking up costs tens of microseconds, so a caller first polls for longer than shares differ.
constexpr auto caller_spin_time = 200us;

// Not std::atomic::wait: it yields first, which on a busy machine forfeits the time slice.
void futex_wait(std::atomic<uint32_t>& word, uint32_t value) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}
void futex_wake(std::atomic<uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("isb");
#endif
}

// Returns whether the condition came to hold in about that time.
template <class Condition>
bool spin_until(Clock::duration time, const Condition& holds, FunctionRef<void()> meanwhile) {
  // Reading the clock takes as long as several polls, and most waits are over by then.
  constexpr int polls_per_reading = 32;
  std::optional<Clock::time_point> deadline;
  while (true) {
    for (int poll = 0; poll < polls_per_reading; ++poll) {
      if (holds()) return true;
      relax();
    }
    meanwhile();
    const Clock::time_point now = Clock::now();
    if (!deadline) deadline = now + time;
    if (now > *deadline) return false;
  }
}

// On a busy machine, a helper that loses its core in the middle of a share holds the caller up for
// a whole time slice. So it offers the core between shares, and keeps away while others take it.
class Backoff {
 public:
  void yield_if_due() {
    const Clock::time_point before = Clock::now();
    if (before - last_yield_ < yield_interval) return;
    std::this_thread::yield();
    last_yield_ = Clock::now();
    if (last_yield_ - before < time_slice) return;
    // Even an idle machine runs something else now and then, so the first time is free.
    rest_ = before - last_loss_ > quiet_time ? 0ms : std::clamp(2 * rest_, 1ms, longest_rest);
    std::this_thread::sleep_for(rest_);
    last_loss_ = last_yield_ = Clock::now();
  }

 private:
  static constexpr auto yield_interval = 100us;
  // The least that Linux gives a busy thread.
  static constexpr auto time_slice = 700us;
  static constexpr auto quiet_time = 10ms;
  static constexpr auto longest_rest = 32ms;

  Clock::time_point last_yield_ = Clock::now();
  Clock::time_point last_loss_;
  std::chrono::milliseconds rest_{};
};

}  // namespace

// One helper's share. Two cache lines, since CPUs fetch them in pairs.
class alignas(2 * cache_line) Team::Mailbox {
 public:
  void offer(FunctionRef<void(int)> worker, Window numbers) {
    worker_ = worker;
    numbers_ = numbers;
    state_.store(offered, std::memory_order_release);
  }

  bool has_offer() const { return state_.load(std::memory_order_relaxed) == offered; }

  // Does the share, unless another thread has claimed it.
  bool try_work() {
    uint32_t expected = offered;
    if (!has_offer() ||
        !state_.compare_exchange_strong(expected, claimed, std::memory_order_acquire)) {
      return false;
    }
    for (auto i = static_cast<int>(numbers_.begin); i < numbers_.end; ++i) (*worker_)(i);
    if (state_.exchange(empty, std::memory_order_release) == awaited) futex_wake(state_);
    return true;
  }

  bool is_empty() const { return state_.load(std::memory_order_acquire) == empty; }

  void sleep_until_empty() {
    uint32_t expected = claimed;
    state_.compare_exchange_strong(expected, awaited, std::memory_order_relaxed);
    while (!is_empty()) futex_wait(state_, awaited);
  }

  // An offer made just as the helper falls asleep may not wake it. The caller then takes it back.
  void sleep_until_woken(const std::atomic<bool>& is_ending) {
    is_asleep_ = 1;
    if (!has_offer() && !is_ending) futex_wait(is_asleep_, 1);
    is_asleep_ = 0;
  }

  void wake() {
    if (is_asleep_ != 0 && is_asleep_.exchange(0) != 0) futex_wake(is_asleep_);
  }

 private:
  enum : uint32_t { empty, offered, claimed, awaited };

  std::atomic<uint32_t> state_ = empty;
  std::atomic<uint32_t> is_asleep_ = 0;
  std::optional<FunctionRef<void(int)>> worker_;
  Window numbers_;
};

Team::Team(int helpers) : mailboxes_(std::make_unique<Mailbox[]>(helpers)) {
  helpers_.reserve(helpers);
  try {
    for (int i = 0; i < helpers; ++i) helpers_.emplace_back(&Team::help, this, i, helpers);
  } catch (const std::system_error&) {
    // As in a container with a limit on processes. Results are the same with fewer threads.
  }
}

Team::~Team() {
  is_ending_ = true;
  for (Mailbox& mailbox : std::span(mailboxes_.get(), helpers_.size())) mailbox.wake();
}

void Team::run(int count, FunctionRef<void(int)> worker) {
  const Window all{0, count};
  const int64_t shares = std::clamp<int64_t>(count, 1, std::ssize(helpers_) + 1);
  const std::span used(mailboxes_.get(), shares - 1);
  // The same numbers go to the same helper each time, whose cache has that part of the data.
  for (int64_t i = 1; i < shares; ++i) used[i - 1].offer(worker, all.part(i, shares));
  for (Mailbox& mailbox : used) mailbox.wake();
  for (int i = 0; i < all.part(0, shares).end; ++i) worker(i);
  for (Mailbox& mailbox : used) mailbox.try_work();
  for (Mailbox& mailbox : used) {
    if (!spin_until(
            caller_spin_time, [&] { return mailbox.is_empty(); }, [] {})) {
      mailbox.sleep_until_empty();
    }
  }
}

void Team::help(int index, int helpers) {
  Mailbox& own = mailboxes_[index];
  Backoff backoff;
  while (!is_ending_) {
    const auto is_wanted = [&] { return own.has_offer() || is_ending_; };
    backoff.yield_if_due();
    if (!spin_until(idle_time, is_wanted, [&] { backoff.yield_if_due(); })) {
      own.sleep_until_woken(is_ending_);
    }
    // It stands in for absent neighbours too. Looking further would cost a cache miss each.
    for (int i = index; i < helpers && mailboxes_[i].try_work();) ++i;
  }
}

}  // namespace foveal
