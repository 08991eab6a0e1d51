#pragma once

#include "settings.hpp"

namespace foveal::cli {

struct Detection {
  int64_t label;
  float score;
  // xmin, ymin, xmax, ymax, as fractions of the network's input.
  std::array<float, 4> box;
};

// Reads a model's outputs in the way that the settings say.
std::vector<Detection> read_detections(const Settings& settings, Size2D input_size,
                                       const NamedTensors& outputs);

}  // namespace foveal::cli
