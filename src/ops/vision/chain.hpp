#pragma once

#include "ops/vision/image.hpp"

namespace foveal::ops {

// Vision operators that run together, band by band. Its outputs are the last link's.
//
// Slots number the chain's inputs, and then the links' outputs in order.
struct ImageChain {
  static constexpr std::string_view name = "vision.chain";
  static constexpr int left_out = -1;

  struct Link {
    Op op;
    std::vector<int> inputs;

    FOVEAL_OPTIONS(op, inputs)
  };

  std::vector<Link> links;

  FOVEAL_OPTIONS(links)
};

// The arguments of a link, from the slots so far.
std::vector<Argument> link_inputs(const ImageChain::Link& link, const std::vector<Argument>& slots);

}  // namespace foveal::ops
