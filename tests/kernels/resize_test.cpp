#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(ResizeTest, cpu_and_opencl());

TEST_P(ResizeTest, KnownValues) {
  const auto to_five = [](CoordinateMode mode) {
    return Resize{.shape = {5}, .coordinates = mode};
  };
  check_known(to_five(CoordinateMode::align_corners), {floats({0, 8})}, floats({0, 2, 4, 6, 8}),
              {1e-6});
  check_known(to_five(CoordinateMode::half_pixel), {floats({0, 8})}, floats({0, 0.8f, 4, 7.2f, 8}),
              {1e-6});
  check_known(to_five(CoordinateMode::top_left), {floats({0, 8})}, floats({0, 3.2f, 6.4f, 8, 8}),
              {1e-6});
}

TEST_P(ResizeTest, EverySizeAndChannelCount) {
  for (int64_t n = 1; n <= 2 * longest_tail; ++n) {
    check(Resize{{3, n}}, {random.floats({4, 9})}, {1e-6});
    check(Resize{{5, 3, n}}, {random.tensor({DataType::u8, {3, 4, n}})}, {.steps = 1});
  }
}

TEST_P(ResizeTest, RandomOptions) {
  for (int round = 0; round < 210; ++round) {
    const Shape shape = random.dims(random.integer(1, 3), 1, 12);
    Resize op{random.dims(shape.size(), 1, 12),
              static_cast<Interpolation>(round % 3),
              static_cast<CoordinateMode>(round % 7),
              static_cast<NearestRounding>(random.integer(0, 3)),
              random.flip(),
              random.flip(),
              random.pick({-0.5f, -0.75f})};
    op.region.assign(shape.size(), {-0.13f, 0.91f});
    op.outside_value = 3;
    for (int axis = 0; axis < shape.size() && round % 2 == 0; ++axis) {
      op.scales.push_back((static_cast<double>(op.shape[axis]) + random.real(0.1, 0.9)) /
                          static_cast<double>(shape[axis]));
    }
    check(op, {random.tensor({random.pick({DataType::f32, DataType::f16}), shape})},
          {.absolute = 1e-5, .relative = 1e-5});
  }
}

TEST_P(ResizeTest, PrepareImageCropsReordersAndNormalises) {
  // One row of three pixels, of which the crop keeps the middle.
  const Tensor image = Tensor::from<uint8_t>({0, 0, 0, 10, 20, 30, 0, 0, 0}, {1, 3, 3});
  const PrepareImage op{.size = {1, 1},
                        .fit = ImageFit::crop,
                        .channels = ChannelOrder::bgr,
                        .mean = {10, 0, 0},
                        .deviation = {2, 4, 5}};
  check_known(op, {image}, floats({10, 5, 2}, {1, 3, 1, 1}));
  check_known(PrepareImage{.size = {1, 1}, .channels = ChannelOrder::gray, .deviation = {1, 1, 1}},
              {image}, floats({18.15f}, {1, 1, 1, 1}), {1e-5});
  PrepareImage imagenet = PrepareImage::imagenet();
  imagenet.size = {12, 10};
  check(imagenet, {random.tensor({DataType::u8, {37, 50, 3}})}, {1e-5});
}

}  // namespace

}  // namespace foveal::test
