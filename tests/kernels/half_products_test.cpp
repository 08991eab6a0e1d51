// Only some Arm CPUs multiply in f16. On the others the option must change nothing.
#include "harness/kernel_test.hpp"

namespace foveal::test {
namespace {

class HalfProductTest : public testing::Test {
 protected:
  Tensor halves(const Shape& shape) { return random.tensor({DataType::f16, shape}); }

  void check(const Op& op, const std::vector<Tensor>& inputs) {
    std::vector<Argument> arguments(inputs.begin(), inputs.end());
    for (const size_t i : {1, 2, 4}) {
      if (i < inputs.size() && inputs[i].present()) arguments[i] = constant(inputs[i]);
    }
    EXPECT_NE(Operator(op, arguments).kernel_name(), "f16 gemm") << "it was not allowed";
    Operator configured(op, arguments, device_);
    const bool has_halves = device_.isa() == "sve" || device_.isa().starts_with("neon_");
    EXPECT_EQ(configured.kernel_name() == "f16 gemm", has_halves);
    const std::vector<Tensor> outputs = configured.make_outputs();
    configured.run(inputs, outputs);
    // Each of up to 200 additions rounds to 11 bits.
    EXPECT_TRUE(matches(outputs[0], compute(op, inputs, "reference")[0],
                        {.of_largest = has_halves ? 8e-3 : 1e-5}));
  }

  Random random;

 private:
  Device device_{"cpu", {.executor = eager_executor(), .f16_arithmetic = true}};
};

TEST_F(HalfProductTest, Convolutions) {
  for (int64_t filters = 8; filters < 60; filters += 3) {
    const int64_t groups = random.pick({1, 1, 2});
    const int64_t channels = random.integer(1, 20);
    const int64_t side = random.pick({1, 3});
    const Convolution op{random.dims(2, 1, 2),
                         {{random.integer(0, 1), random.integer(0, 2)}},
                         random.dims(2, 1, 2),
                         groups,
                         {random.pick({UnaryKind::identity, UnaryKind::relu})},
                         random.pick({Layout::nchw, Layout::nhwc})};
    std::vector<Tensor> inputs = {
        halves(op.layout == Layout::nchw ? Shape{2, groups * channels, 7, 9}
                                         : Shape{2, 7, 9, groups * channels}),
        halves({groups * filters, channels, side, side})};
    if (random.flip()) {
      const Tensor residual = halves(compute(op, inputs)[0].shape());
      inputs.insert(inputs.end(), {random.floats({groups * filters}), residual,
                                   random.floats({groups * filters})});
    }
    check(op, inputs);
  }
}

TEST_F(HalfProductTest, FullyConnectedLayers) {
  for (int64_t columns = 1; columns < 60; columns += 5) {
    const int64_t depth = random.integer(1, 40);
    const int64_t rows = random.integer(1, 9);
    const MatMul op{
        .transpose_b = random.flip(), .alpha = 0.5f, .activation = {UnaryKind::clip, -1, 1.5f}};
    check(op, {halves({2, rows, depth}),
               halves(op.transpose_b ? Shape{columns, depth} : Shape{depth, columns}),
               halves({columns}), random.flip() ? halves({2, rows, columns}) : Tensor()});
  }
}

}  // namespace
}  // namespace foveal::test
