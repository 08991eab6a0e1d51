#pragma once

// How one thread waits for another: it polls for a while, and then sleeps on a word.

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <atomic>
#include <chrono>
#include <optional>

namespace foveal {

using SpinClock = std::chrono::steady_clock;

// Waking up costs tens of microseconds, so a thread first polls for longer than shares differ.
inline constexpr std::chrono::microseconds spin_time{200};

// Not std::atomic::wait: it yields first, which on a busy machine forfeits the time slice.
inline void futex_wait(std::atomic<uint32_t>& word, uint32_t value) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}
inline void futex_wake(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("isb");
#endif
}

// Returns whether the condition came to hold in about that time.
template <class Condition, class Meanwhile>
bool spin_until(SpinClock::duration time, const Condition& holds, const Meanwhile& meanwhile) {
  // Reading the clock takes as long as several polls, and most waits are over by then.
  constexpr int polls_per_reading = 16;
  std::optional<SpinClock::time_point> deadline;
  while (true) {
    for (int poll = 0; poll < polls_per_reading; ++poll) {
      if (holds()) return true;
      relax();
    }
    meanwhile();
    const SpinClock::time_point now = SpinClock::now();
    if (!deadline) deadline = now + time;
    if (now > *deadline) return false;
  }
}

template <class Condition>
bool spin_until(SpinClock::duration time, const Condition& holds) {
  return spin_until(time, holds, [] {});
}

}  // namespace foveal
