// Products in bf16 and split bf16, at sizes that reach those kernels.
#include <cmath>

#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

// The sets on which bf16 is used, and one on which it is not.
std::vector<std::string> bf16_sets() {
  std::vector<std::string> names = product_sets();
  std::erase_if(names, [](const std::string& name) {
    return !name.starts_with("amx") && !name.ends_with("bf16");
  });
  names.push_back(instruction_sets().back());
  return names;
}

constexpr Tolerance full_bound = {.of_largest = 1e-5};

template <Precision Level>
class ProductCases : public KernelTest {
 protected:
  Precision precision() const override { return Level; }
  bool has_amx() const { return GetParam().starts_with("amx"); }
  bool has_bf16() const { return has_amx() || GetParam().ends_with("bf16"); }

  // Under `fast`, values that rounding to bf16 leaves alone, so that any other error shows.
  Tensor operand(const Shape& shape, DataType type = DataType::f32) {
    return cast(random.tensor({Level == Precision::fast ? DataType::bf16 : type, shape}), {type});
  }
  // A split's error is a share of the largest product, which an upper limit would hide.
  Activation any_activation() {
    const float limit = Level == Precision::fast ? 6 : HUGE_VALF;
    return random.pick<Activation>({{},
                                    {UnaryKind::relu},
                                    {UnaryKind::clip, -0.5f, limit},
                                    {UnaryKind::silu},
                                    {UnaryKind::hard_swish},
                                    {UnaryKind::gelu},
                                    {UnaryKind::leaky_relu, 0.1f}});
  }
  DataType any_type() {
    return random.pick({DataType::f32, DataType::f32, DataType::bf16, DataType::f16});
  }
  int64_t any_channels() {
    return random.pick<int64_t>(
        {3, 8, 16, 24, 48, 64, 96, random.integer(1, 100), random.integer(64, 140)});
  }

  Shape map_shape(Layout layout, int64_t channels, Shape sides) {
    sides.insert(layout == Layout::nchw ? 0 : sides.size(), channels);
    sides.insert(0, random.integer(1, 2));
    return sides;
  }
  Padding any_padding(int64_t rank, int64_t low, int64_t high) {
    Padding padding(rank);
    for (auto& amounts : padding) amounts = {random.integer(low, high), random.integer(low, high)};
    return padding;
  }

  void check_convolutions() {
    for (int round = 0; round < 60; ++round) {
      const int64_t rank = random.pick({1, 2, 2, 2, 3});
      const Convolution op{random.dims(rank, 1, random.pick({1, 2, 3})),
                           any_padding(rank, 0, round % 3),
                           random.dims(rank, 1, random.pick({1, 1, 2})),
                           random.pick({1, 1, 1, 2}),
                           any_activation(),
                           random.pick({Layout::nchw, Layout::nhwc}),
                           ConvolutionAlgorithm::direct};
      const DataType type = any_type();
      const int64_t channels = any_channels();
      const int64_t filters = op.groups * random.integer(14, 70);
      Shape weights = random.dims(rank, 1, rank == 3 ? 2 : random.pick({1, 3}));
      weights.insert(0, channels);
      weights.insert(0, filters);
      std::vector<Tensor> inputs = {operand(map_shape(op.layout, op.groups * channels,
                                                      random.dims(rank, 5,
                                                                  rank == 1   ? 70
                                                                  : rank == 2 ? 11
                                                                              : 5)),
                                            type),
                                    operand(weights, type)};
      const Shape result = Operator(op, {inputs[0], inputs[1]}, "reference").output_info().shape;
      inputs.push_back(random.flip() ? operand({filters}, type) : Tensor());
      inputs.push_back(random.flip() ? operand(result, type) : Tensor());
      check(op, inputs, full_bound);
    }
  }

  void check_deconvolutions() {
    for (int round = 0; round < 20; ++round) {
      const int64_t rank = 1 + round % 2;
      const Deconvolution op{random.dims(rank, 1, 3), any_padding(rank, -1, 1),
                             random.dims(rank, 1, 2), random.integer(1, 2),
                             any_activation(),        random.pick({Layout::nchw, Layout::nhwc})};
      const int64_t channels = op.groups * any_channels();
      Shape weights = random.dims(rank, 1, 4);
      weights.insert(0, random.integer(24, 50));
      weights.insert(0, channels);
      check(op,
            {operand(map_shape(op.layout, channels, random.dims(rank, 4, rank == 1 ? 40 : 7))),
             operand(weights), operand({weights[1] * op.groups})},
            full_bound);
    }
  }

  void check_matmuls() {
    for (int64_t rows = 1; rows <= 70; ++rows) {
      const MatMul op{rows % 7 == 0, random.flip(), random.pick({1.0f, -0.5f}),
                      random.pick({1.0f, 1.0f, 2.0f}), any_activation()};
      const DataType type = any_type();
      const int64_t depth = any_channels();
      const int64_t columns = rows % 10 == 1 ? 290 : random.integer(1, 100);
      Shape b = op.transpose_b ? Shape{columns, depth} : Shape{depth, columns};
      if (rows % 5 == 0) b.insert(0, 2);
      check(op,
            {operand(op.transpose_a ? Shape{2, depth, rows} : Shape{2, rows, depth}, type),
             operand(b, type), operand(random.pick<Shape>({{columns}, {columns}, {rows, 1}}), type),
             random.flip() ? operand({rows, columns}, type) : Tensor()},
            full_bound);
    }
    // Several chunks, and several bands.
    for (const DataType type : {DataType::f32, DataType::bf16}) {
      check(MatMul{.activation = {UnaryKind::relu}},
            {operand({17, 13000}, type), operand({13000, 40}, type), operand({40}, type),
             operand({17, 40}, type)},
            full_bound);
    }
    check(MatMul{}, {operand({1700, 70}), operand({70, 33})}, full_bound);
  }

  std::string kernel_for(const Op& op, const Tensor& x, const Tensor& weights) {
    return Operator(op, {x, constant(weights)}, device()).kernel_name();
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a class.
#define PRECISION_SUITE(Suite, level)                               \
  class Suite : public ProductCases<Precision::level> {};           \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(bf16_sets()), \
                           [](const auto& test) { return test.param; })
// NOLINTEND(bugprone-macro-parentheses)
PRECISION_SUITE(StrictPrecision, strict);
PRECISION_SUITE(FullPrecision, full);
PRECISION_SUITE(FastPrecision, fast);

TEST_P(StrictPrecision, UsesMultiplyAddsAlone) {
  EXPECT_EQ(kernel_for(MatMul{}, operand({64, 256}), operand({256, 256})), "gemm");
  EXPECT_EQ(kernel_for(Convolution{}, operand({1, 64, 56, 56}), operand({64, 64, 3, 3})), "gemm");
}

TEST_P(FullPrecision, SplitsOnlyLargeLayersAndOnlyOnAmx) {
  EXPECT_EQ(kernel_for(MatMul{}, operand({64, 256}), operand({256, 256})),
            has_amx() ? "split bf16 gemm" : "gemm");
  EXPECT_EQ(kernel_for(MatMul{}, operand({64, 8}), operand({8, 256})), "gemm");
  EXPECT_EQ(
      kernel_for(MatMul{}, operand({64, 256}, DataType::bf16), operand({256, 256}, DataType::bf16)),
      has_bf16() ? "bf16 gemm" : "gemm");
}

TEST_P(FullPrecision, Convolutions) { check_convolutions(); }
TEST_P(FullPrecision, Deconvolutions) { check_deconvolutions(); }
TEST_P(FullPrecision, MatMuls) { check_matmuls(); }

TEST_P(FullPrecision, OperandsOfVeryDifferentScales) {
  const auto powers = [&](const Shape& shape, double reach) {
    return unary(random.floats(shape, -reach, reach), {UnaryKind::exp});
  };
  const auto times = [](const Tensor& a, const Tensor& b) {
    return binary(a, b, {BinaryKind::multiply});
  };
  for (const int64_t depth : {64, 100, 700}) {
    const Tensor a = operand({50, depth});
    const Tensor b = operand({depth, 60});
    const Tensor channels = powers({depth}, 25);
    check(MatMul{}, {times(a, Tensor::scalar(1e-25f)), times(b, Tensor::scalar(1e28f))},
          full_bound);
    check(MatMul{},
          {times(a, channels), binary(b, channels.reshaped({depth, 1}), {BinaryKind::divide})},
          full_bound);
    check(MatMul{}, {times(a, powers({50, 1}, 25)), times(b, powers({60}, 25))}, full_bound);
    // One product dominates these sums, so nothing averages out. It lacks low × low, up to 2⁻¹⁶,
    // and each operand's remainder, up to 2⁻¹⁷.
    const Tolerance of_one_product = {.of_largest = 0x1p-15};
    check(MatMul{}, {times(a, channels), b}, of_one_product);
    check(MatMul{}, {times(a, powers({50, depth}, 10)), times(b, powers({depth, 60}, 10))},
          of_one_product);
  }
}

TEST_P(FullPrecision, InfinitiesAndNanStayWhereTheyBelong) {
  const auto sprinkled = [&](const Shape& shape) {
    Tensor values = operand(shape);
    for (const float special : {HUGE_VALF, -HUGE_VALF, HUGE_VALF, NAN, 0.0f, 0.0f, 1.0f}) {
      values.data<float>()[random.integer(0, values.elements() - 1)] = special;
    }
    return values;
  };
  for (const int64_t depth : {64, 77, 144}) {
    const Tensor a = sprinkled({40, depth});
    const Tensor b = sprinkled({depth, 50});
    a.data<float>()[0] = b.data<float>()[0] = -HUGE_VALF;
    check(MatMul{}, {a, b}, full_bound);
    check(Convolution{.padding = {{1, 1}}, .algorithm = ConvolutionAlgorithm::direct},
          {sprinkled({1, depth / 3, 9, 9}), operand({40, depth / 3, 3, 3})}, full_bound);
  }
  const Tensor lowest = fill({{20, 64}, std::numeric_limits<float>::lowest()});
  check(MatMul{}, {lowest, random.floats({64, 32}, 0, 0.01)}, full_bound);
}

TEST_P(FastPrecision, RoundsItsOperandsToBf16) {
  const Tensor a = random.floats({20, 64});
  const Tensor b = random.floats({64, 40});
  const auto rounded = [&](const Tensor& x) {
    return has_bf16() ? cast(cast(x, {DataType::bf16}), {DataType::f32}) : x;
  };
  EXPECT_EQ(kernel_for(MatMul{}, a, b), has_bf16() ? "bf16 gemm" : "gemm");
  EXPECT_TRUE(matches(matmul(a, b, {}, {}, device()),
                      matmul(rounded(a), rounded(b), {}, {}, "reference"), full_bound));
}

TEST_P(FastPrecision, Convolutions) { check_convolutions(); }
TEST_P(FastPrecision, Deconvolutions) { check_deconvolutions(); }
TEST_P(FastPrecision, MatMuls) { check_matmuls(); }

TEST_P(FastPrecision, MapsOfBf16) {
  const auto map = [&](int64_t channels) { return operand({1, 9, 17, channels}, DataType::bf16); };
  for (int64_t channels = 1; channels <= longest_tail; channels += 2) {
    const int64_t side = random.pick({2, 3, 5});
    const Padding same(2, {side / 2, (side - 1) / 2});
    const Tensor x = map(channels);
    // These activations are applied before the one rounding.
    const Activation activation = {
        random.pick({UnaryKind::identity, UnaryKind::relu, UnaryKind::silu})};
    check(
        Convolution{
            .padding = same, .groups = channels, .activation = activation, .layout = Layout::nhwc},
        {x, operand({channels, 1, side, side}, DataType::bf16), {}, map(channels)}, full_bound);
    check(Convolution{.padding = {{1, 1}},
                      .layout = Layout::nhwc,
                      .algorithm = ConvolutionAlgorithm::winograd4},
          {x, operand({19, channels, 3, 3}, DataType::bf16), {}, map(19)}, full_bound);
    check(Pooling{.kind = random.pick({PoolingKind::max, PoolingKind::average}),
                  .window = {3, 3},
                  .strides = {random.integer(1, 2)},
                  .layout = Layout::nhwc},
          {x}, full_bound);
    const Tensor rectified = unary(x, {UnaryKind::relu});
    const float special = random.pick({NAN, -NAN, -HUGE_VALF, HUGE_VALF});
    rectified.data<BFloat16>()[random.integer(0, x.elements() - 1)] = BFloat16(special);
    check(Pooling{.window = {3, 3}, .padding = {{1, 1}}, .layout = Layout::nhwc}, {rectified});
    check(Binary{BinaryKind::multiply}, {x, operand({channels}, DataType::bf16)}, full_bound);
    check(Reduce{ReduceKind::mean, {1, 2}}, {x}, full_bound);
  }
}

}  // namespace

}  // namespace foveal::test
