#include <cmath>

#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(GridSampleTest, cpu_and_opencl());

TEST_P(GridSampleTest, KnownValues) {
  const std::vector<Tensor> inputs = {floats({2, 4, 8}, {1, 1, 3}),
                                      floats({-2, -0.5f, 0.5f, 1.5f, 3.25f}, {1, 5, 1})};
  const auto expect_samples = [&](GridSample op, const std::vector<float>& samples) {
    op.normalized = false;
    check_known(op, inputs, floats(samples, {1, 1, 5}));
  };
  expect_samples({}, {0, 1, 3, 6, 0});
  expect_samples({.interpolation = Interpolation::nearest}, {0, 2, 2, 8, 0});
  expect_samples({.padding = GridPadding::border}, {2, 2, 3, 6, 8});
  expect_samples({.padding = GridPadding::reflection}, {4, 2, 3, 6, 7});
  expect_samples({.padding = GridPadding::reflection, .align_corners = true}, {8, 3, 3, 6, 3.5f});
}

TEST_P(GridSampleTest, RandomOptions) {
  for (int round = 0; round < 108; ++round) {
    const GridSample op{static_cast<Interpolation>(round % 3),
                        static_cast<GridPadding>(round / 3 % 3), random.flip(), round % 4 != 0};
    const int rank = round / 9 % 3 + 1;
    Shape maps = random.dims(rank, 1, 6);
    maps.insert(0, random.pick<int64_t>({1, 3, 17}));
    maps.insert(0, 2);
    const Shape points = {2, random.integer(1, 2), random.integer(1, 17), rank};
    check(op,
          {random.tensor({random.pick({DataType::f32, DataType::f16}), maps}),
           random.floats(points, -3, 3)},
          {.absolute = 1e-5});
  }
}

TEST_P(GridSampleTest, EveryChannelCount) {
  for (int64_t channels = 1; channels <= 2 * longest_tail; channels += 5) {
    const Tensor pixels = random.floats({1, 3, 4, channels});
    check(GridSample{}, {pixels.permuted({0, 3, 1, 2}), random.floats({1, 19, 2})}, {1e-6});
    check(GridSample{}, {random.floats({1, channels, 3, 6}), random.floats({1, 19, 2})}, {1e-6});
  }
}

TEST_P(GridSampleTest, AnyCoordinateIsSafe) {
  const Tensor grid = floats(
      {NAN, 0, 0, NAN, INFINITY, -INFINITY, 3e38f, -1e30f, 3e9f, 1e6f, -7e5f, 0.3f}, {1, 6, 2});
  for (int round = 0; round < 18; ++round) {
    check(GridSample{static_cast<Interpolation>(round % 3), static_cast<GridPadding>(round / 3 % 3),
                     round < 9},
          {random.floats({1, 2, 5, 7}), grid}, {1e-5});
  }
}

TEST_P(GridSampleTest, PixelsWithoutWeightDoNotCount) {
  check_known(GridSample{.normalized = false},
              {floats({NAN, 5, INFINITY}, {1, 1, 3}), floats({-3, 1, 4}, {1, 3, 1})},
              floats({0, 5, 0}, {1, 1, 3}));
}

}  // namespace

}  // namespace foveal::test
