// A network with weights from .npy files. It tells vertical stripes from horizontal ones.

#include <foveal/foveal.hpp>
#include <foveal/io.hpp>
#include <iostream>

int main() try {
  using namespace foveal;
  // A training script would have written this with numpy.save.
  io::write_npy("stripes.npy", Tensor::from<float>({1, -1, 1, -1, 1, 1, -1, -1}, {2, 1, 2, 2}));

  Graph graph;
  const Value image = graph.input("image", {DataType::f32, {1, 1, 4, 4}});
  const Value edges = graph.add(Convolution{.activation = {UnaryKind::abs}},
                                {image, graph.constant(io::read_npy("stripes.npy"))});
  const Value means = graph.add(Reduce{ReduceKind::mean, {2, 3}}, {edges});
  graph.output("scores", graph.add(Softmax{}, {means}));

  const Tensor stripes = tile(Tensor::from<float>({0, 1}, {1, 1, 1, 2}), {{1, 1, 4, 2}});
  const std::vector<float> scores =
      Model(graph).run({{"image", stripes}})["scores"].to_vector<float>();
  std::cout << "vertical " << scores[0] << ", horizontal " << scores[1] << '\n';
  return scores[0] > 0.8f ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
