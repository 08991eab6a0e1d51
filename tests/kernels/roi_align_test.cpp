#include <cmath>

#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(RoiAlignTest, cpu_and_opencl());

constexpr Tolerance roi_tolerance = {.absolute = 1e-5, .steps = 1};
constexpr std::array roi_conventions = {RoiConvention::half_pixel, RoiConvention::legacy,
                                        RoiConvention::clamped_bins};

// 10y + x.
Tensor ramp_map() {
  std::vector<float> values;
  for (int y = 0; y < 6; ++y) {
    for (int x = 0; x < 6; ++x) values.push_back(static_cast<float>(10 * y + x));
  }
  return floats(values, {1, 1, 6, 6});
}

// Some are inverted, and some reach outside the map.
Tensor random_boxes(Random& random, int64_t count, int64_t batch, double reach) {
  std::vector<float> rows;
  for (int64_t i = 0; i < count; ++i) {
    const double x = random.real(-0.3 * reach, reach);
    const double y = random.real(-0.3 * reach, reach);
    for (const double value : {static_cast<double>(random.integer(0, batch - 1)), x, y,
                               x + random.real(-2, reach), y + random.real(-2, reach)}) {
      rows.push_back(static_cast<float>(value));
    }
  }
  return floats(rows, {count, 5});
}

TEST_P(RoiAlignTest, KnownValues) {
  const Tensor box = floats({0, 1, 1, 3, 3}, {1, 5});
  for (const Device& target : {device(), Device("reference")}) {
    const auto first_row = [&](RoiConvention convention) {
      return roi_align(ramp_map(), box,
                       {.output_size = {4, 4}, .sampling_ratio = 1, .convention = convention},
                       target)
          .reshaped({16})
          .sliced(0, 0, 4);
    };
    EXPECT_TRUE(matches(first_row(RoiConvention::half_pixel), floats({8.25f, 8.75f, 9.25f, 9.75f}),
                        roi_tolerance));
    EXPECT_TRUE(matches(first_row(RoiConvention::legacy), floats({13.75f, 14.25f, 14.75f, 15.25f}),
                        roi_tolerance));
  }
}

TEST_P(RoiAlignTest, ClampedBinsStepFromTheClampedStart) {
  // Of the bins [-6, -2], [-2, 2] and [2, 6] the first is empty, and the second is sampled at 1
  // and 3.
  const RoiAlign op{
      .output_size = {1, 3}, .sampling_ratio = 2, .convention = RoiConvention::clamped_bins};
  check_known(op, {ramp_map(), floats({0, -6, 0, 6, 2}, {1, 5})}, floats({0, 12, 14}, {1, 1, 1, 3}),
              roi_tolerance);
}

TEST_P(RoiAlignTest, EveryChannelCount) {
  for (int64_t channels = 1; channels <= 4 * longest_tail;
       channels += channels < longest_tail ? 1 : 11) {
    check(RoiAlign{.output_size = {2, 3}},
          {random.floats({1, channels, 5, 6}), random_boxes(random, 3, 1, 6)}, roi_tolerance);
    check(RoiAlign{.output_size = {3, 2}, .layout = Layout::nhwc},
          {random.floats({1, 5, 6, channels}), random_boxes(random, 3, 1, 6)}, roi_tolerance);
  }
}

TEST_P(RoiAlignTest, RandomOptionsAndTypes) {
  for (int round = 0; round < 36; ++round) {
    const Shape shape = {random.integer(1, 3), random.integer(1, 12), random.integer(1, 12),
                         random.integer(1, 12)};
    for (const TensorInfo& info : random.float_and_q8_types(shape)) {
      RoiAlign op{{random.integer(1, 5), random.integer(1, 5)},
                  0.37f,
                  static_cast<int>(random.integer(0, 3)),
                  roi_conventions[round % 3],
                  round % 2 == 0 ? Layout::nchw : Layout::nhwc,
                  round % 4 == 3 ? RoiMode::max : RoiMode::average};
      Tensor boxes = random_boxes(random, random.integer(1, 9), shape[0], 30);
      if (info.is_quantized() && random.flip()) op.output_quantization = {0.15f, 20};
      if (random.flip() && !info.is_quantized()) boxes = cast(boxes, {info.type});
      check(op, {random.tensor(info), boxes}, roi_tolerance);
    }
  }
}

TEST_P(RoiAlignTest, BoxesInEighthsKeepAPlainBatchIndex) {
  const Tensor map = random.tensor({DataType::u8, {2, 3, 8, 8}, {0.1f, 7}});
  const Tensor eighths =
      Tensor::from<uint16_t>({1, 9, 4, 50, 43}, {1, 5}).with_quantization({0.125f, 0});
  check_known(RoiAlign{}, {map, eighths},
              roi_align(map, floats({1, 1.125f, 0.5f, 6.25f, 5.375f}, {1, 5}), {}, "reference"),
              roi_tolerance);
}

TEST_P(RoiAlignTest, HugeBoxesCostNoMoreThanTheMap) {
  const Tensor boxes =
      floats({0, 0,      0,      1e9f,  1e9f,  0, -0x1p20f, -0x1p20f, 0x1p20f, 0x1p20f,
              0, -1e29f, -1e29f, 1e29f, 1e29f, 0, 1e20f,    0,        2e20f,   4},
             {4, 5});
  for (const RoiConvention convention : roi_conventions) {
    check(RoiAlign{.output_size = {2, 2}, .convention = convention},
          {random.floats({1, 2, 6, 6}), boxes}, roi_tolerance);
  }
}

TEST_P(RoiAlignTest, NoBoxes) {
  check(RoiAlign{}, {random.floats({1, 2, 3, 3}), random.floats({0, 5})});
}

TEST_P(RoiAlignTest, BadRowsAreNamedAndNothingIsWritten) {
  const Tensor map = random.floats({2, 1, 4, 4});
  const Tensor good = floats({0, 0, 0, 2, 2, 1, 0, 0, 2, 2}, {2, 5});
  for (const Device& target : {device(), Device("reference")}) {
    Operator configured(RoiAlign{}, {map, good}, target);
    const Tensor out = Tensor::zeros(configured.output_info());
    for (const auto& [column, value] :
         {std::pair{0, 7.0f}, {0, -1.0f}, {0, 0.5f}, {0, NAN}, {2, NAN}, {4, HUGE_VALF}}) {
      const Tensor bad = good.clone();
      bad.data<float>()[5 + column] = value;
      EXPECT_INVALID("roi_align: rois: row 1 has", configured.run({map, bad}, {out}));
    }
    EXPECT_TRUE(matches(out, Tensor::zeros(out.info())));
    configured.run({map, good}, {out});
    EXPECT_TRUE(matches(out, roi_align(map, good, {}, "reference"), roi_tolerance));
  }
}

TEST(RoiAlignErrors, NameTheArgument) {
  const Tensor boxes = Tensor::zeros({DataType::f32, {1, 5}});
  EXPECT_INVALID("x: expected 4 axes", roi_align(counting({4, 4}), boxes));
  EXPECT_INVALID("rois: expected the shape [K, 5], got [1, 4]",
                 roi_align(ramp_map(), counting({1, 4})));
  EXPECT_INVALID("output_size", roi_align(ramp_map(), boxes, {.output_size = {0, 2}}));
  EXPECT_INVALID("spatial_scale", roi_align(ramp_map(), boxes, {.spatial_scale = 0}));
}

}  // namespace

}  // namespace foveal::test
