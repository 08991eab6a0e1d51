#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(NormalizationTest, cpu_and_opencl());

constexpr Tolerance normalization_tolerance = {.absolute = 2e-5, .relative = 1e-5};

TEST_P(NormalizationTest, KnownValues) {
  check_known(LayerNorm{.epsilon = 0}, {floats({1, 3}), floats({2, 2}), floats({0, 10})},
              floats({-2, 12}), {1e-6});
  check_known(L2Normalize{}, {floats({3, 4, 0, 0}, {2, 2})}, floats({0.6f, 0.8f, 0, 0}, {2, 2}),
              {1e-6});
  check_known(LocalResponseNorm{3, 3, 1, 1}, {floats({1, 2, 3}, {1, 3})},
              floats({1.0f / 6, 2.0f / 15, 3.0f / 14}, {1, 3}), {1e-6});
}

TEST_P(NormalizationTest, EveryLength) {
  for (int64_t n = 1; n <= 2 * longest_tail; ++n) {
    const auto maybe = [&] { return random.flip() ? random.floats({n}) : Tensor(); };
    check(LayerNorm{.epsilon = 1e-3f, .rms = random.flip()},
          {random.floats({3, n}), maybe(), maybe()}, normalization_tolerance);
    check(BatchNorm{.axis = n % 2 == 0 ? 1 : -1, .activation = {UnaryKind::relu}},
          {random.floats({2, n, n}), random.floats({n}), random.floats({n}), random.floats({n}),
           random.floats({n}, 0.1, 2)},
          normalization_tolerance);
  }
}

TEST_P(NormalizationTest, RandomShapesAndTypes) {
  for (int round = 0; round < 40; ++round) {
    const Layout layout = random.pick({Layout::nchw, Layout::nhwc});
    Shape shape = random.dims(random.integer(3, 4), 2, 6);
    const int64_t channels = shape[layout == Layout::nchw ? 1 : shape.size() - 1] *= 3;
    const Tensor x =
        random.tensor({random.pick({DataType::f32, DataType::f16, DataType::bf16}), shape});
    const auto axis = static_cast<int>(random.integer(0, shape.size() - 1));
    check(LayerNorm{axis, 1e-3f}, {x, random.floats(shape.slice(axis, shape.size()))},
          normalization_tolerance);
    check(GroupNorm{random.pick({0, 1, 3}), 1e-3f, layout},
          {x, random.floats({channels}), random.floats({channels})}, normalization_tolerance);
    check(L2Normalize{axis}, {x}, normalization_tolerance);
    check(LocalResponseNorm{random.integer(1, 5), 0.5f, 0.75f, 2,
                            random.pick<Dims>({{1}, {-1}, {-2, -1}}), random.flip()},
          {x}, normalization_tolerance);
  }
}

TEST_P(NormalizationTest, ALargeMeanCostsLittleAccuracy) {
  const Tensor x = random.floats({2, 4, 200}, 999, 1001);
  check(LayerNorm{}, {x}, {1e-3});
  check(GroupNorm{2}, {x}, {1e-3});
}

}  // namespace

}  // namespace foveal::test
