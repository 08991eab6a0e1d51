#pragma once

#include <vector>

#include "ops/convolution.hpp"

namespace foveal::ops {

// 2-D f32 convolutions in NCHW, each reading the one before. Only graph passes make these.
//
// Its inputs are those of each link in turn. Only the first has x, and only the last may have a
// residual. Weights, biases and scales are constants.
struct ConvolutionChain {
  static constexpr std::string_view name = "convolution_chain";
  static constexpr size_t inputs_per_link = convolution_input::scale + 1;
  std::vector<Convolution> links;

  FOVEAL_OPTIONS(links)
};

// Each link's own inputs, and after them the chain's output as if it were one more link's x.
std::vector<std::vector<Argument>> link_inputs(const ConvolutionChain& op, Inputs inputs);

}  // namespace foveal::ops
