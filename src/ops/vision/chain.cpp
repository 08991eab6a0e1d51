#include "ops/vision/chain.hpp"

namespace foveal::ops {

namespace {

Outputs infer_image_chain(const ImageChain& op, Inputs inputs) {
  std::vector<Argument> slots(inputs.begin(), inputs.end());
  Outputs outputs;
  for (const ImageChain::Link& link : op.links) {
    std::vector<Argument> arguments = link_inputs(link, slots);
    outputs = infer(link.op, arguments);
    slots.insert(slots.end(), outputs.begin(), outputs.end());
  }
  return outputs;
}

}  // namespace

std::vector<Argument> link_inputs(const ImageChain::Link& link,
                                  const std::vector<Argument>& slots) {
  std::vector<Argument> arguments;
  for (const int slot : link.inputs) {
    arguments.push_back(slot == ImageChain::left_out ? Argument() : slots[slot]);
  }
  return arguments;
}

Definitions image_chain_ops() {
  return {{internal<ImageChain>, {"inputs*"}, typed<infer_image_chain>}};
}

}  // namespace foveal::ops
