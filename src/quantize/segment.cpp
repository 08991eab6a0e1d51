#include "quantize/segment.hpp"

namespace foveal::quantizer {

Document excerpt(const Document& whole, std::span<const OnnxNode> nodes, const Names& outputs) {
  Document part{
      {.nodes = {nodes.begin(), nodes.end()}}, whole.ir_version, whole.opsets, whole.rest};
  for (const std::string& name : outputs) part.graph.outputs.push_back(Declaration::of(name));
  Names own;
  for (const OnnxNode& node : nodes) own.insert(node.outputs.begin(), node.outputs.end());
  for (const auto& [name, readers] : part.graph.readers()) {
    if (const Tensor values = whole.graph.constant(name); values.present()) {
      part.graph.constants.emplace(name, values);
    } else if (!own.contains(name)) {
      part.graph.inputs.push_back(Declaration::of(name));
    }
  }
  return part;
}

Document slice(const Document& whole, size_t begin, size_t end) {
  const Lifetimes lifetimes(whole.graph);
  const auto nodes = std::span(whole.graph.nodes).subspan(begin, end - begin);
  Names outputs;
  for (const OnnxNode& node : nodes) {
    for (const std::string& name : node.outputs) {
      if (lifetimes.is_needed(name, end)) outputs.insert(name);
    }
  }
  return excerpt(whole, nodes, outputs);
}

void Segment::run(Values& values) {
  if (!model_) {
    if (part_.graph.outputs.empty()) return;
    for (Declaration& input : part_.graph.inputs) {
      input = Declaration::of(input.name, values.at(input.name).type());
    }
    const std::string content = part_.serialize();
    model_.emplace(std::as_bytes(std::span(content)), device_);
  }
  NamedTensors inputs;
  for (const Port& port : model_->inputs()) inputs.add(port.name, values.at(port.name));
  for (const auto& [name, tensor] : model_->run(inputs, {.seed = 0})) {
    values[name] = tensor.with_quantization({});
  }
}

NamedTensors named(const Values& values) {
  NamedTensors tensors;
  for (const auto& [name, tensor] : values) tensors.add(name, tensor);
  return tensors;
}

}  // namespace foveal::quantizer
