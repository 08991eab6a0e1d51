#pragma once

#include "harness/kernel_test.hpp"

namespace foveal::test {

// Builds a graph with random inputs and weights.
class GraphTest : public testing::Test {
 protected:
  Value input(const Shape& shape, const Dims& free_axes = {}) {
    const std::string name = "x" + std::to_string(inputs.size());
    inputs.add(name, random.floats(shape));
    return graph.input(name, {DataType::f32, shape}, free_axes);
  }
  Value weights(const Shape& shape, double low = -0.5, double high = 0.5) {
    return graph.constant(random.floats(shape, low, high));
  }
  Value number(float value) { return graph.constant(Tensor::scalar(value)); }
  Value convolve(Value x, int64_t filters, int64_t size = 1, int64_t groups = 1) {
    const Convolution op{.padding = Padding(2, {size / 2, size / 2}), .groups = groups};
    return graph.add(op, {x, weights({filters, graph.info(x).shape[1] / groups, size, size}),
                          weights({filters})});
  }
  Value apply(UnaryKind kind, Value x) { return graph.add(Unary{kind}, {x}); }
  Value apply(BinaryKind kind, Value a, Value b) { return graph.add(Binary{kind}, {a, b}); }

  // Checks the outputs against the reference, which runs the graph as it was written. Returns the
  // operators that did any work, with commas between.
  std::string run(const std::vector<Value>& outputs) {
    for (const Value output : outputs) graph.output("y" + std::to_string(output_count_++), output);
    const NamedTensors expected = Model(graph, "reference").run(inputs);
    std::string work;
    const Model model(graph, device_);
    // Only without an observer do the workers walk the plan.
    const NamedTensors walked = model.run(inputs);
    const NamedTensors results = model.run(inputs, [&](const Layer& layer) {
      if (layer.kernel != "view") work += (work.empty() ? "" : ", ") + layer.op;
    });
    for (const auto& [name, result] : results) {
      EXPECT_TRUE(matches(
          result, expected[name],
          {.absolute = 1e-6, .of_largest = 2e-5, .steps = result.info().is_quantized() ? 1 : 0}))
          << name << " of " << work;
      EXPECT_TRUE(matches(walked[name], result)) << name << " of " << work;
    }
    return work;
  }

  Random random;
  Graph graph;
  NamedTensors inputs;

 private:
  Device device_{"cpu", {.executor = eager_executor()}};
  int output_count_ = 0;
};

}  // namespace foveal::test
