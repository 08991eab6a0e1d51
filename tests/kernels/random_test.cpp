#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(RandomNumbersTest, cpu_and_opencl());

TEST_P(RandomNumbersTest, UniformNumbersHaveTheSameBitsEverywhere) {
  const Tensor seed = Tensor::from<int64_t>({-0x123456789abcdef, 7}, {2});
  for (const int64_t width : {0, 1, 3, 21, 22, 64, 1001}) {
    check(RandomNumbers{.shape = {3, width}, .stream = 0xfedcba98}, {seed});
  }
  check(RandomNumbers{}, {Tensor::scalar(int32_t{5})});
}

TEST_P(RandomNumbersTest, NormalNumbers) {
  for (const int64_t count : {1, 2, 63, 4099}) {
    check(RandomNumbers{{count}, Distribution::normal, -1, 0.5f}, {Tensor::scalar(uint64_t{9})},
          {2e-6});
  }
}

TEST(RandomNumbersErrors, NameTheArgument) {
  EXPECT_INVALID("seed", random_numbers(Tensor::scalar(1.0f), {}));
  EXPECT_INVALID("stream", random_numbers(Tensor::scalar(1), {.stream = -1}));
}

}  // namespace

}  // namespace foveal::test
