#if !FOVEAL_IS_SHARED

#include <fstream>

#include "core/cgroup.hpp"
#include "harness/environment.hpp"

namespace foveal::test {
namespace {

class Cgroup : public testing::Test {
 protected:
  void put(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << content << '\n';
  }
  CgroupLimits limits() const { return read_cgroup_limits(root_ / ""); }

  void join_v2(const std::string& group) const {
    put("proc/self/cgroup", "0::" + group);
    put("proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  }

  // `top` is the group that is mounted.
  void join_v1(const std::string& group, const std::string& top) const {
    put("proc/self/cgroup",
        "5:cpuset:/\n4:memory:" + group + "\n3:cpu,cpuacct:" + group + "\n0::/");
    const auto mount = [&](const std::string& controllers) {
      return "31 22 0:27 " + top + " /sys/fs/cgroup/" + controllers + " ro - cgroup cgroup rw," +
             controllers + "\n";
    };
    put("proc/self/mountinfo", mount("cpuset") + mount("cpu,cpuacct") + mount("memory"));
  }
  void put_v1_quota(const std::string& group, const std::string& quota) const {
    put("sys/fs/cgroup/cpu,cpuacct" + group + "/cpu.cfs_quota_us", quota);
    put("sys/fs/cgroup/cpu,cpuacct" + group + "/cpu.cfs_period_us", "100000");
  }

 private:
  TemporaryFolder root_;
};

TEST_F(Cgroup, SetsNoLimitWhereThereIsNone) {
  EXPECT_FALSE(limits().cpus || limits().memory_bytes);
  join_v2("/a");
  put("sys/fs/cgroup/a/cpu.max", "max 100000");
  put("sys/fs/cgroup/a/memory.max", "max");
  EXPECT_FALSE(limits().cpus || limits().memory_bytes);
  join_v1("/a", "/");
  put_v1_quota("/a", "-1");
  put("sys/fs/cgroup/memory/a/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_FALSE(limits().cpus || limits().memory_bytes);
}

TEST_F(Cgroup, CountsWholeCpusAndAtLeastOne) {
  join_v2("/");
  for (const auto& [quota, cpus] : {std::pair{"20000 100000", 1},
                                    {"150000 100000", 1},
                                    {"200000 100000", 2},
                                    {"9000 2000", 4}}) {
    put("sys/fs/cgroup/cpu.max", quota);
    EXPECT_EQ(limits().cpus, cpus) << quota;
  }
}

TEST_F(Cgroup, TakesTheTightestOfNestedGroupsInV2) {
  join_v2("/pods/pod:1/job");
  put("sys/fs/cgroup/pods/cpu.max", "300000 100000");
  put("sys/fs/cgroup/pods/memory.max", "8000000");
  put("sys/fs/cgroup/pods/pod:1/cpu.max", "max 100000");
  put("sys/fs/cgroup/pods/pod:1/memory.max", "5000000");
  put("sys/fs/cgroup/pods/pod:1/job/cpu.max", "800000 100000");
  put("sys/fs/cgroup/pods/other/memory.max", "1000");
  EXPECT_EQ(limits().cpus, 3);
  EXPECT_EQ(limits().memory_bytes, 5000000);
}

TEST_F(Cgroup, TakesTheTightestOfNestedGroupsInV1) {
  join_v1("/pods/job", "/");
  put_v1_quota("/pods", "200000");
  put_v1_quota("/pods/job", "400000");
  put("sys/fs/cgroup/memory/pods/memory.limit_in_bytes", "9000000");
  put("sys/fs/cgroup/memory/pods/job/memory.limit_in_bytes", "7000000");
  EXPECT_EQ(limits().cpus, 2);
  EXPECT_EQ(limits().memory_bytes, 7000000);
}

TEST_F(Cgroup, FindsItsGroupInAContainersPartOfTheTree) {
  join_v1("/my pods/abc/job", "/my\\040pods/abc");
  put_v1_quota("", "600000");
  put_v1_quota("/job", "500000");
  put("sys/fs/cgroup/memory/memory.stat", "cache 0\nhierarchical_memory_limit 4000000\nswap 0");
  EXPECT_EQ(limits().cpus, 5);
  EXPECT_EQ(limits().memory_bytes, 4000000);
  join_v1("/elsewhere", "/my\\040pods/abc");
  EXPECT_FALSE(limits().cpus || limits().memory_bytes);
}

}  // namespace
}  // namespace foveal::test

#endif
