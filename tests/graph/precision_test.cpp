#include "harness/graph_test.hpp"

namespace foveal::test {

namespace {

class NarrowMaps : public GraphTest {
 protected:
  // On a CPU with bf16, or else on the model of one.
  static Device fast(int threads = 1) {
    std::vector<std::string> sets = product_sets();
    std::erase_if(sets, [](const std::string& name) {
      return !name.starts_with("amx") && !name.ends_with("bf16");
    });
    return {"cpu",
            {.isa = sets.empty() ? "" : sets[0],
             .executor = threads == 1 ? make_thread_pool(1) : eager_executor(),
             .precision = Precision::fast}};
  }

  // The nodes whose results are stored in bf16.
  std::string narrow_nodes(Value result) {
    graph.output("y", result);
    std::string nodes;
    const Tensor y = Model(graph, fast()).run(inputs, [&](const Layer& layer) {
      if (layer.kernel != "view" && layer.outputs.begin()->second.type() == DataType::bf16) {
        nodes += (nodes.empty() ? "" : ", ") + layer.op;
      }
    })["y"];
    EXPECT_TRUE(matches(y, Model(graph, "reference").run(inputs)["y"], {.of_largest = 2e-2}));
    EXPECT_TRUE(matches(y, Model(graph, fast(3)).run(inputs)["y"]));
    return nodes;
  }

  void SetUp() override {
    if (!fast().isa().starts_with("amx") && !fast().isa().ends_with("bf16")) {
      GTEST_SKIP() << "no bf16";
    }
  }
};

TEST_F(NarrowMaps, GoThroughDepthwisePoolingAndElementwiseLayers) {
  const Value wide = apply(UnaryKind::relu, convolve(input({1, 8, 12, 12}), 24));
  const Value filtered = convolve(wide, 24, 3, 24);
  const Value mean = graph.add(Reduce{ReduceKind::mean, {2, 3}, true}, {filtered});
  const Value gated =
      apply(BinaryKind::multiply, filtered, apply(UnaryKind::sigmoid, convolve(mean, 24)));
  const Value pooled = graph.add(Pooling{.window = {2, 2}}, {graph.add(Concat{1}, {gated, wide})});
  EXPECT_EQ(narrow_nodes(convolve(pooled, 8)), "convolution+relu, convolution, multiply, pooling");
}

TEST_F(NarrowMaps, LeaveAResidualStreamAndItsScoresInF32) {
  const Value x = input({20, 32});
  const auto project = [&](Value from) {
    return graph.add(MatMul{}, {from, weights({32, 32}, -0.2, 0.2)});
  };
  const Value normal = graph.add(LayerNorm{}, {x});
  const Value scores = graph.add(MatMul{.transpose_b = true}, {project(normal), project(normal)});
  const Value shares = graph.add(Softmax{}, {apply(BinaryKind::multiply, scores, number(0.2f))});
  const Value stream = apply(BinaryKind::add, project(graph.add(MatMul{}, {shares, x})), x);
  EXPECT_EQ(narrow_nodes(project(stream)), "layer_norm, matmul, attention");
}

TEST_F(NarrowMaps, PassThroughAChain) {
  const Value expanded = convolve(convolve(input({1, 4, 130, 130}), 32), 32, 3, 32);
  EXPECT_EQ(narrow_nodes(convolve(expanded, 8)), "");
}

}  // namespace

}  // namespace foveal::test
