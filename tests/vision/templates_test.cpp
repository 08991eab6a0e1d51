#include "vision/images.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(VisionTemplatesTest, cpu_and_opencl());

TEST_P(VisionTemplatesTest, Scores) {
  for (int i = 0; i < 24; ++i) {
    const DataType type = random.pick({DataType::u8, DataType::f32});
    const Size2D size = i < 6 ? Size2D{20, 170} : any_image_size(random);
    const int64_t channels = i < 6 ? 1 : any_channels(random);
    const Size2D small{random.integer(1, std::min<int64_t>(size.height, 6)),
                       random.integer(1, std::min<int64_t>(size.width, 18))};
    check(vision::MatchTemplate{static_cast<vision::MatchScore>(i % 6)},
          {noise(random, type, size, channels), noise(random, type, small, channels)},
          {.of_largest = 1e-4});
  }
}

TEST_P(VisionTemplatesTest, AFlatWindowBesideTextureScoresZero) {
  const Tensor image = noise(random, DataType::f32, {24, 40});
  std::fill_n(image.data<float>() + 12 * 40, 12 * 40, 0.1f);
  const Tensor scores =
      vision::match_template(image, image.sliced(0, 2, 7).sliced(1, 3, 9), {}, device());
  EXPECT_TRUE(matches(scores.sliced(0, 12, 20), Tensor::zeros({DataType::f32, {8, 35}})));
  EXPECT_NEAR(scores.data<const float>()[2 * 35 + 3], 1, 1e-5);
}

}  // namespace

}  // namespace foveal::test
