// The head of an SSD. Its input stands in for a backbone's map, with one bright cell.

#include <foveal/foveal.hpp>
#include <iostream>

int main() try {
  using namespace foveal;
  Graph graph;
  const Value map = graph.input("map", {DataType::f32, {1, 4, 4, 1}});
  const auto predict = [&](const std::vector<float>& weights) {
    const int64_t count = std::ssize(weights);
    const Value values = graph.add(Convolution{.layout = Layout::nhwc},
                                   {map, graph.constant(Tensor::from(weights, {count, 1, 1, 1}))});
    return graph.add(Reshape{{1, -1, count}}, {values});
  };
  const Value offsets = predict({0, 0, 1, 1});
  const Value scores = graph.add(Softmax{}, {predict({-2, 2})});
  const Value priors =
      graph.add(PriorBox{.map_size = {4, 4}, .image_size = {100, 100}, .min_sizes = {20}}, {});
  const std::vector<Value> found =
      graph.add_all(DetectionOutput{.score_threshold = 0.7f}, {offsets, scores, priors});
  graph.output("rows", found[0]);
  graph.output("count", found[1]);

  const Tensor features = Tensor::zeros({DataType::f32, {1, 4, 4, 1}});
  features.data<float>()[6] = 1;
  const NamedTensors results = Model(graph).run({{"map", features}});
  const std::vector<float> row = results["rows"].to_vector<float>();
  std::cout << "class " << row[0] << ", score " << row[1] << ", from " << row[2] << ", " << row[3]
            << " to " << row[4] << ", " << row[5] << '\n';
  return results["count"].to_vector<int64_t>()[0] == 1 && std::abs(row[2] + row[4] - 1.25f) < 1e-5f
             ? 0
             : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
