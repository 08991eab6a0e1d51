// Uses each library, and catches an error across their boundary.

#include <foveal/drawing.hpp>
#include <foveal/foveal.hpp>
#include <foveal/io.hpp>

int main() {
  foveal::Graph graph;
  graph.output("y", graph.add(foveal::Softmax{}, {graph.input("x", {foveal::DataType::f32, {2}})}));
  const foveal::Tensor y = foveal::Model(graph).run({{"x", foveal::fill({.shape = {2}})}})["y"];
  // These need the font and every codec.
  const auto page = foveal::Tensor::zeros({foveal::DataType::u8, {20, 20}});
  foveal::vision::draw_text(page, "F", {2, 16}, 255);
  for (const std::string& format : foveal::io::image_formats()) {
    if (foveal::io::decode_image(foveal::io::encode_image(page, format)).shape()[0] != 20) return 1;
  }
  try {
    foveal::io::read_image("absent.png");
  } catch (const foveal::Error& error) {
    return error.kind() == foveal::ErrorKind::io && y.to_vector<float>()[1] == 0.5f ? 0 : 1;
  }
  return 1;
}
