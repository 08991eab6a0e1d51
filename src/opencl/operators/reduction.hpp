#pragma once

#include "foveal/ops/reduction.hpp"
#include "opencl/recorder.hpp"

namespace foveal::opencl {

// The request's input and output as lines along the reduced axes, without their quantization.
std::pair<Array, Array> reduced_lines(Recorder& recorder, const Reduce& op);

}  // namespace foveal::opencl
