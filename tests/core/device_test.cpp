#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cstdlib>
#include <thread>

#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

TEST(Device, DefaultThreadsRespectTheAffinity) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  EXPECT_EQ(Device().threads(), CPU_COUNT(&before));
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(Device().threads(), 1);
  sched_setaffinity(0, sizeof before, &before);
}

TEST(Device, TheEnvironmentForcesAnInstructionSet) {
  for (const std::string& isa : instruction_sets()) {
    setenv("FOVEAL_ISA", isa.c_str(), 1);
    EXPECT_EQ(Device().isa(), isa);
  }
  setenv("FOVEAL_ISA", "mmx", 1);
  EXPECT_UNSUPPORTED("FOVEAL_ISA: expected an instruction set of this CPU", Device());
  unsetenv("FOVEAL_ISA");
  EXPECT_EQ(Device().isa(), instruction_sets()[0]);
}

TEST(Device, RefusesUnknownNames) {
  EXPECT_INVALID("expected cpu, opencl, opencl:N or reference, got \"cuda\"", Device("cuda"));
  EXPECT_INVALID("got \"opencl:x\"", Device("opencl:x"));
  EXPECT_INVALID("threads", Device("cpu", {.threads = -1}));
}

TEST(ThreadPool, ServesSeveralCallersAtOnce) {
  const Device shared("cpu", {.threads = 3});
  const Tensor x = Random().floats({200, 1000});
  const Tensor expected = softmax(x, {}, Device("cpu", {.threads = 1}));
  std::vector<std::jthread> callers;
  callers.reserve(3);
  for (int i = 0; i < 3; ++i) {
    callers.emplace_back([&] {
      for (int round = 0; round < 5; ++round) {
        EXPECT_TRUE(matches(softmax(x, {}, shared), expected));
      }
    });
  }
}

#if defined(__x86_64__)  // qemu-user cannot start threads in the child of a threaded process.
TEST(ThreadPool, WorksAfterAFork) {
  const Device pool("cpu", {.threads = 2});
  const Tensor x = Random().floats({200, 1000});
  const Tensor expected = softmax(x, {}, pool);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(matches(softmax(x, {}, pool), expected) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
#endif

}  // namespace

}  // namespace foveal::test
