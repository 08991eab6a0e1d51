#pragma once

#include "ops/vision/image.hpp"

namespace foveal::ops {

// If it is present: where in an image key points may lie.
void expect_search_mask(const TensorInfo& mask, const ImageShape& image);

}  // namespace foveal::ops
