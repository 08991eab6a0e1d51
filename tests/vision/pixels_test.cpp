#include "vision/images.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(VisionPixelsTest, cpu_and_opencl());

DataType any_pixel_type(Random& random) {
  return random.pick({DataType::u8, DataType::u8, DataType::u16, DataType::i16, DataType::f32});
}

TEST_P(VisionPixelsTest, KnownSaturation) {
  const Tensor a = bytes({250, 3, 100}, {1, 3});
  const Tensor b = bytes({10, 9, 101}, {1, 3});
  check_known(vision::Arithmetic{}, {a, b}, bytes({255, 12, 201}, {1, 3}));
  check_known(vision::Arithmetic{vision::ArithmeticKind::subtract}, {a, b},
              bytes({240, 0, 0}, {1, 3}));
  check_known(vision::AddWeighted{}, {a, b}, bytes({130, 6, 100}, {1, 3}));
  check_known(vision::Accumulate{.kind = vision::AccumulateKind::squared, .shift = 1},
              {a, Tensor::from<int16_t>({2000, -5, 1}, {1, 3})},
              Tensor::from<int16_t>({32767, -1, 5001}, {1, 3}));
  check_known(vision::Phase{},
              {Tensor::from<int16_t>({1, 0, -1, 1, 0}, {1, 5}),
               Tensor::from<int16_t>({0, 1, 0, -1, 0}, {1, 5})},
              bytes({0, 64, 128, 224, 0}, {1, 5}));
}

TEST_P(VisionPixelsTest, Arithmetic) {
  for (int i = 0; i < 90; ++i) {
    vision::Arithmetic op{static_cast<vision::ArithmeticKind>(i % 9)};
    const bool bitwise = op.kind >= vision::ArithmeticKind::bitwise_and;
    const Tensor a = any_image(
        random, bitwise ? random.pick({DataType::u8, DataType::i16}) : any_pixel_type(random));
    const Tensor b = random.tensor(
        {bitwise || random.flip() ? a.type() : any_pixel_type(random), a.shape()}, -99, 99);
    const bool multiplies = op.kind == vision::ArithmeticKind::multiply;
    if (multiplies) op = {op.kind, 1.0f / 255, any_pixel_type(random)};
    check(op, {a, b}, {.relative = 1e-6, .steps = multiplies ? 1 : 0});
    if (bitwise) check(vision::BitwiseNot{}, {a});
  }
}

TEST_P(VisionPixelsTest, NumbersAndMasksAsOperands) {
  check_known(vision::Arithmetic{}, {bytes({250, 3, 100}, {1, 3}), Tensor::scalar<int64_t>(-9)},
              bytes({241, 0, 91}, {1, 3}));
  for (int i = 0; i < 54; ++i) {
    const vision::Arithmetic op{static_cast<vision::ArithmeticKind>(i % 9)};
    const bool bitwise = op.kind >= vision::ArithmeticKind::bitwise_and;
    const Size2D size = any_image_size(random);
    const int64_t channels = random.integer(1, 4);
    const Tensor image =
        noise(random, bitwise ? random.pick({DataType::u8, DataType::i16}) : any_pixel_type(random),
              size, channels);
    const DataType type =
        random.pick({DataType::u8, DataType::i64, bitwise ? DataType::i8 : DataType::f32});
    const Tensor other =
        i < 9    ? noise(random, image.type(), size)
        : i < 18 ? random.tensor({DataType::boolean, {size.height, size.width}})
                 : cast(unary(random.floats(i / 18 == 1 ? Shape{} : Shape{channels}, -99, 99),
                              {UnaryKind::round}),
                        {type});
    check(op, random.flip() ? std::vector{image, other} : std::vector{other, image},
          {.relative = 1e-6});
  }
  check(vision::AddWeighted{}, {any_image(random, DataType::u8), Tensor::scalar(2.7)},
        one_rounding);
}

TEST_P(VisionPixelsTest, Normalizes) {
  check_known(vision::Normalize{}, {floats({3, 7, NAN, 4}, {1, 4})},
              floats({0, 1, NAN, 0.25f}, {1, 4}));
  check_known(vision::Normalize{9}, {bytes({5, 5}, {1, 2})}, bytes({9, 9}, {1, 2}));
  for (int i = 0; i < 16; ++i) {
    check(vision::Normalize{-3, 200, any_pixel_type(random)},
          {any_image(random, any_pixel_type(random))}, one_rounding);
  }
}

TEST_P(VisionPixelsTest, BlendsAndTotals) {
  for (int i = 0; i < 30; ++i) {
    const Tensor image = any_image(random, DataType::u8);
    const Tensor total = random.tensor({any_pixel_type(random), image.shape()}, 0, 999);
    check(vision::AddWeighted{0.3f, -0.6f, 40}, {image, total}, one_rounding);
    check(vision::Accumulate{static_cast<vision::AccumulateKind>(i % 3), 0.25f, i % 16},
          {image, total}, {.relative = 1e-6});
  }
}

TEST_P(VisionPixelsTest, AccumulatesInPlace) {
  const Tensor image = noise(random, DataType::u8, {9, 131});
  const Tensor total = noise(random, DataType::u8, {9, 131});
  const Tensor expected = compute(vision::Accumulate{}, {image, total}, "reference")[0];
  vision::accumulate(image, total, {}, device());
  EXPECT_TRUE(matches(total, expected));
}

TEST_P(VisionPixelsTest, Thresholds) {
  for (int i = 0; i < 120; ++i) {
    const auto level = [&] { return random.pick({-3.0f, 0.0f, 99.5f, 100.0f, 255.0f, 300.0f}); };
    check(vision::Threshold{level(), level(), static_cast<vision::ThresholdKind>(i % 6), level(),
                            level()},
          {any_image(random, any_pixel_type(random))});
  }
}

TEST_P(VisionPixelsTest, Lookups) {
  for (int i = 0; i < 20; ++i) {
    check(vision::Lookup{},
          {any_image(random, DataType::u8), random.tensor({any_pixel_type(random), {256}})});
  }
  check(vision::Lookup{20000},
        {any_image(random, DataType::i16), random.tensor({DataType::i16, {50000}})});
  check(vision::Lookup{},
        {any_image(random, DataType::u16), random.tensor({DataType::u8, {40000}})});
}

TEST_P(VisionPixelsTest, MagnitudeAndPhase) {
  for (int i = 0; i < 20; ++i) {
    const Tensor dx = random.floats(any_image(random, DataType::u8).shape(), -700, 700);
    const Tensor dy = random.floats(dx.shape(), -700, 700);
    for (const DataType type : {DataType::i16, DataType::i32, DataType::f32}) {
      const std::vector<Tensor> both = {cast(dx, {type}), cast(dy, {type})};
      check(vision::Magnitude{static_cast<vision::Norm>(i % 2)}, both, {.relative = 1e-6});
      check(vision::Phase{i % 2 == 0}, both, {.absolute = 2e-6, .steps = 1});
    }
  }
}

TEST_P(VisionPixelsTest, Depths) {
  const auto whole = [&] {
    return random.pick({DataType::u8, DataType::u16, DataType::i16, DataType::i32});
  };
  for (int i = 0; i < 100; ++i) {
    check(vision::ConvertDepth{.type = whole(),
                               .shift = static_cast<int>(random.integer(-9, 9)) * (i % 4),
                               .overflow = static_cast<vision::Overflow>(i % 2)},
          {any_image(random, whole())});
    if (i < 20) {
      check(vision::ConvertDepth{any_pixel_type(random), 0.5f, -3},
            {any_image(random, any_pixel_type(random))}, {.relative = 1e-6});
    }
  }
  for (const DataType type : {DataType::u8, DataType::u16, DataType::i16, DataType::i32}) {
    check(vision::ConvertDepth{type},
          {floats({NAN, INFINITY, -INFINITY, 3e9f, -3e9f, 0.5f, 1.5f, -0.5f}, {1, 8})});
  }
}

TEST(VisionErrors, NameTheArgument) {
  const Tensor image = Tensor::zeros({DataType::u8, {4, 6}});
  const Tensor colour = Tensor::zeros({DataType::u8, {5, 6, 3}});
  EXPECT_INVALID("image: expected f32, u8, i16 or u16, got f64[1, 1]",
                 vision::box_blur(Tensor::zeros({DataType::f64, {1, 1}}), {}));
  EXPECT_INVALID("1 to 4 channels], got u8[3, 8, 8]",
                 vision::canny(Tensor::zeros({DataType::u8, {3, 8, 8}}), {}));
  EXPECT_INVALID("at least one pixel", vision::sobel(Tensor::zeros({DataType::u8, {0, 8}})));
  EXPECT_INVALID("size: expected odd sides, got (4, 3)", vision::gaussian_blur(image, {{4, 3}}));
  EXPECT_INVALID("size: expected sides from 1 to 255", vision::median_blur(image, {257, 3}));
  EXPECT_INVALID("b: expected the shape [4, 6], got [5, 6, 3]",
                 vision::arithmetic(image, colour, {}));
  EXPECT_INVALID("one channel, as convert_color to gray gives", vision::fast_corners(colour));
  EXPECT_INVALID("nv12 needs an even height and width",
                 vision::convert_color(colour, {.to = vision::ColorFormat::nv12}));
  EXPECT_INVALID("expected 3 channels for rgb", vision::convert_color(image, {}));
  EXPECT_INVALID("table: expected the shape [256]", vision::lookup(image, counting({255})));
  EXPECT_INVALID("room for a window", vision::hog_descriptor(image));
  EXPECT_INVALID("models: expected f32[3781]", vision::hog_detect(image, {counting({3780})}));
  for (const char* device : {"cpu", "reference"}) {
    EXPECT_INVALID("a singular one",
                   vision::warp_affine(image, {1, 2, 0, 2, 4, 0}, {{4, 4}}, device));
    EXPECT_INVALID("matrix: expected finite numbers",
                   vision::warp_affine(image, {1, 0, NAN, 0, 1, 0}, {{4, 4}}, device));
  }
}

TEST(VisionViews, TakeACropWithoutACopy) {
  std::vector<uint8_t> frame = {9, 9, 9, 9, 9, 1, 2, 9, 9, 3, 4, 9};
  const Tensor crop = vision::image_view(frame.data() + 5, {2, 2}, 1, 4);
  compute_into(vision::BitwiseNot{}, {crop}, {crop});
  EXPECT_EQ(frame, (std::vector<uint8_t>{9, 9, 9, 9, 9, 254, 253, 9, 9, 252, 251, 9}));
}

// As much of cv::Mat as a view needs.
struct Mat {
  int depth() const { return flags % 8; }
  int channels() const { return flags / 8 + 1; }

  unsigned char* data;
  int rows, cols;
  size_t step;
  int flags;
};

TEST(VisionViews, TakeTheTypeOfAMat) {
  std::vector<float> pixels = {1, 2, 9, 3, 4, 9};
  auto* data = reinterpret_cast<unsigned char*>(pixels.data());
  const Tensor expected = floats({1, 2, 3, 4}, {2, 2});
  EXPECT_TRUE(matches(vision::image_view(Mat{data, 2, 2, 12, 5}), expected));
  EXPECT_TRUE(matches(vision::image_view(DataType::f32, data, {2, 2}, 1, 12), expected));
  EXPECT_EQ(vision::image_view(Mat{data, 2, 2, 12, 18}).info(),
            TensorInfo(DataType::u16, {2, 2, 3}));
  EXPECT_UNSUPPORTED("two dimensions", vision::image_view(Mat{data, -1, -1, 0, 0}));
}

}  // namespace

}  // namespace foveal::test
