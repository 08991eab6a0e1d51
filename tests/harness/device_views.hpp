#pragma once

#include "harness/random.hpp"

namespace foveal::test {

// Runs an operator within a graph, the only way to views of a device's memory. Its inputs are cut
// out of larger tensors, at random offsets and steps, and its outputs are written into larger ones.
// Throws if it wrote beside them.
std::vector<Tensor> compute_on_views(const Op& op, const std::vector<Tensor>& inputs,
                                     const Device& device, Random& random);

}  // namespace foveal::test
