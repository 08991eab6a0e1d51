#pragma once

// The threads of a pool. A caller offers each helper a share of a job, does its own share, takes
// back those that nobody has claimed, and waits only for the rest. So a helper that is asleep, or
// has lost its core, delays nobody.

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "foveal/executor.hpp"

namespace foveal {

class Team {
 public:
  // It has fewer helpers if the system refuses more threads.
  explicit Team(int helpers);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  // As Executor::run, for one caller at a time.
  void run(int count, FunctionRef<void(int)> worker);

 private:
  class Mailbox;

  void help(int index, int helpers);

  std::unique_ptr<Mailbox[]> mailboxes_;
  std::atomic<bool> is_ending_ = false;
  std::vector<std::jthread> helpers_;
};

}  // namespace foveal
