#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(ConvolutionTest, cpu_and_opencl());

constexpr Tolerance convolution_tolerance = {.absolute = 1e-6, .of_largest = 1e-5};

Activation any_activation(Random& random) {
  return random.pick<Activation>({{},
                                  {},
                                  {UnaryKind::relu},
                                  {UnaryKind::clip, -0.5f, 1},
                                  {UnaryKind::silu},
                                  {UnaryKind::hard_swish}});
}

Shape map_shape(Layout layout, int64_t batch, int64_t channels, Shape map) {
  map.insert(layout == Layout::nchw ? 0 : map.size(), channels);
  map.insert(0, batch);
  return map;
}

Shape weights_shape(int64_t first, int64_t second, const Shape& window) {
  return map_shape(Layout::nchw, first, second, window);
}

// x and weights, and each of bias, residual and scale at random.
std::vector<Tensor> convolution_inputs(Random& random, const Convolution& op, const TensorInfo& x,
                                       const Shape& weights) {
  const TensorInfo filter(x.type, weights);
  const Shape result = Operator(op, {x, filter}, "reference").output_info().shape;
  std::vector<Tensor> inputs = {random.tensor(x), random.tensor(filter)};
  for (const Shape& shape : {Shape{weights[0]}, result, Shape{weights[0]}}) {
    inputs.push_back(random.flip() ? random.tensor({x.type, shape}) : Tensor());
  }
  return inputs;
}

Padding random_padding(Random& random, int64_t rank, int64_t low, int64_t high) {
  Padding padding(rank);
  for (auto& amounts : padding) amounts = {random.integer(low, high), random.integer(low, high)};
  return padding;
}

TEST_P(ConvolutionTest, KnownValues) {
  const Tensor x = concat({fill({{1, 1, 3, 3}, 1}), fill({{1, 1, 3, 3}, 2})}, {1});
  check_known(Convolution{}, {x, floats({3, 4}, {1, 2, 1, 1}), floats({5})},
              fill({{1, 1, 3, 3}, 16}));
  check_known(Convolution{.strides = {2}, .padding = {{1, 0}}},
              {floats({1, 2, 3, 4}, {1, 1, 4}), floats({10, 1}, {1, 1, 2})},
              floats({1, 23}, {1, 1, 2}));
}

TEST_P(ConvolutionTest, EveryTileShape) {
  for (int64_t filters = 1; filters <= 4 * longest_tail;
       filters += filters < 2 * longest_tail ? 1 : 13) {
    const Convolution op{.activation = any_activation(random), .layout = Layout::nhwc};
    const TensorInfo x(DataType::f32, {1, 1 + filters % 19, 1, 5});
    check(op, convolution_inputs(random, op, x, {filters, 5, 1, 1}), convolution_tolerance);
  }
}

TEST_P(ConvolutionTest, RandomGeometry) {
  for (int round = 0; round < 120; ++round) {
    const int64_t rank = 1 + round % 3;
    const Convolution op{random.dims(rank, 1, 3), random_padding(random, rank, 0, round % 2 * 3),
                         random.dims(rank, 1, 2), random.integer(1, 3),
                         any_activation(random),  random.pick({Layout::nchw, Layout::nhwc})};
    const int64_t inputs = random.integer(1, 6);
    const DataType type =
        random.pick({DataType::f32, DataType::f32, DataType::f16, DataType::bf16});
    const TensorInfo x(type, map_shape(op.layout, random.integer(1, 2), op.groups * inputs,
                                       random.dims(rank, 5, rank == 3 ? 6 : 12)));
    check(op,
          convolution_inputs(
              random, op, x,
              weights_shape(op.groups * random.integer(1, 9), inputs, random.dims(rank, 1, 3))),
          convolution_tolerance);
  }
}

TEST_P(ConvolutionTest, SeveralChunksAndBands) {
  const Convolution op{.padding = {{1, 1}, {1, 1}},
                       .activation = {UnaryKind::relu},
                       .algorithm = ConvolutionAlgorithm::direct};
  check(op, convolution_inputs(random, op, {DataType::f32, {1, 250, 3, 4}}, {70, 250, 3, 3}),
        convolution_tolerance);
  check(op, convolution_inputs(random, op, {DataType::f32, {1, 3, 45, 40}}, {5, 3, 3, 3}),
        convolution_tolerance);
}

TEST_P(ConvolutionTest, OnePixelAndManyFilters) {
  for (const int64_t filters : {63, 64, 80, 150, 256, 500}) {
    const Convolution op{.groups = 2, .activation = any_activation(random)};
    check(op,
          convolution_inputs(random, op, {DataType::f32, {2, 38, 1, 1}}, {2 * filters, 19, 1, 1}),
          convolution_tolerance);
  }
}

TEST_P(ConvolutionTest, WindowsThatAreMostlyPadding) {
  for (const int64_t dilation : {4, 7, 20}) {
    const Convolution op{{random.integer(1, 2), 1}, {{dilation, dilation}}, {dilation},
                         random.integer(1, 2),      any_activation(random), Layout::nhwc};
    check(op,
          convolution_inputs(random, op, {DataType::f32, {2, 11, 9, 65 * op.groups}},
                             {dilation * 4, 65, 3, 3}),
          convolution_tolerance);
  }
}

TEST_P(ConvolutionTest, Winograd) {
  const char* kernel = GetParam() == "opencl" ? "gemm" : "winograd";
  for (int64_t channels = 1; channels <= longest_tail; ++channels) {
    const Convolution op{.padding = random_padding(random, 2, 0, 2),
                         .activation = any_activation(random),
                         .layout = random.pick({Layout::nchw, Layout::nhwc}),
                         .algorithm = channels % 2 == 0 ? ConvolutionAlgorithm::winograd2
                                                        : ConvolutionAlgorithm::winograd4};
    const TensorInfo x(DataType::f32, map_shape(op.layout, random.integer(1, 2), channels,
                                                random.dims(2, 3, channels < 5 ? 40 : 11)));
    const std::vector<Tensor> inputs = convolution_inputs(
        random, op, x, {channels % 11 == 0 ? 75 : longest_tail + 1 - channels, channels, 3, 3});
    EXPECT_TRUE(
        Operator(op, {inputs.begin(), inputs.end()}, device()).kernel_name().starts_with(kernel));
    check(op, inputs, convolution_tolerance);
  }
}

TEST_P(ConvolutionTest, Depthwise) {
  for (int round = 0; round < 3 * longest_tail; ++round) {
    const int64_t channels = 1 + round % longest_tail;
    const int64_t rank = random.pick({1, 2, 2, 2, 3});
    const Dims window =
        Dims::filled(static_cast<int>(rank), rank == 3 ? 2 : random.pick({1, 2, 3, 3, 5, 7}));
    const Convolution op{random.dims(rank, 1, round % 5 == 0 ? 3 : 2),
                         random_padding(random, rank, window[0] / 2, window[0]),
                         random.dims(rank, 1, round % 7 == 0 ? 2 : 1),
                         channels,
                         any_activation(random),
                         random.pick({Layout::nchw, Layout::nhwc})};
    Shape map = random.dims(rank, 7, 8);
    map[rank - 1] = random.integer(7, rank == 3 ? 8 : 36);
    const std::vector<Tensor> inputs =
        convolution_inputs(random, op, {DataType::f32, map_shape(op.layout, 1, channels, map)},
                           weights_shape(channels, 1, window));
    EXPECT_EQ(Operator(op, {inputs.begin(), inputs.end()}, device()).kernel_name(), "depthwise");
    check(op, inputs, convolution_tolerance);
  }
}

TEST_P(ConvolutionTest, EmptyTensors) {
  check(Convolution{}, {random.floats({0, 2, 4, 4}), random.floats({3, 2, 3, 3})});
  check(Convolution{},
        {random.floats({1, 0, 4, 4}), random.floats({3, 0, 3, 3}), random.floats({3})});
}

TEST_P(ConvolutionTest, DeconvolutionKnownValues) {
  check_known(Deconvolution{.strides = {2}},
              {floats({1, 2}, {1, 1, 2}), floats({1, 10, 100}, {1, 1, 3})},
              floats({1, 10, 102, 20, 200}, {1, 1, 5}));
}

TEST_P(ConvolutionTest, DeconvolutionWithRandomGeometry) {
  for (int round = 0; round < 90; ++round) {
    const int64_t rank = 1 + round % 3;
    const Deconvolution op{random.dims(rank, 1, 3), random_padding(random, rank, -1, 1),
                           random.dims(rank, 1, 2), random.integer(1, 3),
                           any_activation(random),  random.pick({Layout::nchw, Layout::nhwc})};
    const int64_t channels = op.groups * random.integer(1, 4);
    const int64_t filters = random.integer(1, rank == 1 ? 70 : 6);
    const DataType type = random.pick({DataType::f32, DataType::f32, DataType::f16});
    check(op,
          {random.tensor({type, map_shape(op.layout, random.integer(1, 2), channels,
                                          random.dims(rank, 3, rank == 3 ? 3 : 9))}),
           random.tensor({type, weights_shape(channels, filters, random.dims(rank, 1, 4))}),
           random.flip() ? random.floats({filters * op.groups}) : Tensor()},
          convolution_tolerance);
  }
}

TEST(ConvolutionErrors, NameTheArgument) {
  const Tensor x = counting({1, 4, 5, 5});
  EXPECT_INVALID("weights: expected 4 input channels", convolution(x, counting({2, 3, 3, 3})));
  EXPECT_INVALID("groups", convolution(x, counting({2, 2, 3, 3}), {}, {.groups = 3}));
  EXPECT_INVALID("bias: expected the shape [2], got [3]",
                 convolution(x, counting({2, 4, 3, 3}), counting({3})));
  EXPECT_INVALID("a window spanning 7 does not fit", convolution(x, counting({2, 4, 7, 7})));
  EXPECT_INVALID("strides", convolution(x, counting({2, 4, 3, 3}), {}, {.strides = {0, 1}}));
}

TEST_P(ConvolutionTest, WeightsOf16BitsBesideF32) {
  const Tensor x = random.floats({1, 6, 7, 5});
  const auto weights = [&](const Shape& shape) { return random.tensor({DataType::f16, shape}); };
  check(Convolution{}, {x, weights({4, 6, 3, 3})}, convolution_tolerance);
  check(Convolution{.groups = 6}, {x, weights({6, 1, 3, 3})}, convolution_tolerance);
  check(Deconvolution{.strides = {2}}, {x, weights({6, 4, 3, 3})}, convolution_tolerance);
}

}  // namespace

}  // namespace foveal::test
