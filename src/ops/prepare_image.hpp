#pragma once

#include "foveal/ops/prepare_image.hpp"

namespace foveal::ops {

// The options that give the f32 values which the result's elements stand for.
PrepareImage in_floats(const PrepareImage& op);

}  // namespace foveal::ops
