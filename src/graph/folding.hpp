#pragma once

#include <vector>

#include "foveal/op.hpp"

namespace foveal::graph {

// Runs an operator on constants, on one thread of the CPU. A view shares its input's memory, so
// weights keep their identity, and their packed form, through reshapes and transposes.
std::vector<Tensor> evaluate(const Op& op, const std::vector<Tensor>& inputs);

}  // namespace foveal::graph
