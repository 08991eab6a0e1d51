#if !FOVEAL_IS_SHARED

#include <fstream>

#include "core/topology.hpp"
#include "harness/environment.hpp"

namespace foveal::test {
namespace {

class CpuFolder : public testing::Test {
 protected:
  void describe(int cpu, const std::string& siblings, int capacity = 1024) const {
    const std::filesystem::path own = root_ / ("cpu" + std::to_string(cpu));
    std::filesystem::create_directories(own / "topology");
    std::ofstream(own / "topology/thread_siblings_list") << siblings << '\n';
    std::ofstream(own / "cpu_capacity") << capacity << '\n';
  }
  Topology topology() const { return Topology(root_ / ""); }

 private:
  TemporaryFolder root_;
};

TEST_F(CpuFolder, SiblingsCountAsOneCore) {
  for (int cpu = 0; cpu < 4; ++cpu) describe(cpu, cpu % 2 == 0 ? "0,2" : "1,3");
  for (const int cpu : {4, 5}) describe(cpu, "4-5");
  EXPECT_EQ(topology().cores_of(std::array{0, 1, 2, 3, 4, 5}), 3);
  EXPECT_EQ(topology().cores_of(std::array{2, 3}), 2);
  EXPECT_EQ(topology().cores_of(std::array{1, 3}), 1);
}

TEST_F(CpuFolder, CpusThatAreNotDescribedAreCoresOfTheirOwn) {
  EXPECT_EQ(topology().cores_of(std::array{0, 1, 7}), 3);
  EXPECT_FALSE(topology().is_uneven(std::array{0, 1, 7}));
}

TEST_F(CpuFolder, OnlyTheAllowedCpusMakeItUneven) {
  for (int cpu = 0; cpu < 4; ++cpu) describe(cpu, std::to_string(cpu), cpu < 2 ? 1024 : 400);
  EXPECT_TRUE(topology().is_uneven(std::array{1, 2}));
  EXPECT_FALSE(topology().is_uneven(std::array{2, 3}));
}

}  // namespace
}  // namespace foveal::test

#endif
