#include <cmath>

#include "harness/graph_test.hpp"

namespace foveal::test {

namespace {

class Fusion : public GraphTest {
 protected:
  Value normalise(Value x) {
    const Shape channels{graph.info(x).shape[1]};
    return graph.add(BatchNorm{}, {x, weights(channels), weights(channels), weights(channels),
                                   weights(channels, 0.5, 2)});
  }
};

TEST_F(Fusion, ConstantsFoldAsTheyAreAdded) {
  const Value folded = apply(BinaryKind::add, number(2), apply(UnaryKind::square, number(3)));
  EXPECT_TRUE(matches(graph.constant_of(folded), Tensor::scalar(11.0f)));
  EXPECT_EQ(run({apply(BinaryKind::multiply, input({5}), folded)}), "multiply");
}

TEST_F(Fusion, AConvolutionTakesItsNormResidualAndActivation) {
  const Value x = input({1, 8, 6, 6});
  const Value padded = graph.add(Pad{{{0, 0}, {0, 0}, {1, 0}, {0, 1}}}, {x});
  const Value y = normalise(graph.add(Convolution{}, {padded, weights({8, 8, 2, 2})}));
  const Value scaled = apply(BinaryKind::multiply, weights({8, 1, 1}), y);
  EXPECT_EQ(run({apply(UnaryKind::relu, apply(BinaryKind::add, x, scaled))}),
            "pad+convolution+batch_norm+multiply+add+relu, output");
}

TEST_F(Fusion, AValueThatOthersReadIsNotFusedAway) {
  const Value y = convolve(input({1, 4, 3, 3}), 4);
  EXPECT_EQ(run({apply(UnaryKind::relu, normalise(y)), y}),
            "convolution, batch_norm+relu, output, output");
}

TEST_F(Fusion, NothingFoldsThroughAnActivationOrAcrossPixels) {
  const Value y = normalise(apply(UnaryKind::relu, convolve(input({1, 4, 4, 4}), 4)));
  const Value z = apply(BinaryKind::multiply, convolve(y, 4), weights({4}));
  EXPECT_EQ(run({z}), "convolution+relu, batch_norm, convolution, multiply, output");
}

TEST_F(Fusion, OnlyZeroPaddingFolds) {
  const Value x = input({1, 2, 4, 4});
  const Padding border = {{0, 0}, {0, 0}, {1, 1}, {1, 1}};
  const Value y = convolve(graph.add(Pad{border, PadMode::reflect}, {x}), 2);
  EXPECT_EQ(run({convolve(graph.add(Pad{border, PadMode::constant, 1}, {y}), 2)}),
            "pad, convolution, pad, convolution, output");
}

TEST_F(Fusion, SpelledOutActivationsAreRecognised) {
  Value x = convolve(input({1, 4, 3, 3}), 4);
  x = convolve(apply(BinaryKind::multiply, apply(UnaryKind::sigmoid, x), x), 4);
  const Value relu6 =
      graph.add(Unary{UnaryKind::clip, 0, 6}, {apply(BinaryKind::add, x, number(3))});
  x = convolve(apply(BinaryKind::divide, apply(BinaryKind::multiply, x, relu6), number(6)), 4);
  const Value erf = apply(UnaryKind::erf, apply(BinaryKind::divide, x, number(std::sqrt(2.0f))));
  x = apply(BinaryKind::multiply,
            apply(BinaryKind::multiply, x, apply(BinaryKind::add, erf, number(1))), number(0.5f));
  EXPECT_EQ(run({x}), "convolution+silu, convolution+hard_swish, convolution+gelu, output");
}

TEST_F(Fusion, ANearMissIsLeftAlone) {
  const Value x = input({6});
  EXPECT_EQ(run({apply(BinaryKind::multiply, x, apply(UnaryKind::sigmoid, input({6})))}),
            "sigmoid+multiply");
}

TEST_F(Fusion, ASpelledOutLayerNormIsRecognised) {
  const Value x = input({3, 20});
  const Reduce mean{ReduceKind::mean, {-1}, true};
  const Value centred = apply(BinaryKind::subtract, x, graph.add(mean, {x}));
  const Value deviation = apply(
      UnaryKind::sqrt,
      apply(BinaryKind::add, graph.add(mean, {apply(UnaryKind::square, centred)}), number(1e-5f)));
  const Value y = apply(
      BinaryKind::add,
      apply(BinaryKind::multiply, apply(BinaryKind::divide, centred, deviation), weights({20})),
      weights({20}));
  EXPECT_EQ(run({y}), "layer_norm");
}

TEST_F(Fusion, LargeMapsGoThroughAChainBandByBand) {
  const Value x = input({1, 4, 75, 64});
  const Value wide = apply(UnaryKind::relu, convolve(x, 60));
  const Value dilated =
      graph.add(Convolution{{1}, {{3, 1}, {2, 2}}, {2}, 60}, {wide, weights({60, 1, 3, 3})});
  const Value y =
      apply(BinaryKind::add, x, convolve(apply(UnaryKind::silu, convolve(dilated, 60, 5, 60)), 4));
  const Value halved =
      graph.add(Convolution{{2}, {{1, 0}}, {}, 60}, {convolve(y, 60, 3), weights({60, 1, 3, 3})});
  EXPECT_EQ(run({halved}),
            "convolution+relu+convolution+convolution+silu+convolution+add, "
            "convolution+convolution, output");
}

TEST_F(Fusion, ALargeBatchGoesImageByImageAsFarAsItCan) {
  const Value x = input({7, 2, 100, 100});
  const Value map = apply(UnaryKind::relu, convolve(x, 32));
  const Value gate = graph.add(Reduce{ReduceKind::max, {2, 3}, true}, {map});
  const Value small =
      graph.add(Pooling{.window = {10}, .strides = {10}}, {apply(BinaryKind::multiply, map, gate)});
  const Value across_images =
      graph.add(Softmax{.axis = 0}, {graph.add(Reduce{ReduceKind::mean, {1}}, {map})});
  run({small, gate, across_images});
  const Model model(graph, Device("cpu", {.threads = 1}));
  bool split = false;
  const NamedTensors watched = model.run(inputs, [&](const Layer& layer) {
    split = split || layer.outputs[0].shape() == Shape{1, 32, 100, 100};
  });
  EXPECT_TRUE(split);
  for (const auto& [name, result] :
       Model(graph, Device("cpu", {.executor = eager_executor()})).run(inputs)) {
    EXPECT_TRUE(matches(result, watched[name]));
  }
}

TEST_F(Fusion, AMatMulTakesItsBiasResidualAndActivation) {
  const Value x = input({2, 5, 8});
  const Value y = apply(BinaryKind::add, weights({8}), graph.add(MatMul{}, {x, weights({8, 8})}));
  EXPECT_EQ(run({apply(UnaryKind::gelu, apply(BinaryKind::add, y, x))}), "matmul+add+add+gelu");
}

TEST_F(Fusion, HalvesAreRoundedOnlyWhereTheyAreRead) {
  const auto halves = [&](const Shape& shape) {
    return cast(random.floats(shape), {DataType::f16});
  };
  inputs.add("x", halves({1, 8, 6, 6}));
  const Value x = graph.input("x", inputs[0].info());
  const Value map = graph.add(Convolution{}, {x, graph.constant(halves({5, 8, 1, 1}))});
  const Value rows = graph.add(Reshape{{5, 36}}, {graph.add(Softmax{}, {map})});
  graph.output("y", graph.add(MatMul{}, {rows, graph.constant(halves({36, 3}))}));
  std::string work;
  const Tensor y = Model(graph).run(inputs, [&](const Layer& layer) {
    if (layer.op == "widen" || layer.op == "narrow") work += layer.op + " ";
  })["y"];
  EXPECT_EQ(work, "widen narrow ");
  EXPECT_TRUE(matches(y, Model(graph, "reference").run(inputs)["y"], {.of_largest = 2e-3}));
}

}  // namespace

}  // namespace foveal::test
