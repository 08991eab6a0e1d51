#pragma once

#include "foveal/ops/pooling.hpp"
#include "ops/sliding_window.hpp"

namespace foveal::ops {

SlidingWindow sliding_window(const Pooling& op, const TensorInfo& x);

}  // namespace foveal::ops
