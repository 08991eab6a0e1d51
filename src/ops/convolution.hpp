#pragma once

#include "foveal/ops/convolution.hpp"
#include "ops/definition.hpp"
#include "ops/sliding_window.hpp"

namespace foveal::ops {

// The positions of Convolution's inputs.
namespace convolution_input {
enum : size_t { x, weights, bias, residual, scale };
}

SlidingWindow sliding_window(const Convolution& op, Inputs inputs);
// That of the convolution whose transpose this is: its `input` is the deconvolution's result.
SlidingWindow sliding_window(const Deconvolution& op, Inputs inputs);

}  // namespace foveal::ops
