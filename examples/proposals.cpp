// The middle of a two-stage detector: the best anchors become regions, and those are cut from the
// map.

#include <foveal/foveal.hpp>
#include <iostream>

int main() try {
  using namespace foveal;
  // These stand in for a backbone's map and for a proposal network's outputs. The last cell scores
  // best.
  const Tensor map = range({0, 64}).reshaped({1, 1, 8, 8});
  const Tensor deltas = Tensor::zeros({DataType::f32, {1, 4, 8, 8}});
  const Tensor anchor = Tensor::from<float>({0, 0, 16, 16}, {1, 4});

  const ScoredRois regions = proposals(
      map, deltas, anchor, {.image_size = {128, 128}, .spatial_scale = 1.0f / 16, .capacity = 3});
  const Tensor crops =
      roi_align(map, regions.rois, {.output_size = {1, 1}, .spatial_scale = 1.0f / 16});

  for (const float value : crops.to_vector<float>()) std::cout << value << '\n';
  return crops.to_vector<float>() == std::vector<float>{63, 62, 61} ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
