#include "vision/images.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(VisionStatisticsTest, cpu_and_opencl());

TEST_P(VisionStatisticsTest, KnownValues) {
  const Tensor image = bytes({2, 9, 4, 9, 2, 4}, {2, 3});
  check_known(vision::Histogram{2, 0, 9}, {image}, Tensor::from<int64_t>({4, 0}, {2}));
  check_known(vision::EqualizeHistogram{}, {image}, bytes({0, 255, 128, 255, 0, 128}, {2, 3}));
  check_known(vision::Integral{}, {image},
              Tensor::from<int32_t>({0, 0, 0, 0, 0, 2, 11, 15, 0, 11, 22, 30}, {3, 4}));
  check_known(vision::Histogram{2}, {Tensor::from<uint16_t>({1, 300, 65535}, {1, 3})},
              Tensor::from<int64_t>({2, 1}, {2}));
  EXPECT_EQ(vision::mean_deviation(image, device()).mean, std::vector<double>{5});
  const vision::Extremes extremes = vision::min_max_location(image, device());
  EXPECT_EQ(extremes.maximum.value, 9);
  EXPECT_EQ(extremes.maximum.x, 1);
  EXPECT_EQ(extremes.maximum.y, 0);
  EXPECT_EQ(vision::locate(image, 9, {}, device()).count, 2);
  EXPECT_EQ(vision::locate(image, 9.5, {}, device()).count, 0);
}

TEST_P(VisionStatisticsTest, Sums) {
  for (int i = 0; i < 40; ++i) {
    const Tensor image =
        any_image(random, random.pick({DataType::u8, DataType::u16, DataType::i16, DataType::f32}));
    check(i % 2 == 0 ? vision::Histogram{} : vision::Histogram{random.integer(1, 300), 10.5, 200},
          {image});
    check(vision::Integral{}, {image}, {.relative = 1e-14});
    check(vision::MeanDeviation{}, {image}, {.relative = 1e-12});
  }
  check(vision::MeanDeviation{}, {random.floats({9, 70}, 1e6, 1e6 + 1)}, {.relative = 1e-9});
  check(vision::MeanDeviation{}, {vision::bitwise_not(Tensor::zeros({DataType::u8, {1, 70000}}))});
}

TEST_P(VisionStatisticsTest, IntegralWidensBeforeItOverflows) {
  const Tensor white = vision::bitwise_not(Tensor::zeros({DataType::u8, {2100, 4100}}));
  const Tensor sums = vision::integral(white, device());
  EXPECT_EQ(sums.data<int64_t>()[sums.elements() - 1], int64_t{255} * 2100 * 4100);
}

TEST_P(VisionStatisticsTest, Extremes) {
  for (int i = 0; i < 30; ++i) {
    const Size2D size = any_image_size(random);
    const Tensor image =
        noise(random, random.pick({DataType::u8, DataType::u16, DataType::i16, DataType::f32}),
              {size.height, 3 * size.width});
    if (image.type() == DataType::f32) {
      image.data<float>()[random.integer(0, image.elements() - 1)] = NAN;
    }
    check(vision::MinMaxLocation{}, {image});
  }
  check(vision::MinMaxLocation{}, {noise(random, DataType::u8, {300, 500})});
  check(vision::MinMaxLocation{}, {fill({{3, 90}, NAN})});
  check(vision::MinMaxLocation{}, {fill({{3, 90}, INFINITY})});
}

TEST_P(VisionStatisticsTest, Equalization) {
  for (int i = 0; i < 20; ++i) {
    const Tensor image =
        blobs(random, i % 2 == 0 ? Size2D{24, 160} : any_image_size(random), any_channels(random));
    check(vision::EqualizeHistogram{}, {image}, {.steps = 1});
    check(vision::Clahe{random.pick({0.0, 2.0, 40.0}),
                        {random.integer(1, 4), random.pick({1, 2, 8})}},
          {image}, {.steps = 1});
  }
  check(vision::EqualizeHistogram{}, {fill({{3, 5}, 77, DataType::u8})});
}

}  // namespace

}  // namespace foveal::test
