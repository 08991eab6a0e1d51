#pragma once

#include <vector>

#include "foveal/op.hpp"
#include "foveal/ops/elementwise.hpp"

namespace foveal::graph {

// Runs an operator on constants, on one thread of the CPU. A view shares its input's memory, so
// weights keep their identity, and their packed form, through reshapes and transposes.
std::vector<Tensor> evaluate(const Op& op, const std::vector<Tensor>& inputs);

// The real number that a tensor of one element stands for. Every 64-bit integer is exact.
long double exact_value(const Tensor& scalar);

// Such a cast of a constant is not folded at once, so that an integer kernel can have the weights.
inline bool dequantizes(const Op& op, const TensorInfo& input) {
  return op.as<Cast>() != nullptr && input.is_quantized() && is_float(op.as<Cast>()->type);
}

}  // namespace foveal::graph
