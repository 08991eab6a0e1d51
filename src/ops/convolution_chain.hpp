#pragma once

#include <vector>

#include "ops/convolution.hpp"

namespace foveal::ops {

// 2-D convolutions in one layout, of floats or of bytes, each reading the one before. Only graph
// passes make these.
//
// Its inputs are those of each link in turn. Only the first has x, and only the last may have a
// residual. Weights, biases and scales are constants.
struct ConvolutionChain {
  static constexpr std::string_view name = "convolution_chain";
  static constexpr size_t inputs_per_link = convolution_input::scale + 1;

  struct Link {
    // A convolution, which may be wrapped.
    Op op;
    // How its result is stored.
    DataType type;

    FOVEAL_OPTIONS(op, type)
  };
  std::vector<Link> links;

  FOVEAL_OPTIONS(links)
};

// Each link's own inputs, and after them the chain's output as if it were one more link's x.
std::vector<std::vector<Argument>> link_inputs(const ConvolutionChain& op, Inputs inputs);

}  // namespace foveal::ops
