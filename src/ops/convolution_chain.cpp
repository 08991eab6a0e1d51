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
    flops += definition_of(op.links[i].op).flops(op.links[i].op, each[i], each[i + 1][0].shape);
  }
  return flops;
}

}  // namespace

std::vector<std::vector<Argument>> link_inputs(const ConvolutionChain& op, Inputs inputs) {
  std::vector<std::vector<Argument>> each = {{inputs[0]}};
  for (const auto& [link, type] : op.links) {
    each.back().insert(each.back().end(), inputs.begin() + 1,
                       inputs.begin() + ConvolutionChain::inputs_per_link);
    inputs = inputs.subspan(ConvolutionChain::inputs_per_link);
    while (!each.back().back().present()) each.back().pop_back();
    each.push_back({infer_stored(link, each.back(), type)[0]});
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
