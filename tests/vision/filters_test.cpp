#include "vision/images.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(VisionFiltersTest, cpu_and_opencl());

DataType any_filtered_type(Random& random) {
  return random.pick(
      {DataType::u8, DataType::u8, DataType::u8, DataType::f32, DataType::u16, DataType::i16});
}

Tensor u8_or_f32_image(Random& random) {
  return any_image(random, random.pick({DataType::u8, DataType::u8, DataType::f32}));
}

vision::Grid any_grid(Random& random, int64_t low, int64_t high) {
  vision::Grid grid{{random.integer(1, 5), random.integer(1, 7)}};
  while (std::ssize(grid.values) < grid.size.height * grid.size.width) {
    grid.values.push_back(static_cast<double>(random.integer(low, high)));
  }
  return grid;
}

TEST_P(VisionFiltersTest, KnownBorders) {
  const Tensor row = bytes({10, 20, 60}, {1, 3});
  const auto blur = [&](vision::Border border) { return vision::BoxBlur{{1, 5}, border, 5}; };
  check_known(blur(vision::Border::constant), {row}, bytes({20, 20, 20}, {1, 3}));
  check_known(blur(vision::Border::replicate), {row}, bytes({22, 32, 42}, {1, 3}));
  check_known(blur(vision::Border::reflect), {row}, bytes({34, 26, 24}, {1, 3}));
  check_known(blur(vision::Border::symmetric), {row}, bytes({24, 32, 34}, {1, 3}));
  check_known(vision::AddBorder{{{0, 0}, {2, 1}}}, {row}, bytes({60, 20, 10, 20, 60, 20}, {1, 6}));
}

TEST_P(VisionFiltersTest, Box) {
  for (int i = 0; i < 60; ++i) {
    const Tensor image = any_image(random, any_filtered_type(random));
    const int64_t most = i % 4 == 0 ? 24 : 6;
    check(
        vision::BoxBlur{{random.integer(1, most), random.integer(1, most)}, any_border(random), 77},
        {image}, is_integer(image.type()) ? Tolerance{} : one_rounding);
  }
  // Their sums outgrow 32 bits.
  for (const DataType type : {DataType::u16, DataType::i16}) {
    check(vision::BoxBlur{{190, 181}, vision::Border::constant, 65535},
          {noise(random, type, {3, 5}, 2)});
    check(vision::BoxBlur{{181, 181}}, {noise(random, type, {2, 5})});
  }
  // Windows that span several blocks of rows, and several levels of runs.
  for (const Size2D size : {Size2D{12, 37}, Size2D{29, 9}, Size2D{2, 135}}) {
    check(vision::BoxBlur{size}, {noise(random, DataType::f32, {45, 20})}, one_rounding);
    check(vision::RankFilter{vision::RankKind::minimum, size},
          {noise(random, DataType::u16, {45, 20})});
  }
  check(vision::BoxBlur{{17, 47}}, {noise(random, DataType::u8, {6, 70}, 3)});
}

TEST_P(VisionFiltersTest, AnInfinityStaysInItsOwnWindows) {
  const Tensor image = noise(random, DataType::f32, {40, 40});
  image.data<float>()[3 * 40 + 5] = INFINITY;
  check(vision::BoxBlur{{15, 15}}, {image}, one_rounding);
}

// Every sum that a window can have, for each way of dividing it.
TEST_P(VisionFiltersTest, BoxRoundsExactly) {
  for (int64_t width = 2; width <= 300; width += width < 20 ? 1 : 7) {
    const int64_t size = 256 * width;
    const Tensor ramp =
        cast(binary(counting({1, size}), floats({static_cast<float>(width)}), {BinaryKind::divide}),
             {DataType::u8});
    const std::vector<uint8_t> means =
        vision::box_blur(ramp, {{1, width}}, device()).to_vector<uint8_t>();
    for (int64_t sum = 0; sum <= 255 * width; ++sum) {
      ASSERT_EQ(means[sum + width / 2], (sum + width / 2) / width) << sum << " over " << width;
    }
  }
}

TEST_P(VisionFiltersTest, Gaussian) {
  for (int i = 0; i < 60; ++i) {
    const Size2D size{2 * random.integer(0, 6) + 1, 2 * random.integer(0, 6) + 1};
    check(
        vision::GaussianBlur{size, random.pick({0.0, 0.0, 0.1, 0.8, 5.0}), any_border(random), 255},
        {any_image(random, any_filtered_type(random))}, one_rounding);
  }
  const Tensor wide = noise(random, DataType::u8, {20, 300});
  check(vision::GaussianBlur{{5, 5}}, {wide});
  const auto blurred = [&](const vision::GaussianBlur& op) {
    return vision::gaussian_blur(wide, op, device());
  };
  EXPECT_TRUE(matches(blurred({.sigma = 3}), blurred({{19, 19}, 3})));
  EXPECT_TRUE(matches(blurred({}), blurred({{3, 3}})));
  const Tensor white = vision::bitwise_not(Tensor::zeros({DataType::u8, {3, 40}}));
  EXPECT_TRUE(matches(vision::gaussian_blur(white, {{0, 0}, 70}, device()), white));
}

TEST_P(VisionFiltersTest, CustomTaps) {
  for (int i = 0; i < 60; ++i) {
    vision::Grid taps = any_grid(random, i % 10 == 0 ? 0 : -9, i % 10 == 0 ? 0 : 9);
    // Some are a column times a row.
    for (int64_t j = taps.size.width; i % 3 == 0 && j < std::ssize(taps.values); ++j) {
      taps.values[j] =
          taps.values[j % taps.size.width] *
          (std::floor(static_cast<double>(j) / static_cast<double>(taps.size.width)) - 2);
    }
    const Tensor image = any_image(random, i % 4 == 0 ? any_filtered_type(random) : DataType::u8);
    const DataType type =
        random.pick({DataType::none, DataType::i16, DataType::i32, DataType::f32});
    check(vision::Filter{taps, random.pick({1.0, 1.0, 6.0, -16.0}), random.pick({0.0, 128.0}), type,
                         any_border(random), 9},
          {image},
          {.absolute = 0.01, .of_largest = 1e-6, .steps = image.type() == DataType::u8 ? 0 : 1});
  }
}

TEST_P(VisionFiltersTest, DenseTaps) {
  for (int i = 0; i < 12; ++i) {
    check(vision::Filter{any_grid(random, 1, 99), 64, 0, DataType::none, any_border(random), 9},
          {noise(random, any_filtered_type(random), {14, any_image_size(random).width},
                 any_channels(random))},
          one_rounding);
  }
}

TEST_P(VisionFiltersTest, Gradients) {
  for (int i = 0; i < 48; ++i) {
    vision::Gradient op{1 + 2 * (i % 6), vision::GradientKind::sobel, any_border(random), 200};
    if (op.size == 3 && random.flip()) op.kind = vision::GradientKind::scharr;
    // Floats err in proportion to the pixels and the taps, however small the result.
    const double gain =
        op.kind == vision::GradientKind::scharr ? 32 : std::ldexp(1, 2 * op.size - 1);
    check(op, {u8_or_f32_image(random)}, {.absolute = 255 * gain * 0x1p-23});
  }
}

TEST_P(VisionFiltersTest, Medians) {
  for (const int64_t side : {1, 3, 3, 3, 3, 5, 5, 5, 5, 7, 7}) {
    for (const DataType type :
         {DataType::u8, DataType::f32, random.pick({DataType::u16, DataType::i16})}) {
      vision::RankFilter op{vision::RankKind::median, {side, side}};
      if (random.flip()) op.border = any_border(random);
      check(op, {any_image(random, type)});
    }
  }
  check(vision::RankFilter{vision::RankKind::median, {5, 5}},
        {noise(random, DataType::u8, {30, 200})});
  check(vision::RankFilter{vision::RankKind::median, {4, 3}}, {random.floats({6, 40})});
  check(vision::RankFilter{vision::RankKind::median, {17, 17}},
        {noise(random, DataType::u8, {21, 20})});
  check(vision::RankFilter{.size = {16, 19}, .border = vision::Border::constant},
        {noise(random, DataType::u8, {5, 23}, 3)});
  check(vision::RankFilter{vision::RankKind::median, {21, 21}, vision::MaskShape::disk},
        {noise(random, DataType::u8, {4, 37})});
}

TEST_P(VisionFiltersTest, Masks) {
  for (int i = 0; i < 60; ++i) {
    vision::RankFilter op{static_cast<vision::RankKind>(i % 3),
                          {random.integer(1, 5), random.integer(1, i % 3 < 2 ? 40 : 5)},
                          random.pick({vision::MaskShape::box, vision::MaskShape::box,
                                       vision::MaskShape::cross, vision::MaskShape::disk})};
    if (i % 4 == 0) (op.mask = any_grid(random, 0, 1)).values[0] = 1;
    if (random.flip()) op.border = any_border(random);
    op.border_value = 99;
    check(op, {any_image(random, any_filtered_type(random))});
  }
  check(vision::RankFilter{vision::RankKind::maximum, {19, 21}, vision::MaskShape::disk},
        {noise(random, DataType::u16, {23, 30}, 3)});
  for (int kind = 0; kind < 5; ++kind) {
    check(vision::Morphology{static_cast<vision::MorphologyKind>(kind)},
          {any_image(random, any_filtered_type(random))});
  }
}

TEST_P(VisionFiltersTest, NonMaxima) {
  check_known(vision::SuppressNonMaxima{}, {bytes({5, 5, 1, 7, 2}, {1, 5})},
              bytes({0, 5, 0, 7, 0}, {1, 5}));
  for (int i = 0; i < 20; ++i) {
    check(vision::SuppressNonMaxima{i % 2 == 0 ? std::optional(any_border(random)) : std::nullopt,
                                    200},
          {any_image(random, any_filtered_type(random))});
  }
}

TEST_P(VisionFiltersTest, LaplacianAndBilateral) {
  check_known(vision::Laplacian{}, {bytes({0, 9, 0}, {1, 3})},
              Tensor::from<int16_t>({18, -18, 18}, {1, 3}));
  check_known(vision::BilateralFilter{3, 1, 9}, {floats({1, 1, 1e30f}, {1, 3})},
              floats({1, 1, 1e30f}, {1, 3}));
  for (int i = 0; i < 16; ++i) {
    const Tensor image =
        any_image(random, random.pick({DataType::u8, DataType::u8, DataType::f32, DataType::u16}));
    const double spread = image.type() == DataType::u16 ? 2000 : 70;
    // The weights are good to 1e-4.
    check(vision::BilateralFilter{i % 8, spread, 1.5, any_border(random), 40}, {image},
          {.of_largest = 1e-4, .steps = 1});
  }
}

}  // namespace

}  // namespace foveal::test
