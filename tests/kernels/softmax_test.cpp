#include <cmath>

#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(SoftmaxTest, cpu_and_opencl());

constexpr Tolerance softmax_tolerance = {.absolute = 1e-6, .relative = 1e-5, .steps = 1};

TEST_P(SoftmaxTest, KnownValues) {
  check_known(Softmax{.log = true}, {floats({1, 2, 3})}, floats({-2.40761f, -1.40761f, -0.40761f}),
              {1e-5});
  check_known(Softmax{.log = true}, {floats({1000, 0})}, floats({0, -1000}));
  check_known(Softmax{.axis = 1}, {floats({4, 5, 8, 2, 9, 15}, {2, 3})},
              floats({0.017148f, 0.046613f, 0.936240f, 0.000002f, 0.002473f, 0.997525f}, {2, 3}),
              {1e-6});
}

TEST_P(SoftmaxTest, SignedQ8SaturatesInsteadOfWrapping) {
  const Tensor stored = Tensor::from<int8_t>({127, -128, -128, -128}, {4});
  check_known(Softmax{}, {stored.with_quantization({0.1f, 0})},
              stored.with_quantization({1.0f / 256, -128}));
}

TEST_P(SoftmaxTest, QuantizedLogarithmFollowsItsOutputScale) {
  const Tensor x = Tensor::from<uint8_t>({10, 20, 30}, {3}).with_quantization({0.1f, 0});
  check_known(Softmax{.log = true}, {x},
              Tensor::from<uint8_t>({216, 232, 248}, {3}).with_quantization({1.0f / 16, 255}));
  const Quantization own(0.02f, 200);
  check_known(Softmax{.log = true, .output_quantization = own}, {x},
              Tensor::from<uint8_t>({80, 130, 180}, {3}).with_quantization(own));
}

TEST_P(SoftmaxTest, EveryLengthAlongAndAcross) {
  for (int64_t n = 1; n <= 2 * longest_tail; ++n) {
    const bool log = n % 2 == 0;
    check(Softmax{.log = log}, {random.floats({3, 192 + n}, -10, 10)}, softmax_tolerance);
    check(Softmax{.log = !log}, {random.floats({37, n}, -10, 10)}, softmax_tolerance);
    check(Softmax{.axis = 0, .log = log}, {random.floats({5, n}, -10, 10)}, softmax_tolerance);
  }
}

TEST_P(SoftmaxTest, RandomShapesTypesAndBetas) {
  for (int round = 0; round < 30; ++round) {
    const Shape shape = random.dims(random.integer(1, 4), 1, 11);
    for (const TensorInfo& info : random.float_and_q8_types(shape)) {
      const Softmax op{random.axis(shape), random.pick({1.0f, 0.3f, 7.0f, -2.0f, 0.0f}),
                       random.flip()};
      check(op, {random.tensor(info, -8, 8)}, softmax_tolerance);
    }
  }
}

TEST_P(SoftmaxTest, ManySmallTermsCountBesideALargeOne) {
  const Tensor x = random.floats({20000, 9}, -21, -19);
  std::fill_n(x.data<float>(), 9, 0.0f);
  check(Softmax{.axis = 0}, {x}, softmax_tolerance);
  check(Softmax{}, {x.sliced(1, 0, 1).permuted({1, 0})}, softmax_tolerance);
}

TEST_P(SoftmaxTest, LargeValuesLoseNoAccuracy) {
  check(Softmax{.beta = 3.3f}, {random.floats({20, 70}, 9995, 10005)}, softmax_tolerance);
}

TEST_P(SoftmaxTest, TheMaximumMayLieFarAboveTheStartOfTheRow) {
  for (const float gap : {10.0f, 40.0f, 45.0f, 90.0f, 1e6f, 1e30f, HUGE_VALF}) {
    const Tensor x = random.floats({3, 200}, -3, 3);
    std::fill_n(x.data<float>() + 200, 100, -gap);
    check(Softmax{}, {x}, softmax_tolerance);
  }
  for (const double centre : {10.0, 1e3, 1e6, -1e6, 1e12}) {
    check(Softmax{}, {random.floats({3, 200}, centre - 3, centre + 3)}, softmax_tolerance);
  }
}

TEST_P(SoftmaxTest, NonFiniteValuesFollowPyTorch) {
  const float inf = HUGE_VALF;
  check_known(Softmax{}, {floats({0, -inf, 0, NAN, 0, inf, -inf, -inf}, {4, 2})},
              floats({1, 0, NAN, NAN, NAN, NAN, NAN, NAN}, {4, 2}));
  for (const int64_t length : {3, 21, 300}) {
    const Tensor x = random.floats({40, length});
    for (int64_t row = 0; row < 39; ++row) {
      x.data<float>()[row * length + random.integer(0, length - 1)] = random.pick({inf, -inf, NAN});
    }
    std::fill_n(x.data<float>() + 39 * length, length, -inf);
    for (const bool log : {false, true}) check(Softmax{.log = log}, {x}, softmax_tolerance);
  }
}

TEST_P(SoftmaxTest, RunsInPlace) {
  for (const Shape& shape : {Shape{50, 2}, {50, 21}, {4, 300}}) {
    const Tensor x = random.floats(shape);
    const Tensor expected = softmax(x, {}, "reference");
    Operator(Softmax{}, {x}, device()).run({x}, {x});
    EXPECT_TRUE(matches(x, expected, softmax_tolerance));
  }
}

TEST_P(SoftmaxTest, EmptyTensors) {
  check(Softmax{}, {random.floats({0, 5})});
  check(Softmax{}, {random.floats({5, 0})});
}

TEST(SoftmaxErrors, NameTheArgument) {
  const Tensor x = counting({2, 3});
  EXPECT_INVALID("softmax: axis: expected one of 2 axes, got 2", softmax(x, {.axis = 2}));
  EXPECT_INVALID("softmax: beta", softmax(x, {.beta = NAN}));
  EXPECT_INVALID("got i32[2, 3]", softmax(cast(x, {DataType::i32})));
  EXPECT_UNSUPPORTED("got f64[2, 3]", softmax(cast(x, {DataType::f64})));
}

}  // namespace

}  // namespace foveal::test
