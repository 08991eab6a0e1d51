#pragma once

#include <array>
#include <vector>

#include "foveal/ops/prior_box.hpp"

namespace foveal::ops {

// What all cells have in common, as fractions of the image.
struct PriorPattern {
  // xmin, ymin, xmax and ymax of each prior, relative to the cell's centre.
  std::vector<float> corners;
  std::array<float, 4> variances;
  float step_x;
  float step_y;
};

PriorPattern prior_pattern(const PriorBox& op);

}  // namespace foveal::ops
