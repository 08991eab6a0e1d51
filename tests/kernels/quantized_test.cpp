#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

class QuantizedCases : public KernelTest {
 protected:
  DataType any_byte() { return random.pick({DataType::u8, DataType::i8}); }

  int32_t zero_point_of(DataType type) {
    const int32_t low = type == DataType::u8 ? 0 : -128;
    return low + random.pick<int32_t>({0, 255, 128, static_cast<int32_t>(random.integer(0, 255))});
  }
  Quantization around(double scale, DataType type) {
    return {static_cast<float>(scale * random.real(0.5, 2)), zero_point_of(type)};
  }
  Tensor bytes(const Shape& shape, DataType type) {
    return random.tensor({type, shape, around(0.02, type)});
  }
  Tensor bytes(const Shape& shape) { return bytes(shape, any_byte()); }

  // Per tensor or per channel, with or without zero points.
  Tensor weights(const Shape& shape, int axis) {
    const DataType type = any_byte();
    const bool symmetric = random.flip();
    std::vector<float> scales(random.flip() ? shape[axis] : 1);
    std::vector<int32_t> zero_points;
    for (float& scale : scales) {
      scale = static_cast<float>(random.real(0.005, 0.02));
      zero_points.push_back(!symmetric ? zero_point_of(type) : type == DataType::u8 ? 128 : 0);
    }
    return random.tensor({type, shape,
                          scales.size() == 1
                              ? Quantization(scales[0], zero_points[0])
                              : Quantization::per_channel(axis, scales, zero_points)});
  }

  Tensor bias(int64_t size) {
    return random.flip() ? cast(random.floats({size}, -9000, 9000), {DataType::i32}) : Tensor();
  }
  Activation any_clamp() {
    return random.pick<Activation>({{}, {UnaryKind::relu}, {UnaryKind::clip, -1, 6}});
  }

  // Within a step of the reference, and the same bits as on the oldest instruction set.
  void check_steps(const Op& op, const std::vector<Tensor>& inputs) {
    check(op, inputs, {.steps = 1});
    EXPECT_TRUE(matches(compute(op, inputs, device())[0], compute(op, inputs, oldest_)[0]));
    const std::string kernel = Operator(op, {inputs.begin(), inputs.end()}, device()).kernel_name();
    EXPECT_NE(kernel, "composite") << "an integer kernel should have run";
  }

  // The sums are exact, and the result is the one multiply of them that the manual gives.
  template <class Options>
  void check_product(Options op, const std::vector<Tensor>& inputs, int channel_axis) {
    if (is_left_out(inputs)) return;
    const Quantized sums_op{op, {}, DataType::i32};
    check(sums_op, inputs);
    const DataType type = any_byte();
    const Quantization result = around(0.2, type);
    const Tensor sums = compute(sums_op, inputs, "reference")[0];
    Dims order = Dims(range({0, static_cast<double>(sums.rank()), 1, DataType::i64})
                          .template to_vector<int64_t>());
    std::swap(order[channel_axis < 0 ? sums.rank() - 1 : channel_axis], order[sums.rank() - 1]);
    OutputStage stage{.kind = StageKind::real, .offset = result.zero_point(), .type = type};
    for (const float unit : sums.info().quantization.scales()) {
      stage.scales.push_back(unit / result.scale());
    }
    EXPECT_TRUE(matches(
        transpose(quantized({op, result, type}, inputs, device()).with_quantization({}), {order}),
        output_stage(transpose(sums.with_quantization({}), {order}), {}, stage, "reference")));
    op.activation = any_clamp();
    check_steps(Quantized{op, result, type}, inputs);
  }

  Shape map_shape(Layout layout, int64_t batch, int64_t channels, Shape sides) {
    sides.insert(layout == Layout::nchw ? 0 : sides.size(), channels);
    sides.insert(0, batch);
    return sides;
  }

  void check_convolution(int64_t groups, int64_t inputs, int64_t outputs, int64_t rank) {
    Convolution op{.strides = random.dims(rank, 1, 2),
                   .dilations = random.dims(rank, 1, random.pick({1, 1, 2})),
                   .groups = groups,
                   .layout = random.pick({Layout::nchw, Layout::nhwc})};
    Shape filter = random.flip() ? Shape(std::vector<int64_t>(rank, random.pick({1, 3, 3, 5})))
                                 : random.dims(rank, 1, rank == 3 ? 2 : 6);
    Shape sides;
    const bool padded = random.flip();
    for (int i = 0; i < rank; ++i) {
      op.padding.push_back({padded ? random.integer(0, 3) : 0, padded ? random.integer(0, 3) : 0});
      sides.push_back((filter[i] - 1) * op.dilations[i] + random.integer(1, rank == 3 ? 2 : 9));
    }
    filter.insert(0, inputs);
    filter.insert(0, groups * outputs);
    check_product(op,
                  {bytes(map_shape(op.layout, random.integer(1, 2), groups * inputs, sides)),
                   weights(filter, 0), bias(groups * outputs)},
                  op.layout == Layout::nchw ? 1 : -1);
  }

 private:
  Device oldest_{"cpu", {.threads = 1, .isa = instruction_sets().back()}};
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a class.
#define QUANTIZED_SUITE(Suite, targets)                         \
  class Suite : public QuantizedCases {};                       \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(targets), \
                           [](const auto& test) { return test.param; })
// NOLINTEND(bugprone-macro-parentheses)
QUANTIZED_SUITE(ByteProductTest, with_opencl(product_sets()));
QUANTIZED_SUITE(QuantizedTest, cpu_and_opencl());

TEST_P(ByteProductTest, MatMulOfEverySize) {
  for (int64_t n = 1; n <= 140; n += n < longest_tail ? 1 : 7) {
    const MatMul op{.transpose_a = n % 5 == 0, .transpose_b = n % 2 == 0};
    const int64_t depth = random.integer(1, 40);
    const int64_t rows = n % 19 + 1;
    check_product(op,
                  {bytes(op.transpose_a ? Shape{depth, rows} : Shape{rows, depth}),
                   op.transpose_b ? weights({n, depth}, 0) : weights({depth, n}, 1), bias(n)},
                  -1);
  }
  check_product(MatMul{}, {bytes({2, 1, 5, 9}), weights({3, 9, 20}, 2)}, -1);
  check_product(MatMul{}, {bytes({9}), weights({3, 9, 20}, 2)}, -1);
  check_product(MatMul{}, {bytes({4, 8}), bytes({8})}, -1);
}

// Instructions that add two such products in 16 bits saturate.
TEST_P(ByteProductTest, ExtremeValuesAreExact) {
  for (const double weight : {-128, 127}) {
    const Tensor x = fill({{3, 4096}, 255, DataType::u8, {1, 0}});
    const Tensor w = fill({{4096, 20}, weight, DataType::i8, {1, 0}});
    check_known(Quantized{MatMul{}, {}, DataType::i32}, {x, w},
                fill({{3, 20}, 4096 * 255 * weight, DataType::i32, {1, 0}}));
    const Tensor map = fill({{1, 20, 5, 5}, 255, DataType::u8, {1, 0}});
    check_known(Quantized{Convolution{.groups = 20}, {25 * 255, 0}, DataType::i8},
                {map, fill({{20, 1, 5, 5}, weight, DataType::i8, {1, 0}})},
                fill({{1, 20, 1, 1}, 25 * 255 * weight, DataType::i8, {25 * 255, 0}}));
  }
  check_steps(Quantized{MatMul{}, {1e-30f, 3}}, {bytes({5, 9}), weights({9, 20}, 1)});
  check_steps(Quantized{MatMul{}, {1e30f, 3}}, {bytes({5, 9}), weights({9, 20}, 1)});
}

TEST_P(ByteProductTest, WideAndDeepLayers) {
  for (int round = 0; round < 12; ++round) {
    check_convolution(1, random.pick({16, 32, 64, 72, 130}), random.integer(15, 70), 2);
  }
  check_product(MatMul{}, {bytes({35, 30000}), weights({30000, 33}, 1), bias(33)}, -1);
  check_product(MatMul{}, {bytes({1200, 64}), weights({64, 20}, 1), bias(20)}, -1);
}

TEST_P(ByteProductTest, WinogradGivesTheDirectSums) {
  const auto run = [&](Convolution op, DataType type, const std::vector<Tensor>& inputs) {
    const Quantization steps = type == DataType::i32 ? Quantization() : around(0.2, type);
    Operator configured(Quantized{op, steps, type}, {inputs[0], constant(inputs[1]), inputs[2]},
                        device());
    const std::vector<Tensor> outputs = configured.make_outputs();
    configured.run(inputs, outputs);
    op.algorithm = ConvolutionAlgorithm::direct;
    EXPECT_TRUE(matches(outputs[0], quantized({op, steps, type}, inputs)));
    return configured.kernel_name().starts_with("8-bit winograd");
  };
  const bool has_winograd =
      GetParam() != "opencl" && GetParam() != "sve" && !GetParam().starts_with("neon_");
  for (int64_t channels = 1; channels <= 70; channels += 3) {
    const Convolution op{.padding = {{random.integer(0, 2), 1}, {1, random.integer(0, 2)}},
                         .layout = random.pick({Layout::nchw, Layout::nhwc}),
                         .algorithm = random.pick(
                             {ConvolutionAlgorithm::winograd2, ConvolutionAlgorithm::winograd4})};
    const int64_t filters = 71 - channels;
    const Tensor filter = weights({filters, channels, 3, 3}, 0);
    const std::vector<Tensor> inputs = {
        bytes(map_shape(op.layout, 2, channels, random.dims(2, 2, 19))), filter, bias(filters)};
    EXPECT_TRUE(run(op, random.pick({DataType::u8, DataType::i8, DataType::i32}), inputs) ==
                    has_winograd ||
                op.algorithm == ConvolutionAlgorithm::winograd4);
  }
  // At the bound on the sum of a filter's weights, and past it.
  for (const int64_t channels : {227, 228}) {
    const Tensor x = fill({{1, channels, 6, 6}, 0, DataType::u8, {1, 255}});
    const Tensor filter = fill({{3, channels, 3, 3}, -128, DataType::i8, {1, 0}});
    EXPECT_EQ(run({.algorithm = ConvolutionAlgorithm::winograd4}, DataType::i32, {x, filter, {}}),
              has_winograd && channels == 227);
  }
}

TEST_P(ByteProductTest, Convolution) {
  for (int round = 0; round < 50; ++round) {
    check_convolution(random.pick({1, 1, 2, 3}), random.pick({1, 3, 4, 5, 8}),
                      random.pick({2, 5, 17, 35}), random.pick({1, 2, 2, 2, 3}));
  }
  check_product(Convolution{.padding = Padding(2, {1, 1}), .layout = Layout::nhwc},
                {bytes({1, 40, 70, 8}), weights({4, 8, 3, 3}, 0)}, -1);
}

TEST_P(ByteProductTest, Depthwise) {
  for (int round = 0; round < 50; ++round) {
    check_convolution(random.pick({2, 7, 16, 24, 33, 70}), 1, round % 10 == 0 ? 2 : 1,
                      random.pick({1, 2, 2, 2}));
  }
  check_product(Convolution{.padding = Padding(2, {1, 1}), .groups = 460, .layout = Layout::nhwc},
                {bytes({1, 3, 37, 460}), weights({460, 1, 3, 3}, 0)}, -1);
}

TEST_P(ByteProductTest, Deconvolution) {
  for (int round = 0; round < 20; ++round) {
    Deconvolution op{.strides = random.dims(2, 1, 3),
                     .dilations = random.dims(2, 1, 2),
                     .groups = random.integer(1, 2),
                     .layout = random.pick({Layout::nchw, Layout::nhwc})};
    op.padding = {{random.integer(0, 1), random.integer(-1, 1)},
                  {random.integer(-1, 2), random.integer(0, 1)}};
    const int64_t channels = op.groups * random.integer(1, 5);
    check_product(op,
                  {bytes(map_shape(op.layout, 1, channels, random.dims(2, 4, 6))),
                   weights({channels, 5, random.integer(1, 4), random.integer(1, 4)}, 1),
                   bias(5 * op.groups)},
                  op.layout == Layout::nchw ? 1 : -1);
  }
}

TEST_P(QuantizedTest, AddSubtractAndMultiply) {
  for (int64_t size = 1; size <= 150; size += size < longest_tail ? 1 : 13) {
    const DataType type = random.pick({DataType::u8, DataType::i8, DataType::i16});
    const auto scale = [&] {
      return type == DataType::i16 ? Quantization(static_cast<float>(random.real(1e-4, 4e-4)), 0)
                                   : around(0.03, type);
    };
    const Binary op{random.pick({BinaryKind::add, BinaryKind::subtract, BinaryKind::multiply}),
                    any_clamp()};
    std::vector<Tensor> inputs = {
        random.tensor({type, {3, size}, scale()}),
        random.tensor({type, random.pick<Shape>({{3, size}, {size}, {3, 1}}), scale()})};
    if (random.flip()) std::swap(inputs[0], inputs[1]);
    check_steps(Quantized{op, scale()}, inputs);
  }
}

TEST_P(QuantizedTest, Activations) {
  for (const UnaryKind kind : {UnaryKind::relu, UnaryKind::sigmoid, UnaryKind::tanh,
                               UnaryKind::hard_swish, UnaryKind::identity}) {
    const DataType type = any_byte();
    check_steps(Quantized{Unary{kind}, around(0.01, type), type}, {bytes({3, 171})});
    check_steps(Quantized{Unary{kind}, {0x1p-15f, 0}},
                {random.tensor({DataType::i16, {3, 41}, {0x1p-12f, 0}})});
  }
}

TEST_P(QuantizedTest, PoolingAndMean) {
  for (int round = 0; round < 40; ++round) {
    Pooling op{.kind = round % 2 == 0 ? PoolingKind::max : PoolingKind::average,
               .layout = random.pick({Layout::nchw, Layout::nhwc})};
    if (round % 5 != 0) {
      op.window = random.dims(2, 2, 4);
      op.strides = random.dims(2, 1, 3);
      op.padding = Padding(2, {random.integer(0, 1), random.integer(0, 1)});
      op.ceil_mode = random.flip();
      op.count_padding = random.flip();
    }
    const Tensor x =
        bytes(map_shape(op.layout, 2, random.pick({1, 5, 16, 70}), random.dims(2, 4, 9)));
    check_steps(op.kind == PoolingKind::max ? Op(op) : Quantized{op, around(0.02, x.type())}, {x});
    const Dims axes = random.pick<Dims>({{1, 2}, {2, 3}, {3}, {0, 2}, {}});
    check_steps(Quantized{Reduce{ReduceKind::mean, axes, random.flip()}}, {x});
    check(Reduce{random.pick({ReduceKind::arg_min, ReduceKind::arg_max}), {random.axis(x.shape())}},
          {x});
  }
}

TEST_P(QuantizedTest, Resize) {
  for (const Interpolation interpolation : {Interpolation::nearest, Interpolation::linear}) {
    check_steps(Resize{.shape = {1, 13, 9, 21}, .interpolation = interpolation},
                {bytes({1, 5, 6, 21})});
  }
}

TEST_P(QuantizedTest, OtherOperatorsGoThroughFloats) {
  check(Quantized{Concat{1}, {0.03f, 9}}, {bytes({2, 3}), bytes({2, 5})}, {.steps = 1});
  check(Quantized{L2Normalize{}, {0x1p-7f, 0}, DataType::i8}, {bytes({2, 30})}, {.steps = 1});
  check(Quantized{MatMul{.activation = {UnaryKind::tanh}}, {}, DataType::f32},
        {bytes({2, 9}), weights({9, 4}, 1), bias(4)}, {.absolute = 1e-5});
  check(Quantized{MatMul{}, {1e-3f, 0}},
        {random.tensor({DataType::i16, {2, 9}, {1e-4f, 0}}), weights({9, 4}, 1)}, {.steps = 1});
}

TEST_P(QuantizedTest, OutputStages) {
  const auto row = [](const std::vector<int32_t>& values) {
    return Tensor::from(values, {std::ssize(values)});
  };
  const auto result = [](const std::vector<uint8_t>& values) {
    return Tensor::from(values, {std::ssize(values)});
  };
  // 11.4990…: rounding twice carries it over the half.
  check_known(OutputStage{StageKind::fixed_point, {1583594044}, {-9}}, {row({7984})}, result({11}));
  check_known(OutputStage{StageKind::fixed_point_twice, {1583594044}, {-9}}, {row({7984})},
              result({12}));
  check_known(
      OutputStage{.kind = StageKind::integer, .multipliers = {3}, .shifts = {-1}, .offset = 1},
      {row({-9, 4, 900}), row({0, 2, 0})}, result({0, 10, 255}));
  check_known(OutputStage{.kind = StageKind::real, .scales = {0.5f}, .offset = 10},
              {row({1, 3, -5})}, result({10, 12, 8}));
  for (int64_t columns = 1; columns <= 2 * longest_tail; ++columns) {
    OutputStage op{.kind = static_cast<StageKind>(columns % 4),
                   .shifts = {},
                   .offset = static_cast<int32_t>(random.integer(-99, 99)),
                   .type = random.pick({DataType::u8, DataType::i8, DataType::i16})};
    for (int64_t i = random.flip() ? columns : 1; i > 0; --i) {
      op.multipliers.push_back(
          static_cast<int32_t>(random.integer(0, op.kind == StageKind::integer ? 99 : INT32_MAX)));
      op.shifts.push_back(static_cast<int32_t>(random.integer(-12, 2)));
      op.scales.push_back(static_cast<float>(random.real(0, 0.05)));
    }
    if (random.flip()) std::tie(op.low, op.high) = std::pair(5, 100);
    check(op, {cast(random.floats({3, columns}, -3e4, 3e4), {DataType::i32}), bias(columns)});
    check(op, {random.tensor({DataType::i32, {3, columns}})});
  }
}

TEST(QuantizedErrors, NameTheArgument) {
  const Tensor x = fill({{2, 2}, 1, DataType::u8, {1, 0}});
  EXPECT_INVALID("quantization: expected that of the result", quantized({MatMul{}}, {x, x}));
  EXPECT_INVALID("inputs: expected a quantized one",
                 quantized({MatMul{}}, {counting({2, 2}), counting({2, 2})}));
  EXPECT_INVALID("multipliers: expected one, or one per column",
                 output_stage(fill({{2, 3}, 1, DataType::i32}), {}, {.multipliers = {1, 2}}));
}

}  // namespace

}  // namespace foveal::test
