#pragma once

#include "settings.hpp"

namespace foveal::cli {

struct Detection {
  int64_t label;
  float score;
  // xmin, ymin, xmax, ymax, as fractions of the network's input.
  std::array<float, 4> box;
  // The x and y of each in turn, likewise.
  std::vector<float> landmarks = {};
};

// YuNet's coarsest stride, which must divide the sides of its input.
inline constexpr int64_t yunet_alignment = 32;

// Reads a model's outputs in the way that the settings say.
std::vector<Detection> read_detections(const Settings& settings, Size2D input_size,
                                       const NamedTensors& outputs);

}  // namespace foveal::cli
