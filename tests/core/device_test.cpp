#include <sched.h>
#include <cstdlib>

#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

TEST(Device, DefaultThreadsRespectTheAffinity) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  EXPECT_EQ(Device().threads(), default_thread_count());
  EXPECT_LE(default_thread_count(), CPU_COUNT(&before));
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

}  // namespace

}  // namespace foveal::test
