#pragma once

#include "core/backend.hpp"

namespace foveal::opencl {

Implementations keypoint_implementations();
Implementations pad_implementations();
Implementations prior_box_implementations();
Implementations roi_align_implementations();
Implementations softmax_implementations();

}  // namespace foveal::opencl
