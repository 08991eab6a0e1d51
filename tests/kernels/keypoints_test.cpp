#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(KeypointsTest, cpu_and_opencl());

TEST_P(KeypointsTest, KnownValues) {
  const Tensor image = Tensor::from<uint8_t>({0, 200, 99, 100, 0, 255}, {2, 3});
  const std::vector<KeyPoint> expected = {
      {1, 0, 200, 0, 0, 1, 0}, {0, 1, 100, 0, 0, 1, 0}, {2, 1, 255, 0, 0, 1, 0}};
  check_known(ThresholdKeypoints{100, 3}, {image}, Tensor::from(expected, {3}));
}

TEST_P(KeypointsTest, OverflowKeepsTheFirstAndTheFullCount) {
  const Tensor image = random.tensor({DataType::u8, {60, 70}});
  const KeyPoints all = threshold_keypoints(image, 128, {}, device());
  const KeyPoints some = threshold_keypoints(image, 128, 10, device());
  EXPECT_FALSE(all.overflowed());
  EXPECT_GT(all.count, 1900);
  EXPECT_TRUE(some.overflowed());
  EXPECT_EQ(some.count, all.count);
  EXPECT_TRUE(matches(some.points, all.points.sliced(0, 0, 10)));
}

TEST_P(KeypointsTest, EveryWidth) {
  for (int64_t width = 1; width <= 4 * longest_tail; ++width) {
    const Shape shape{random.integer(1, 20), width};
    check(ThresholdKeypoints{random.pick({0, 1, 128, 250, 255}),
                             random.integer(0, shape.product() + 2)},
          {random.tensor({DataType::u8, shape})});
  }
}

TEST_P(KeypointsTest, LargeImages) {
  check(ThresholdKeypoints{253, 50000}, {random.tensor({DataType::u8, {1100, 1001}})});
  check(ThresholdKeypoints{0, 15000}, {random.tensor({DataType::u8, {3, 5000}})});
}

TEST_P(KeypointsTest, EmptyImages) {
  check(ThresholdKeypoints{1, 4}, {random.tensor({DataType::u8, {0, 5}})});
  check(ThresholdKeypoints{0, 0}, {random.tensor({DataType::u8, {5, 0}})});
}

TEST(KeypointsErrors, NameTheArgument) {
  EXPECT_INVALID("image: expected u8, got f32[2, 2]", threshold_keypoints(counting({2, 2}), 1));
  EXPECT_INVALID("image: expected 2 axes",
                 threshold_keypoints(Tensor::zeros({DataType::u8, {2, 2, 3}}), 1));
  EXPECT_INVALID("threshold: expected 0 to 255, got 256",
                 threshold_keypoints(Tensor::zeros({DataType::u8, {2, 2}}), 256));
}

}  // namespace

}  // namespace foveal::test
