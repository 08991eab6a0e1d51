// Uses each library, and catches an error across their boundary.

#include <foveal/foveal.hpp>
#include <foveal/io.hpp>

int main() {
  foveal::Graph graph;
  graph.output("y", graph.add(foveal::Softmax{}, {graph.input("x", {foveal::DataType::f32, {2}})}));
  const foveal::Tensor y = foveal::Model(graph).run({{"x", foveal::fill({.shape = {2}})}})["y"];
  try {
    foveal::io::read_image("absent.png");
  } catch (const foveal::Error& error) {
    return error.kind() == foveal::ErrorKind::io && y.to_vector<float>()[1] == 0.5f ? 0 : 1;
  }
  return 1;
}
