#include "harness/graph_test.hpp"

namespace foveal::test {

namespace {

class QuantizedEnds : public GraphTest {
 protected:
  Value bytes_of(Value x) { return graph.add(Cast{DataType::u8, {1.0f / 64, 100}}, {x}); }
  Value byte_input(const Shape& shape, DataType type = DataType::u8) {
    const Tensor values = random.tensor({type, shape, {0.02f, 31}});
    inputs.add("bytes", values);
    return graph.add(Cast{DataType::f32}, {graph.input("bytes", values.info())});
  }
  Value byte_weights(const Shape& shape, int zero_point = 0) {
    const Tensor values = random.tensor({DataType::i8, shape, {0.002f, zero_point}});
    return graph.add(Cast{DataType::f32}, {graph.constant(values)});
  }

  // On each instruction set, the result is the reference's and comes from these kernels.
  void expect_kernels(Value result, const std::string& wanted) {
    graph.output("y", result);
    const Tensor expected = Model(graph, "reference").run(inputs)["y"];
    for (const std::string& isa : product_sets()) {
      std::string work;
      const auto note = [&](const Layer& layer) {
        if (layer.kernel != "view") {
          work += (work.empty() ? "" : ", ") + layer.op + ": " + layer.kernel;
        }
      };
      const Model model(graph, Device("cpu", {.isa = isa, .executor = eager_executor()}));
      EXPECT_TRUE(matches(model.run(inputs, note)["y"], expected,
                          {.of_largest = 2e-5, .steps = expected.info().is_quantized() ? 1 : 0}))
          << isa;
      EXPECT_EQ(work, wanted) << isa;
    }
  }
};

TEST_F(QuantizedEnds, AMatMulOfBytesGivesFloatsWithItsBiasResidualAndActivation) {
  const Value product = graph.add(MatMul{}, {byte_input({2, 19, 70}), byte_weights({70, 83})});
  const Value biased = apply(BinaryKind::add, product, weights({83}));
  expect_kernels(apply(UnaryKind::gelu, apply(BinaryKind::add, biased, input({2, 19, 83}))),
                 "matmul+add+add+gelu: 8-bit gemm");
}

TEST_F(QuantizedEnds, APaddedConvolutionOfSignedBytesGivesFloats) {
  const Convolution op{.padding = {{1, 1}}, .layout = Layout::nhwc};
  const Value y = graph.add(op, {byte_input({2, 7, 9, 12}, DataType::i8),
                                 byte_weights({21, 12, 3, 3}, 5), weights({21})});
  expect_kernels(apply(UnaryKind::tanh, y), "convolution+tanh: 8-bit gemm");
}

TEST_F(QuantizedEnds, ADeconvolutionOfBytesGivesFloats) {
  const Deconvolution op{.strides = {2}, .layout = Layout::nhwc};
  expect_kernels(
      graph.add(op, {byte_input({1, 5, 6, 9}), byte_weights({9, 7, 3, 3}), weights({7})}),
      "deconvolution: 8-bit gemm");
}

TEST_F(QuantizedEnds, TheNearestPixelsAreCopiedAsBytes) {
  const Resize op{.shape = {2, 11, 4, 19}, .interpolation = Interpolation::nearest};
  const Value y = graph.add(op, {byte_input({2, 5, 6, 19})});
  expect_kernels(graph.add(Cast{DataType::u8, {0.02f, 31}}, {y}), "resize: copy");
}

TEST_F(QuantizedEnds, ACastTakesTheMultipliersOfItsChannels) {
  const Value scaled = apply(BinaryKind::multiply, input({3, 41, 77}), weights({77}, 0.1, 9));
  expect_kernels(bytes_of(scaled), "multiply+quantize: simd");
}

TEST_F(QuantizedEnds, MultipliersOfBothSignsStayApart) {
  const Value scaled = apply(BinaryKind::multiply, input({3, 77}), weights({77}, -1, 1));
  expect_kernels(bytes_of(scaled), "multiply: simd, quantize: simd");
}

}  // namespace

}  // namespace foveal::test
