#pragma once

#include "foveal/ops/keypoints.hpp"

namespace foveal {

// Runs an operator whose outputs are a list and its full length. Returns the rows in use.
KeyPoints compute_list(const Op& op, const std::vector<Tensor>& inputs, const Device& device);

}  // namespace foveal
