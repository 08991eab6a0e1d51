#include <csignal>
#include <deque>
#include <semaphore>
#include <thread>

#include "core/team.hpp"
#include "harness/kernel_test.hpp"

namespace foveal::test {
namespace {

// The counters are plain, so that ThreadSanitizer checks that a run orders them.
template <class Pool>
void expect_each_number_once(Pool& pool, int threads) {
  std::vector<int> calls(threads);
  std::vector<int> expected(threads);
  for (int round = 0; round < 2000; ++round) {
    const int count = round % (threads + 1);
    pool.run(count, [&](int number) { ++calls[number]; });
    for (int i = 0; i < count; ++i) ++expected[i];
    ASSERT_EQ(calls, expected) << round;
    // Long enough for the helpers to fall asleep.
    if (round % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

TEST(ThreadPool, CallsEachNumberOnceWithMoreThreadsThanCores) {
  for (const int threads : {1, 2, 3, 4 * default_thread_count()}) {
    expect_each_number_once(*make_thread_pool(threads), threads);
  }
}

TEST(ThreadPool, ServesSeveralCallersAtOnce) {
  const std::shared_ptr<Executor> pool = make_thread_pool(5);
  std::vector<std::jthread> callers;
  for (int i = 0; i < 4; ++i) callers.emplace_back([&] { expect_each_number_once(*pool, 5); });
}

#if !FOVEAL_IS_SHARED
TEST(ThreadPool, ATeamMayHaveMoreHelpersThanThereAreCores) {
  const int helpers = 4 * default_thread_count();
  Team team(helpers);
  expect_each_number_once(team, 2 * helpers);
}

std::vector<int> threads_of(const std::deque<Team::Lease>& leases) {
  std::vector<int> threads;
  for (const Team::Lease& lease : leases) threads.push_back(lease.threads());
  std::sort(threads.begin(), threads.end());
  return threads;
}

TEST(ThreadPool, CallersGetEqualPartsThatAddUpToTheTeam) {
  Team team(7);
  std::deque<Team::Lease> leases;
  for (const std::vector<int>& expected : std::vector<std::vector<int>>{{8},
                                                                        {4, 4},
                                                                        {2, 3, 3},
                                                                        {2, 2, 2, 2},
                                                                        {1, 1, 2, 2, 2},
                                                                        {1, 1, 1, 1, 2, 2},
                                                                        {1, 1, 1, 1, 1, 1, 2},
                                                                        std::vector(8, 1),
                                                                        std::vector(9, 1)}) {
    leases.emplace_back(team, 8);
    for (int round = 0; round < 2; ++round) {
      for (Team::Lease& lease : leases) lease.renew();
    }
    EXPECT_EQ(threads_of(leases), expected);
    for (const Team::Lease& lease : leases) EXPECT_FALSE(lease.is_outdated());
  }
}

TEST(ThreadPool, ALeaseGrowsAgainOnceTheOthersHaveGone) {
  Team team(3);
  Team::Lease lease(team, 4);
  {
    const Team::Lease other(team, 4);
    EXPECT_TRUE(lease.is_outdated());
    lease.renew();
    EXPECT_EQ(lease.threads(), 2);
  }
  while (!lease.is_outdated()) std::this_thread::yield();
  lease.renew();
  EXPECT_EQ(lease.threads(), 4);
}

TEST(ThreadPool, AGuestOnABreakIsNotWaitedFor) {
  Team team(1);
  std::atomic<bool> has_come = false;
  std::atomic<bool> has_gone = false;
  // It outlives the invitation, since the guest would otherwise have nowhere to report.
  const auto worker = [&](int number) {
    while (number == 0 && !has_come) std::this_thread::yield();
    if (number == 0) return;
    has_come = true;
    while (Team::take_break()) {
    }
    has_gone = true;
  };
  Team::Lease(team, 2).invite(worker);
  while (!has_gone) std::this_thread::yield();
  expect_each_number_once(team, 2);
}

// Returns the helper, once it has claimed a share. That share outlasts the caller's polling.
pthread_t meet_the_helper(Team& team) {
  const pthread_t caller = pthread_self();
  pthread_t helper = caller;
  while (helper == caller) {
    team.run(2, [&](int number) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2 + 3 * number));
      if (number == 1) helper = pthread_self();
    });
  }
  return helper;
}

TEST(ThreadPool, AHelperThatIsNotRunningHoldsNobodyUp) {
  static std::binary_semaphore stopped(0);
  static std::binary_semaphore resumed(0);
  Team team(1);
  const pthread_t helper = meet_the_helper(team);
  const auto usual = std::signal(SIGUSR1, [](int /*signal*/) {
    stopped.release();
    resumed.acquire();
  });
  pthread_kill(helper, SIGUSR1);
  stopped.acquire();
  expect_each_number_once(team, 2);
  resumed.release();
  EXPECT_EQ(meet_the_helper(team), helper);
  std::signal(SIGUSR1, usual);
}
#endif

}  // namespace
}  // namespace foveal::test
