#include "quantize/layers.hpp"

#include <numeric>

namespace foveal::quantizer {

namespace {

// Its own inverse, since the outputs are on one of the first two axes.
Dims outputs_first(const WeightedLayer& layer) {
  Dims order = Dims::filled(layer.weights.rank(), 0);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[0], order[layer.output_axis]);
  return order;
}

bool is_bias(const Tensor& values, int64_t outputs) {
  return values.type() == DataType::f32 && values.shape() == Shape{outputs};
}

}  // namespace

Tensor WeightedLayer::matrix() const {
  return weights.permuted(outputs_first(*this)).clone().reshaped({outputs(), depth()});
}

Tensor WeightedLayer::from_matrix(const Tensor& matrix) const {
  const Dims order = outputs_first(*this);
  return matrix.reshaped(weights.permuted(order).shape()).permuted(order).contiguous();
}

std::optional<WeightedLayer> layer_at(const OnnxGraph& graph, size_t index,
                                      const std::map<std::string, std::vector<size_t>>& readers) {
  using enum WeightedLayer::Kind;
  const OnnxNode& node = graph.nodes[index];
  const Tensor weights = graph.constant(node.input(1));
  if (!node.is({"Conv", "ConvTranspose", "Gemm", "MatMul"}) || weights.type() != DataType::f32 ||
      weights.elements() == 0 || weights.rank() < 2 || graph.constants.contains(node.inputs[0]) ||
      node.outputs.empty() || !readers.contains(node.outputs[0])) {
    return {};
  }
  const bool outputs_lead = node.is({"Conv"}) || node.integer("transB", 0) != 0;
  WeightedLayer layer{.kind = node.is({"Conv"})            ? convolution
                              : node.is({"ConvTranspose"}) ? deconvolution
                                                           : matmul,
                      .first_node = index,
                      .node_count = 1,
                      .name = node.name.empty() ? node.outputs[0] : node.name,
                      .input = node.inputs[0],
                      .output = node.outputs[0],
                      .weights = weights,
                      .output_axis = outputs_lead ? 0 : 1,
                      .input_axis = outputs_lead ? 1 : 0,
                      .groups = node.integer("group", 1)};
  Tensor bias = graph.constant(node.input(2));
  // One axis of a deconvolution's weights counts all its outputs only if it has one group.
  if ((layer.kind == matmul && weights.rank() != 2) ||
      (layer.kind == deconvolution && layer.groups != 1) || node.integer("transA", 0) != 0 ||
      node.real("alpha", 1) != 1 || node.real("beta", 1) != 1 ||
      (!node.input(2).empty() && !is_bias(bias, layer.outputs()))) {
    return {};
  }
  if (node.is({"MatMul"}) && index + 1 < graph.nodes.size() &&
      readers.at(layer.output) == std::vector{index + 1}) {
    const OnnxNode& next = graph.nodes[index + 1];
    const Tensor added = graph.constant(next.input(next.inputs[0] == layer.output ? 1 : 0));
    if (next.is({"Add"}) && is_bias(added, layer.outputs())) {
      bias = added;
      layer.node_count = 2;
      layer.output = next.outputs[0];
    }
  }
  layer.bias = bias.present() ? bias.to_vector<float>() : std::vector<float>(layer.outputs());
  return layer;
}

std::vector<WeightedLayer> find_layers(const OnnxGraph& graph) {
  const auto readers = graph.readers();
  std::vector<WeightedLayer> layers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (std::optional<WeightedLayer> layer = layer_at(graph, i, readers)) {
      layers.push_back(std::move(*layer));
    }
  }
  return layers;
}

}  // namespace foveal::quantizer
