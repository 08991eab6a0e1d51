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

  // The operators that ran, on each instruction set. All must give the bits of the graph in which
  // `inner` is an output too, which keeps it from being fused.
  std::string run_as_unfused(Value result, const std::vector<Value>& inner) {
    graph.output("y", result);
    std::vector<Model> models;
    for (const std::string& isa : product_sets()) {
      models.emplace_back(graph, Device("cpu", {.isa = isa, .executor = eager_executor()}));
    }
    for (const Value value : inner) graph.output("inner" + std::to_string(value.id), value);
    const Tensor expected = Model(graph).run(inputs)["y"];
    std::string work;
    for (const Model& model : models) {
      work.clear();
      const auto note = [&](const Layer& layer) {
        if (layer.kernel != "view") work += (work.empty() ? "" : ", ") + layer.op;
      };
      EXPECT_TRUE(matches(model.run(inputs, note)["y"], expected));
    }
    return work;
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

TEST_F(QuantizedFusion, AProductTakesAResidualWithTheSameBits) {
  const Value x = real(steps(apply(UnaryKind::tanh, byte_input({1, 9, 11, 37}))));
  const Convolution op{.padding = {{1, 1}}, .layout = Layout::nhwc};
  const Value product = steps(graph.add(op, {x, byte_weights({37, 37, 3, 3})}), 0.03f);
  const Value sum = steps(apply(UnaryKind::relu, apply(BinaryKind::add, x, real(product))), 0.02f);
  const Value second = steps(graph.add(MatMul{}, {real(sum), byte_weights({37, 37})}));
  const Value result = steps(apply(BinaryKind::add, real(second), real(sum)), 0.07f);
  EXPECT_EQ(run_as_unfused(result, {product, second}), "tanh, convolution+add+relu, matmul+add");
}

TEST_F(QuantizedFusion, LargeMapsGoBandByBand) {
  const auto layer = [&](Value x, const Shape& filter, int64_t groups) {
    const Convolution op{
        .padding = {{filter[2] / 2, filter[2] / 2}}, .groups = groups, .layout = Layout::nhwc};
    return steps(graph.add(op, {x, byte_weights(filter)}), 0.02f);
  };
  const Value expanded = layer(byte_input({1, 190, 180, 4}), {32, 4, 1, 1}, 1);
  const Value filtered = layer(real(expanded), {32, 1, 3, 3}, 32);
  EXPECT_EQ(run_as_unfused(layer(real(filtered), {8, 32, 1, 1}, 1), {expanded, filtered}),
            "convolution+convolution+convolution");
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
