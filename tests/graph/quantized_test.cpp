#include "harness/graph_test.hpp"

namespace foveal::test {

namespace {

// The results are quantized, so that a step's difference can be allowed for.
class QuantizedFusion : public GraphTest {
 protected:
  Value real(Value x) { return graph.add(Cast{DataType::f32}, {x}); }
  Value steps(Value x, float scale = 0.05f) {
    return graph.add(Cast{DataType::u8, {scale, 100}}, {x});
  }
  Value byte_input(const Shape& shape) {
    const Tensor values = random.tensor({DataType::u8, shape, {0.02f, 128}});
    const std::string name = "x" + std::to_string(inputs.size());
    inputs.add(name, values);
    return real(graph.input(name, values.info()));
  }
  Value byte_weights(const Shape& shape) {
    return real(graph.constant(random.tensor({DataType::i8, shape, {0.002f, 0}})));
  }
};

TEST_F(QuantizedFusion, AConvolutionTakesItsClamp) {
  const Value y = graph.add(Convolution{}, {byte_input({1, 8, 1, 1}), byte_weights({5, 8, 1, 1})});
  EXPECT_EQ(run({steps(apply(UnaryKind::relu, y))}), "convolution+relu");
}

TEST_F(QuantizedFusion, AMatMulTakesItsBias) {
  const Value y = graph.add(MatMul{}, {byte_input({3, 8}), byte_weights({8, 5})});
  EXPECT_EQ(run({steps(apply(BinaryKind::add, y, byte_weights({5})))}), "matmul+add");
}

TEST_F(QuantizedFusion, FunctionsOfOneTensorBecomeOneTable) {
  const Value x = byte_input({50});
  EXPECT_EQ(run({steps(
                apply(BinaryKind::multiply, x, real(steps(apply(UnaryKind::sigmoid, x), 0.01f))))}),
            "multiply");
}

TEST_F(QuantizedFusion, AConcatRequantizesOnlyWhatDiffers) {
  const Value same = real(steps(apply(UnaryKind::tanh, byte_input({4}))));
  EXPECT_EQ(run({steps(graph.add(Concat{0}, {same, byte_input({6})}))}), "tanh, requantize");
}

TEST_F(QuantizedFusion, AnOperatorWithoutAnIntegerKernelStaysFloat) {
  EXPECT_EQ(run({steps(graph.add(CumulativeSum{}, {byte_input({9})}))}),
            "cast, cumulative_sum, quantize");
}

}  // namespace

}  // namespace foveal::test
