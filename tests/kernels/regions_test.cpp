#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(RegionsTest, cpu_and_opencl());

TEST_P(RegionsTest, AnchorsGoCellByCell) {
  check_known(Anchors{{2, 2}, 0.125f}, {floats({-1, -2, 1, 2}, {1, 4})},
              floats({-1, -2, 1, 2, 7, -2, 9, 2, -1, 6, 1, 10, 7, 6, 9, 10}, {4, 4}));
  check(Anchors{{3, 5}, 0.25f}, {random.tensor({DataType::f16, {3, 4}})}, {1e-6});
}

TEST_P(RegionsTest, BoxTransform) {
  const Tensor box = floats({0, 10, 10, 19, 29}, {1, 5});
  const Tensor deltas = floats({1, 0, 0, 2 * std::log(2.0f)}, {1, 4});
  check_known(BoxTransform{.weights = {2, 2, 2, 2}, .plus_one = true}, {box, deltas},
              floats({15, 0, 24, 39}, {1, 4}), {1e-5});
  check_known(BoxTransform{{30, 30}, {2, 2, 2, 2}, 0.0f, true}, {box, deltas},
              floats({15, 10, 24, 29}, {1, 4}), {1e-5});
  check_known(BoxTransform{.image_size = {20, 16}, .scale = 2}, {box, fill({{1, 4}})},
              floats({5, 5, 8, 10}, {1, 4}));
  check(BoxTransform{{90, 70}},
        {random.tensor({DataType::u16, {9, 4}, {0.125f, 0}}),
         random.tensor({DataType::u8, {9, 12}, {0.01f, 128}})},
        {.steps = 1});
  check(BoxTransform{}, {random.floats({0, 4}), random.floats({0, 8})});
}

TEST_P(RegionsTest, Proposals) {
  const Tensor cell = floats({-8, -8, 8, 8, -16, -4, 16, 4}, {2, 4});
  const Proposals op{{80, 112}, 1.0f / 16, 40, 30, 0.2f, 4};
  check(op, {random.floats({2, 2, 5, 7}), random.floats({2, 8, 5, 7}), cell}, {1e-4});
  check(op,
        {random.tensor({DataType::u8, {1, 2, 5, 7}, {0x1p-8f, 0}}),
         random.tensor({DataType::u8, {1, 8, 5, 7}, {0.01f, 128}}),
         cast(cell, {DataType::i16, {0.125f, 0}})},
        {1e-4});
}

TEST_P(RegionsTest, RoiPool) {
  check_known(
      RoiPool{{1, 2}},
      {counting({1, 1, 4, 4}), Tensor::from<uint16_t>({0, 0, 1, 3, 2, 0, 9, 9, 9, 9}, {2, 5})},
      floats({9, 11, 0, 0}, {2, 1, 1, 2}));
  for (int64_t channels = 1; channels <= longest_tail; channels += 4) {
    const RoiPool op{{random.integer(1, 4), random.integer(1, 4)},
                     0.5f,
                     random.pick({Layout::nchw, Layout::nhwc})};
    const TensorInfo map = random.float_and_q8_types(op.layout == Layout::nchw
                                                         ? Shape{2, channels, 9, 11}
                                                         : Shape{2, 9, 11, channels})[channels % 5];
    check(op, {random.tensor(map),
               concat({floats({0, 1, 1, 0}, {4, 1}), random.floats({4, 4}, -5, 30)}, {1})});
  }
  EXPECT_INVALID("row 0 has the batch index 7",
                 roi_pool(counting({1, 1, 4, 4}), floats({7, 0, 0, 1, 1}, {1, 5}), {}, device()));
}

TEST_P(RegionsTest, CropResize) {
  const Tensor image = cast(counting({1, 2, 2, 1}), {DataType::u16});
  const Tensor first = Tensor::from<int32_t>({0}, {1});
  check_known(CropResize{{3, 3}}, {image, floats({0, 0, 1, 1}, {1, 4}), first},
              floats({0, 0.5f, 1, 1, 1.5f, 2, 2, 2.5f, 3}, {1, 3, 3, 1}));
  check_known(CropResize{{1, 3}, true, -1}, {image, floats({1, 1.5f, 1, 0}, {1, 4}), first},
              floats({-1, 3, 2}, {1, 1, 3, 1}));
  check(CropResize{{4, 5}},
        {random.floats({2, 6, 7, 19}), random.floats({2, 4}, -0.2, 1.2),
         Tensor::from<int64_t>({1, 0}, {2})},
        {1e-5});
}

TEST_P(RegionsTest, YoloLeavesSizesAlone) {
  check_known(Yolo{1, {UnaryKind::negate}}, {counting({1, 12, 1, 1})},
              floats({0, -1, 2, 3, -4, -5, -6, -7, 8, 9, -10, -11}, {1, 12, 1, 1}));
  check(Yolo{.classes = 2, .layout = Layout::nhwc}, {random.floats({2, 3, 4, 21})}, {1e-6});
}

}  // namespace

}  // namespace foveal::test
