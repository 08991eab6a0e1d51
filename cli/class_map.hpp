#pragma once

#include "settings.hpp"

namespace foveal::cli {

struct ClassMap {
  // i32 [height, width] of the picture's pixels, with −1 for those that a crop hid from the model.
  Tensor classes;
  // How many classes the model has, or 0 if its output does not tell.
  int64_t count;
  // The model gives one probability, for class 1 against class 0.
  bool is_binary;
};

// Reads a segmentation model's output, and lays it over the picture that `preparation` was for.
ClassMap read_class_map(const SegmentationSettings& settings, const PrepareImage& preparation,
                        Size2D picture, const NamedTensors& outputs);

}  // namespace foveal::cli
