#include "ops/convolution_chain.hpp"

namespace foveal::ops {

namespace {

Outputs infer_chain(const ConvolutionChain& op, Inputs inputs) {
  return {link_inputs(op, inputs).back()[0]};
}

int64_t chain_flops(const ConvolutionChain& op, Inputs inputs, const Shape& /*output*/) {
  const std::vector<std::vector<Argument>> each = link_inputs(op, inputs);
  int64_t flops = 0;
  for (size_t i = 0; i < op.links.size(); ++i) {
    flops += definition_of(op.links[i]).flops(op.links[i], each[i], each[i + 1][0].shape);
  }
  return flops;
}

}  // namespace

std::vector<std::vector<Argument>> link_inputs(const ConvolutionChain& op, Inputs inputs) {
  std::vector<std::vector<Argument>> each = {{inputs[0]}};
  for (const Convolution& link : op.links) {
    each.back().insert(each.back().end(), inputs.begin() + 1,
                       inputs.begin() + ConvolutionChain::inputs_per_link);
    inputs = inputs.subspan(ConvolutionChain::inputs_per_link);
    each.push_back({infer(link, each.back())[0]});
  }
  return each;
}

Definitions convolution_chain_ops() {
  return {{.options = internal<ConvolutionChain>,
           .inputs = {"x", "parameters?*"},
           .infer = typed<infer_chain>,
           .flops = typed<chain_flops>}};
}

}  // namespace foveal::ops
