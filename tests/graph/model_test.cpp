#include <thread>

#include "harness/allocations.hpp"
#include "harness/graph_test.hpp"
#include "resnet18.hpp"

namespace foveal::test {

namespace {

class ModelTest : public GraphTest {
 protected:
  // Takes "x0", of any batch and size.
  void build_small_network() {
    const Value x = apply(UnaryKind::relu, convolve(input({1, 3, 8, 8}, {0, 2, 3}), 12, 5));
    const Value y = graph.add(BatchNorm{}, {convolve(x, 12), weights({12}), weights({12}),
                                            weights({12}), weights({12}, 1, 2)});
    graph.output("y", graph.add(Flatten{}, {apply(BinaryKind::add, x, y)}));
  }
};

TEST_F(ModelTest, NewShapesArePlannedWithTheSameWeights) {
  build_small_network();
  const Model model(graph);
  const Model reference(graph, "reference");
  model.run(inputs);
  const int64_t packed = model.memory_use().packed_weights;
  EXPECT_GT(packed, 0);
  // More shapes than the model keeps plans for.
  for (int64_t size = 1; size < 40; ++size) {
    const NamedTensors given = {{"x0", random.floats({1 + size % 2, 3, size % 20 + 1, 5})}};
    EXPECT_TRUE(matches(model.run(given)["y"], reference.run(given)["y"], {1e-5}));
  }
  EXPECT_EQ(model.memory_use().packed_weights, packed);
}

TEST_F(ModelTest, ACheckpointEndsARun) {
  build_small_network();
  const Model model(graph);
  int layers = 0;
  const auto count = [&](const Layer& /*layer*/) { ++layers; };
  const auto cancel = [&] {
    if (layers > 0) throw std::runtime_error("cancelled");
  };
  EXPECT_THROW(model.run(inputs, count, cancel), std::runtime_error);
  EXPECT_EQ(layers, 1);
  EXPECT_TRUE(matches(model.run(inputs)["y"], Model(graph).run(inputs)["y"]));
}

TEST_F(ModelTest, ValuesSurviveThousandsOfNodes) {
  std::vector<Value> chain = {input({2, 3})};
  while (chain.size() < 1500) {
    chain.push_back(graph.add(Reverse{{1}}, {apply(UnaryKind::negate, chain.back())}));
  }
  Value total = chain.back();
  for (const Value link : chain) {
    total = apply(BinaryKind::maximum, apply(UnaryKind::negate, total), link);
  }
  run({total});
}

TEST_F(ModelTest, ResultsOutliveTheNextRun) {
  build_small_network();
  const Model model(graph);
  const Tensor first = model.run(inputs)["y"];
  const Tensor copy = first.clone();
  model.run({{"x0", random.floats({1, 3, 8, 8})}});
  EXPECT_TRUE(matches(first, copy));
}

TEST_F(ModelTest, SubnormalsAreFlushedInsideProductsAlone) {
  const Value x = input({200, 100});
  const Value gains = graph.constant(fill({{100, 100}, 0x1p100}));
  graph.output("scaled", apply(BinaryKind::multiply, x, number(0x1p100f)));
  graph.output("product", graph.add(MatMul{}, {x, gains}));
  const Value ones = apply(UnaryKind::exp, x);
  const Value low = graph.add(MatMul{}, {ones, graph.constant(fill({{100, 100}, -1}))});
  graph.output("fused", apply(UnaryKind::exp, low));
  const auto keeps_subnormals = [] {
    const volatile float value = 1e-40f;
    return value * 1e30f > 0;
  };
  const NamedTensors results =
      Model(graph, Device("cpu", {.executor = eager_executor()}))
          .run({{"x0", fill({{200, 100}, 0x1p-130})}},
               [&](const Layer& /*layer*/) { EXPECT_TRUE(keeps_subnormals()); });
  EXPECT_TRUE(matches(results["scaled"], fill({{200, 100}, 0x1p-30})));
  EXPECT_TRUE(matches(results["product"], fill({{200, 100}})));
  EXPECT_TRUE(matches(results["fused"], fill({{200, 100}, std::exp(-100.0)})));
  EXPECT_TRUE(keeps_subnormals());
}

TEST_F(ModelTest, BadInputsAreNamed) {
  build_small_network();
  const Model model(graph);
  EXPECT_INVALID("the input \"x0\" is missing", model.run({}));
  EXPECT_INVALID("the model has no input \"image\"; it takes \"x0\"",
                 model.run({{"image", inputs[0]}}));
  EXPECT_INVALID("input \"x0\": expected f32[?, 3, ?, ?], got f32[1, 4, 8, 8]",
                 model.run({{"x0", random.floats({1, 4, 8, 8})}}));
  EXPECT_INVALID("got u8[1, 3, 8, 8]", model.run({{"x0", cast(inputs[0], {DataType::u8})}}));
}

TEST_F(ModelTest, TheBuilderNamesTheNodeThatIsWrong) {
  EXPECT_INVALID("node \"head\": softmax: axis",
                 graph.add(Softmax{.axis = 3}, {input({2})}, "head"));
  EXPECT_INVALID("expected a value of this graph", graph.add(Softmax{}, {Value{99}}));
  EXPECT_INVALID("the graph has no output", Model{graph});
}

TEST_F(ModelTest, AFailedRunLeavesItUsable) {
  graph.output(
      "y",
      graph.add(Gather{}, {graph.constant(floats({5, 6})), graph.input("i", {DataType::i32, {}})},
                "pick"));
  const Model model(graph);
  EXPECT_INVALID("node \"pick\": gather: indices: 2 is out of range",
                 model.run({{"i", Tensor::scalar(2)}}));
  EXPECT_TRUE(matches(model.run({{"i", Tensor::scalar(1)}})["y"], Tensor::scalar(6.0f)));
}

TEST(ResNet18, MatchesTheReferenceInOneTightArena) {
  const Graph graph = example::ResNet18::build(example::seeded_weights());
  const NamedTensors inputs = {{"image", Random().floats({1, 3, 48, 40})}};
  const Model model(graph, Device("cpu", {.threads = 1}));
  int kernels = 0;
  const Tensor logits = model.run(
      inputs, [&](const Layer& layer) { kernels += layer.kernel == "view" ? 0 : 1; })["logits"];
  EXPECT_TRUE(
      matches(logits, Model(graph, "reference").run(inputs)["logits"], {.of_largest = 1e-5}));
  // 20 convolutions, 2 poolings and the classifier.
  EXPECT_EQ(kernels, 23);
  EXPECT_LE(model.memory_use().arena, model.memory_use().live_peak * 6 / 5);

  // Only the results and a few lists are allocated, however many layers there are.
  const int64_t before = allocation_count();
  model.run(inputs);
  EXPECT_LT(allocation_count() - before, 12);
}

// Tracing and optimising would allocate thousands of times.
TEST_F(ModelTest, ANewShapeCostsTheSameHoweverManyLayersAreAlike) {
  const auto allocations_with = [&](int layers) {
    graph = Graph();
    inputs = {};
    Value x = input({2, 5, 24}, {0, 1});
    for (int layer = 0; layer < layers; ++layer) {
      const Value wide = apply(UnaryKind::gelu, graph.add(MatMul{}, {x, weights({24, 40})}));
      const Value sum = apply(BinaryKind::add, x, graph.add(MatMul{}, {wide, weights({40, 24})}));
      x = graph.add(LayerNorm{}, {sum, weights({24}), weights({24})});
    }
    graph.output("y", x);
    const Model model(graph, Device("cpu", {.threads = 1}));
    model.run(inputs);
    const NamedTensors longer = {{"x0", random.floats({3, 7, 24})}};
    const int64_t before = allocation_count();
    const Tensor result = model.run(longer)["y"];
    const int64_t count = allocation_count() - before;
    EXPECT_TRUE(matches(result, Model(graph, "reference").run(longer)["y"], {1e-4}));
    return count;
  };
  const int64_t few = allocations_with(3);
  EXPECT_LT(few, 150);
  EXPECT_EQ(allocations_with(30), few);
}

}  // namespace

}  // namespace foveal::test
