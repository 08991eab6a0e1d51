#pragma once

#include "ops/vision/image.hpp"

namespace foveal::ops {

void expect_pyramid(const vision::GaussianPyramid& op);
Size2D next_level_size(const vision::GaussianPyramid& op, const Term& level);
Term next_level(const vision::GaussianPyramid& op, const Term& level);

}  // namespace foveal::ops
