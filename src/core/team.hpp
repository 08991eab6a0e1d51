#pragma once

// The threads of a pool. A caller leases some of its helpers, offers each a share of a job, does
// its own share, takes back those that nobody has claimed, and waits only for the rest. So a helper
// that is asleep, or has lost its core, delays nobody.

#include <array>
#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "core/waiting.hpp"
#include "core/window.hpp"

namespace foveal {

class Team {
 public:
  class Lease;

  // It has fewer helpers if the system refuses more threads.
  explicit Team(int helpers);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  // As Executor::run.
  void run(int count, FunctionRef<void(int)> worker);

  // For a guest of Lease::invite, where it holds no work: lets other programs have the core if
  // that is due. After false the job is gone, and the guest must return without touching it.
  static bool take_break();

 private:
  class Mailbox;
  class Helper;

  static constexpr int bits_per_word = 64;

  // With one caller.
  int size() const { return static_cast<int>(helpers_.size()) + 1; }
  // Those of a moment ago count too, since most are only between two calls.
  int callers();
  void remember_crowd(int present);

  std::unique_ptr<Mailbox[]> mailboxes_;
  // A bit for each helper that is not leased.
  std::array<std::atomic<uint64_t>, max_workers / bits_per_word> free_{};
  std::atomic<int> leases_ = 0;
  // Those that have one of the threads that are left over from equal parts.
  std::atomic<int> larger_leases_ = 0;
  std::atomic<int> crowd_ = 0;
  std::atomic<SpinClock::time_point> crowd_expiry_{};
  std::vector<std::jthread> helpers_;
};

// One caller's part of a team. The parts are equal, and add up to the team's size, callers
// included. So with as many callers as cores, each works alone.
class Team::Lease {
 public:
  // For at most so many threads.
  Lease(Team& team, int most);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // With the caller.
  int threads() const { return held_ + 1; }
  bool is_alone() const { return team_.callers() == 1; }
  // Whether callers have come or gone, so that renew() would change the threads.
  bool is_outdated() const;
  void renew();

  // As Executor::run.
  void run(int count, FunctionRef<void(int)> worker);
  // For a job that `worker(0)` finishes by itself if need be. The helpers that come in time are
  // its guests, with the other numbers below threads().
  void invite(FunctionRef<void(int)> worker);

 private:
  struct Part {
    int helpers;
    bool is_larger;
  };

  Part fair_part() const;
  void hold(Part part);
  void offer(int count, FunctionRef<void(int)> worker, bool is_invitation);
  Mailbox& mailbox(int index) const;

  Team& team_;
  int most_;
  int held_ = 0;
  bool is_larger_ = false;
  std::array<uint8_t, max_workers> helpers_{};
};

}  // namespace foveal
