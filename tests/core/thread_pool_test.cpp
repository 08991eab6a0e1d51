#include <csignal>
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
