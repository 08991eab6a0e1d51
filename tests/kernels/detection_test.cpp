#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(DetectionTest, cpu_and_opencl());

// Two boxes of one class, as priors with no offsets.
int64_t survivors(const std::vector<float>& corners, float iou_threshold, const Device& device) {
  const Tensor priors = stack({floats(corners), fill({{8}, 0.1})});
  const DetectionOutput op{.iou_threshold = iou_threshold, .background_class = -1};
  return detection_output(fill({{1, 2, 4}}), floats({0.9f, 0.8f}, {1, 2, 1}), priors, op, device)
      .counts.to_vector<int64_t>()[0];
}

TEST_P(DetectionTest, OnlyAnOverlapAboveTheThresholdSuppresses) {
  for (const Device& target : {device(), Device("reference")}) {
    EXPECT_EQ(survivors({1, 1, 2, 3, 0, 0, 2, 2}, 0.2f, target), 2);
    EXPECT_EQ(survivors({1, 1, 2, 3, 0, 0, 2, 2}, 0.19f, target), 1);
    EXPECT_EQ(survivors({0, 0, 10, 10, 1, 1, 11, 11}, 0.7f, target), 2);
    EXPECT_EQ(survivors({0, 0, 10, 10, 1, 1, 11, 11}, 0.68f, target), 1);
  }
}

TEST_P(DetectionTest, DecodesCentreAndSize) {
  // A shift of 0.1 × 5 × 0.2, and a height of 0.2 × exp(0.2 × 3.4657).
  const std::vector<Tensor> inputs = {floats({5, 0, 0, 3.4657359f}, {1, 1, 4}),
                                      floats({0.1f, 0.9f}, {1, 1, 2}),
                                      prior_box({{1, 1}, {100, 100}, {20}})};
  check_known(DetectionOutput{.capacity = 1}, inputs,
              floats({1, 0.9f, 0.5f, 0.3f, 0.7f, 0.7f}, {1, 1, 6}), {1e-6});
}

TEST_P(DetectionTest, AnEmptyFrameFollowsAFullOne) {
  const Tensor priors = prior_box({{1, 1}, {100, 100}, {20}});
  const Tensor offsets = fill({{1, 1, 4}});
  Operator configured(DetectionOutput{}, {offsets, TensorInfo(DataType::f32, {1, 1, 2}), priors},
                      device());
  const std::vector<Tensor> outputs = configured.make_outputs();
  configured.run(std::vector{offsets, floats({0, 1}, {1, 1, 2}), priors}, outputs);
  EXPECT_EQ(outputs[1].to_vector<int64_t>()[0], 1);
  configured.run(std::vector{offsets, floats({1, 0}, {1, 1, 2}), priors}, outputs);
  EXPECT_EQ(outputs[1].to_vector<int64_t>()[0], 0);
  EXPECT_TRUE(matches(outputs[0], Tensor::zeros(outputs[0].info())));
}

TEST_P(DetectionTest, RandomScenesWithTiedScores) {
  for (int64_t width = 0; width <= longest_tail; ++width) {
    const Tensor priors = prior_box({{3, width}, {100, 100}, {15, 30}});
    const Shape scores{random.integer(1, 3), 6 * width, random.integer(1, 4)};
    const DetectionOutput op{
        3,
        random.pick({0.3f, 0.7f}),
        static_cast<int>(random.integer(-1, 0)),
        random.pick({0, 10}),
        random.pick({0, 7, 300}),
        random.pick({0, 2}),
        random.flip(),
        random.pick({BoxCoding::center_size, BoxCoding::corner, BoxCoding::corner_size}),
        random.flip(),
        random.pick({1.0f, 0.9f})};
    check(op,
          {random.floats(random.flip() ? Shape{scores[0], scores[1], 4}
                                       : Shape{scores[0], scores[1], scores[2], 4},
                         -2, 2),
           unary(random.floats(scores, 0, 9), {UnaryKind::round}), priors},
          {1e-6, 1e-6});
  }
}

}  // namespace

}  // namespace foveal::test
