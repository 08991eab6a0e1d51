#include "core/team.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "core/memory.hpp"

namespace foveal {

namespace {

using namespace std::chrono_literals;

// How long a helper polls for the next job. It covers the gaps between layers, and between runs.
constexpr auto idle_time = 500us;
// How long a caller that has left keeps its core.
constexpr auto crowd_time = 10ms;

// On a busy machine, a helper that loses its core in the middle of a share holds the caller up for
// a whole time slice. So it offers the core between shares, and keeps away while others take it.
class Backoff {
 public:
  bool is_due() const { return SpinClock::now() - last_yield_ >= yield_interval; }

  void yield_if_due() {
    if (!is_due()) return;
    const SpinClock::time_point before = SpinClock::now();
    std::this_thread::yield();
    last_yield_ = SpinClock::now();
    if (last_yield_ - before < time_slice) return;
    // Even an idle machine runs something else now and then, so the first time is free.
    rest_ = before - last_loss_ > quiet_time ? 0ms : std::clamp(2 * rest_, 1ms, longest_rest);
    std::this_thread::sleep_for(rest_);
    last_loss_ = last_yield_ = SpinClock::now();
  }

 private:
  static constexpr auto yield_interval = 100us;
  // The least that Linux gives a busy thread.
  static constexpr auto time_slice = 700us;
  static constexpr auto quiet_time = 10ms;
  static constexpr auto longest_rest = 32ms;

  SpinClock::time_point last_yield_ = SpinClock::now();
  SpinClock::time_point last_loss_;
  std::chrono::milliseconds rest_{};
};

}  // namespace

// One helper's share. Two cache lines, since CPUs fetch them in pairs.
class alignas(2 * cache_line) Team::Mailbox {
 public:
  enum State : uint32_t { empty, offered, invited, claimed, awaited, resting };

  void offer(FunctionRef<void(int)> worker, Window numbers, State kind) {
    worker_ = worker;
    numbers_ = numbers;
    state_.store(kind, std::memory_order_release);
  }

  bool has_offer() const {
    const uint32_t state = state_.load(std::memory_order_relaxed);
    return state == offered || state == invited;
  }

  // Returns whether it was in the first state.
  bool change(State from, State to) {
    uint32_t expected = from;
    return state_.load(std::memory_order_relaxed) == from &&
           state_.compare_exchange_strong(expected, to, std::memory_order_acq_rel);
  }

  // These two are for the thread that has claimed it.
  void work() const {
    // A guest may come back to a mailbox that is another's.
    const FunctionRef<void(int)> worker = worker_.value();
    const Window numbers = numbers_;
    for (auto i = static_cast<int>(numbers.begin); i < numbers.end; ++i) worker(i);
  }
  void leave(State state) {
    if (state_.exchange(state, std::memory_order_release) == awaited) futex_wake(state_);
  }

  // Does the share, unless another thread has claimed it.
  bool try_work() {
    if (!change(offered, claimed)) return false;
    work();
    leave(empty);
    return true;
  }

  // Withdraws an invitation, unless the guest is at work.
  void wait_until_empty() {
    const auto is_empty = [&] {
      return state_.load(std::memory_order_acquire) == empty || change(invited, empty) ||
             change(resting, empty);
    };
    if (spin_until(spin_time, is_empty)) return;
    while (!is_empty()) {
      change(claimed, awaited);
      futex_wait(state_, awaited);
    }
  }

  // An offer made just as the helper falls asleep may not wake it. The caller then takes it back.
  void sleep_until_woken() {
    is_asleep_ = 1;
    if (!has_offer() && !is_closed()) futex_wait(is_asleep_, 1);
    is_asleep_ = 0;
  }

  void wake() {
    if (is_asleep_ != 0 && is_asleep_.exchange(0) != 0) futex_wake(is_asleep_);
  }

  bool is_closed() const { return is_closed_; }
  void close() {
    is_closed_ = true;
    wake();
  }

 private:
  std::atomic<uint32_t> state_ = empty;
  std::atomic<uint32_t> is_asleep_ = 0;
  std::atomic<bool> is_closed_ = false;
  std::optional<FunctionRef<void(int)>> worker_;
  Window numbers_;
};

class Team::Helper {
 public:
  static constinit thread_local Helper* of_this_thread;

  // Its own mailbox, and those after it.
  explicit Helper(std::span<Mailbox> mailboxes) : mailboxes_(mailboxes), own_(mailboxes[0]) {}

  void serve() {
    of_this_thread = this;
    const auto is_wanted = [&] { return own_.has_offer() || own_.is_closed(); };
    while (!own_.is_closed()) {
      backoff_.yield_if_due();
      if (!spin_until(idle_time, is_wanted, [&] { backoff_.yield_if_due(); })) {
        own_.sleep_until_woken();
      }
      if (own_.change(Mailbox::invited, Mailbox::claimed)) {
        is_guest_ = true;
        own_.work();
        if (is_guest_) own_.leave(Mailbox::empty);
        continue;
      }
      // It stands in for absent neighbours too. Looking further would cost a cache miss each.
      for (size_t i = 0; i < mailboxes_.size() && mailboxes_[i].try_work();) ++i;
    }
    of_this_thread = nullptr;
  }

  bool take_break() {
    if (!backoff_.is_due()) return true;
    own_.leave(Mailbox::resting);
    backoff_.yield_if_due();
    is_guest_ = own_.change(Mailbox::resting, Mailbox::claimed);
    return is_guest_;
  }

 private:
  std::span<Mailbox> mailboxes_;
  Mailbox& own_;
  Backoff backoff_;
  bool is_guest_ = false;
};

constinit thread_local Team::Helper* Team::Helper::of_this_thread = nullptr;

Team::Team(int helpers) {
  helpers = std::min(helpers, max_workers - 1);
  mailboxes_ = std::make_unique<Mailbox[]>(helpers);
  helpers_.reserve(helpers);
  try {
    for (int i = 0; i < helpers; ++i) {
      helpers_.emplace_back(
          [own = std::span(&mailboxes_[i], helpers - i)] { Helper(own).serve(); });
      free_[i / bits_per_word] |= uint64_t{1} << i % bits_per_word;
    }
  } catch (const std::system_error&) {
    // As in a container with a limit on processes. Results are the same with fewer threads.
  }
}

Team::~Team() {
  for (Mailbox& mailbox : std::span(mailboxes_.get(), helpers_.size())) mailbox.close();
}

void Team::run(int count, FunctionRef<void(int)> worker) { Lease(*this, count).run(count, worker); }

bool Team::take_break() { return Helper::of_this_thread->take_break(); }

int Team::callers() {
  const int present = leases_.load(std::memory_order_relaxed);
  const int crowd = crowd_.load(std::memory_order_relaxed);
  if (crowd <= present) return present;
  if (SpinClock::now() < crowd_expiry_.load(std::memory_order_relaxed)) return crowd;
  crowd_.store(0, std::memory_order_relaxed);
  return present;
}

void Team::remember_crowd(int present) {
  if (present == 1 || present < callers()) return;
  crowd_expiry_.store(SpinClock::now() + crowd_time, std::memory_order_relaxed);
  crowd_.store(present, std::memory_order_relaxed);
}

Team::Lease::Lease(Team& team, int most) : team_(team), most_(std::max(most, 1)) {
  team_.leases_.fetch_add(1, std::memory_order_relaxed);
  renew();
}

Team::Lease::~Lease() {
  hold({0, false});
  team_.remember_crowd(team_.leases_.fetch_sub(1, std::memory_order_relaxed));
}

// Callers that ask at the same moment may agree on too much, until they ask again.
Team::Lease::Part Team::Lease::fair_part() const {
  const int callers = team_.callers();
  const int equal = std::max(team_.size() / callers, 1);
  const int others = team_.larger_leases_.load(std::memory_order_relaxed) - (is_larger_ ? 1 : 0);
  const bool is_larger = equal < most_ && others < team_.size() - equal * callers;
  return {std::min(equal, most_) - (is_larger ? 0 : 1), is_larger};
}

bool Team::Lease::is_outdated() const {
  const int due = fair_part().helpers;
  const auto has_helper = [](const auto& word) {
    return word.load(std::memory_order_relaxed) != 0;
  };
  return due < held_ ||
         (due > held_ && std::any_of(team_.free_.begin(), team_.free_.end(), has_helper));
}

void Team::Lease::renew() { hold(fair_part()); }

void Team::Lease::hold(Part part) {
  if (part.is_larger != is_larger_) {
    team_.larger_leases_.fetch_add(part.is_larger ? 1 : -1, std::memory_order_relaxed);
    is_larger_ = part.is_larger;
  }
  size_t word = 0;
  std::array<uint64_t, max_workers / bits_per_word> returned{};
  while (held_ > part.helpers) {
    const int helper = helpers_[--held_];
    returned[helper / bits_per_word] |= uint64_t{1} << helper % bits_per_word;
  }
  for (std::atomic<uint64_t>& free : team_.free_) {
    if (returned[word] != 0) free.fetch_or(returned[word], std::memory_order_release);
    // The lowest, so that a lone caller's numbers always go to the same helpers, whose caches have
    // that part of the data.
    uint64_t seen = free.load(std::memory_order_relaxed);
    while (held_ < part.helpers && seen != 0) {
      uint64_t left = seen;
      int count = held_;
      for (; count < part.helpers && left != 0; left &= left - 1) {
        helpers_[count++] = static_cast<uint8_t>(word * bits_per_word + std::countr_zero(left));
      }
      if (free.compare_exchange_weak(seen, left, std::memory_order_acquire)) {
        held_ = count;
        seen = left;
      }
    }
    ++word;
  }
}

Team::Mailbox& Team::Lease::mailbox(int index) const { return team_.mailboxes_[helpers_[index]]; }

void Team::Lease::offer(int count, FunctionRef<void(int)> worker, bool is_invitation) {
  const Window all{0, count};
  const int shares = std::clamp(count, 1, threads());
  for (int i = 1; i < shares; ++i) {
    mailbox(i - 1).offer(worker, all.part(i, shares),
                         is_invitation ? Mailbox::invited : Mailbox::offered);
  }
  for (int i = 1; i < shares; ++i) mailbox(i - 1).wake();
  for (int i = 0; i < all.part(0, shares).end; ++i) worker(i);
  for (int i = 1; i < shares; ++i) mailbox(i - 1).try_work();
  for (int i = 1; i < shares; ++i) mailbox(i - 1).wait_until_empty();
}

void Team::Lease::run(int count, FunctionRef<void(int)> worker) { offer(count, worker, false); }

void Team::Lease::invite(FunctionRef<void(int)> worker) { offer(threads(), worker, true); }

}  // namespace foveal
