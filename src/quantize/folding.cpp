// A layer is rounded to bytes once, so all that is linear after it must become part of it first.

#include <cmath>

#include "quantize/layers.hpp"

namespace foveal::quantizer {

namespace {

using Readers = std::map<std::string, std::vector<size_t>>;

// Exporters leave these between a layer and its weights.
void fold_constant_views(OnnxGraph& graph) {
  std::erase_if(graph.nodes, [&](const OnnxNode& node) {
    const Tensor values = graph.constant(node.input(0));
    if (!values.present() || !node.is({"Identity", "Transpose"})) return false;
    std::vector<int64_t> order = node.integers("perm");
    for (int axis = 0; std::ssize(order) < values.rank(); ++axis) {
      order.push_back(node.is({"Identity"}) ? axis : values.rank() - 1 - axis);
    }
    graph.constants[node.outputs[0]] = values.permuted(Dims(order));
    return true;
  });
}

// y = x × factor + shift, per channel.
struct ChannelAffine {
  std::vector<float> factors;
  std::vector<float> shifts;
};

std::optional<ChannelAffine> batch_norm_of(const OnnxGraph& graph, const OnnxNode& node,
                                           int64_t channels) {
  if (node.inputs.size() != 5 || node.outputs.size() != 1 ||
      node.integer("training_mode", 0) != 0) {
    return {};
  }
  std::vector<std::vector<float>> lists;
  for (const std::string& input : std::span(node.inputs).subspan(1)) {
    const Tensor list = graph.constant(input);
    if (list.type() != DataType::f32 || list.shape() != Shape{channels}) return {};
    lists.push_back(list.to_vector<float>());
  }
  ChannelAffine affine{lists[0], lists[1]};
  const std::vector<float>& mean = lists[2];
  const std::vector<float>& variance = lists[3];
  for (int64_t c = 0; c < channels; ++c) {
    affine.factors[c] /= std::sqrt(variance[c] + node.real("epsilon", 1e-5f));
    affine.shifts[c] -= mean[c] * affine.factors[c];
  }
  return affine;
}

// What `node` does to the layer's result, if that is affine.
std::optional<ChannelAffine> affine_after(const OnnxGraph& graph, const WeightedLayer& layer,
                                          const OnnxNode& node) {
  const int64_t channels = layer.outputs();
  if (node.is({"BatchNormalization"})) return batch_norm_of(graph, node, channels);
  if (!node.is({"Add", "Mul"})) return {};
  const Tensor other = graph.constant(node.input(node.inputs[0] == layer.output ? 1 : 0));
  const int axis = other.rank() - layer.weights.rank() + 1;
  const bool is_list = other.elements() == channels && axis >= 0 && axis < other.rank() &&
                       other.shape()[axis] == channels;
  if (other.type() != DataType::f32 || axis > 1 || (other.elements() != 1 && !is_list)) return {};
  std::vector<float> list = other.to_vector<float>();
  list.resize(channels, float{list[0]});
  return node.is({"Mul"}) ? ChannelAffine{list, std::vector<float>(channels)}
                          : ChannelAffine{std::vector<float>(channels, 1), list};
}

void apply_affine(const ChannelAffine& affine, WeightedLayer& layer) {
  const Tensor matrix = layer.matrix();
  for (int64_t row = 0; row < layer.outputs(); ++row) {
    for (float& weight : std::span(matrix.data<float>() + row * layer.depth(), layer.depth())) {
      weight *= affine.factors[row];
    }
    layer.bias[row] = layer.bias[row] * affine.factors[row] + affine.shifts[row];
  }
  layer.weights = layer.from_matrix(matrix);
}

}  // namespace

void fold_into_layers(OnnxGraph& graph) {
  fold_constant_views(graph);
  const Readers readers = graph.readers();
  const auto sole_reader = [&](const std::string& value) {
    const auto found = readers.find(value);
    const bool is_sole = found != readers.end() && found->second.size() == 1 &&
                         found->second[0] < graph.nodes.size();
    return is_sole ? &graph.nodes[found->second[0]] : nullptr;
  };
  Namer namer(graph);
  GraphWriter writer(graph, namer);
  std::set<const OnnxNode*> taken;
  std::vector<OnnxNode> nodes;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (taken.contains(&graph.nodes[i])) continue;
    OnnxNode& node = nodes.emplace_back(graph.nodes[i]);
    std::optional<WeightedLayer> layer = layer_at(graph, i, readers);
    if (!layer) continue;
    // It takes no bias, so the Add is only brought next to it.
    if (node.is({"MatMul"})) {
      const OnnxNode* next = sole_reader(node.outputs[0]);
      if (next != nullptr && next->is({"Add"}) &&
          (graph.constants.contains(next->inputs[0]) || graph.constants.contains(next->input(1)))) {
        nodes.push_back(**taken.insert(next).first);
      }
      continue;
    }
    while (const OnnxNode* next = sole_reader(layer->output)) {
      const std::optional<ChannelAffine> affine = affine_after(graph, *layer, *next);
      if (!affine) break;
      apply_affine(*affine, *layer);
      layer->output = next->outputs[0];
      taken.insert(next);
    }
    if (layer->output == node.outputs[0]) continue;
    node.outputs = {layer->output};
    node.inputs = {
        layer->input, writer.constant(node.inputs[1] + "_folded", layer->weights),
        writer.constant(layer->output + "_bias", Tensor::from(layer->bias, {layer->outputs()}))};
  }
  graph.nodes = std::move(nodes);
  const Readers remaining = graph.readers();
  std::erase_if(graph.constants,
                [&](const auto& entry) { return !remaining.contains(entry.first); });
}

}  // namespace foveal::quantizer
