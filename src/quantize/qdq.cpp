#include "quantize/qdq.hpp"

namespace foveal::quantizer {

namespace {

class QdqWriter {
 public:
  QdqWriter(QdqModel& model, const Placement& placement, const Encodings& encodings)
      : model_(model),
        graph_(model.document.graph),
        placement_(placement),
        encodings_(encodings),
        namer_(graph_),
        writer_(graph_, namer_) {}

  void write() {
    std::map<size_t, const Unit*> unit_of;
    for (const Unit& unit : placement_.units) {
      for (const size_t node : unit.nodes) unit_of[node] = &unit;
    }
    std::vector<OnnxNode> nodes = std::exchange(graph_.nodes, {});
    for (size_t i = 0; i < nodes.size(); ++i) {
      const Unit* unit = unit_of.contains(i) ? unit_of.at(i) : nullptr;
      if (unit != nullptr && unit->layer != nullptr && unit->layer->first_node == i) {
        add_layer(*unit, nodes[i]);
        if (unit->layer->node_count == 2) add_bias(nodes[++i]);
      } else {
        add_node(unit, nodes[i]);
      }
      for (const std::string& output : nodes[i].outputs) {
        if (placement_.byte_results.contains(output)) quantized(output);
      }
    }
  }

 private:
  // The bytes, the scale and the zero point.
  const std::vector<std::string>& quantized(const std::string& name) {
    std::vector<std::string>& operands = operands_[name];
    if (!operands.empty()) return operands;
    const Encoding& encoding = encodings_.at(name);
    operands = {name, writer_.constant(name + "_scale", Tensor::scalar(encoding.scale)),
                writer_.constant(name + "_zero_point", Tensor::scalar(encoding.zero_point))};
    // A result in bytes has been divided already, by the weights that made it.
    if (!encoding.factors.empty() && !placement_.byte_results.contains(name)) {
      std::vector<float> gains;
      for (const float factor : encoding.factors) gains.push_back(1 / factor);
      operands[0] = writer_.node(
          name + "_equalized", "Mul",
          {name, writer_.constant(name + "_gains", Tensor::from(gains, encoding.factors_shape))});
    }
    operands[0] = writer_.node(name + "_quantized", "QuantizeLinear", operands);
    return operands;
  }

  // Each reader has its own, as ONNX Runtime's fusions expect.
  std::string dequantized(const std::string& name) {
    return writer_.node(name + "_dequantized", "DequantizeLinear", quantized(name));
  }

  void add_node(const Unit* unit, OnnxNode node) {
    for (std::string& input : node.inputs) {
      if (placement_.byte_results.contains(input) ||
          (unit != nullptr &&
           std::find(unit->inputs.begin(), unit->inputs.end(), input) != unit->inputs.end())) {
        input = dequantized(input);
      }
    }
    graph_.nodes.push_back(std::move(node));
  }

  // Adds constants that are set later, and returns the name of their real values.
  std::string add_stored(const std::string& name, const TensorInfo& zero_points, int64_t axis,
                         std::string& values, std::string& scales) {
    values = writer_.constant(name + "_quantized", {});
    scales = writer_.constant(name + "_scale", {});
    return writer_.node(
        name + "_dequantized", "DequantizeLinear",
        {values, scales, writer_.constant(name + "_zero_point", Tensor::zeros(zero_points))},
        {{"axis", Attribute::of(axis)}});
  }

  void add_layer(const Unit& unit, OnnxNode node) {
    const WeightedLayer& source = *unit.layer;
    const bool gives_bytes = placement_.byte_results.contains(unit.outputs[0]);
    QdqLayer& layer = model_.layers.emplace_back(
        QdqLayer{&source, encodings_.at(source.input),
                 gives_bytes ? encodings_.at(unit.outputs[0]) : Encoding()});
    layer.bytes = quantized(source.input)[0];
    layer.first_node = graph_.nodes.size();
    const Shape list{source.outputs()};
    node.inputs = {dequantized(source.input),
                   add_stored(node.inputs[1], {DataType::i8, list}, source.output_axis,
                              layer.weights, layer.weight_scales)};
    if (!node.is({"MatMul"})) {
      node.inputs.push_back(add_stored(source.output + "_bias", {DataType::i32, list}, 0,
                                       layer.bias, layer.bias_scales));
      return graph_.nodes.push_back(node);
    }
    layer.bias = writer_.constant(source.output + "_bias", {});
    if (source.node_count == 1) node.outputs = {namer_(source.output + "_unbiased")};
    graph_.nodes.push_back(node);
    if (source.node_count == 1) add_bias({"Add", {}, {source.output}});
  }

  void add_bias(OnnxNode sum) {
    sum.inputs = {graph_.nodes.back().outputs[0], model_.layers.back().bias};
    graph_.nodes.push_back(std::move(sum));
  }

  QdqModel& model_;
  OnnxGraph& graph_;
  const Placement& placement_;
  const Encodings& encodings_;
  Namer namer_;
  GraphWriter writer_;
  std::map<std::string, std::vector<std::string>> operands_;
};

}  // namespace

void QdqLayer::set_constants(OnnxGraph& graph, FunctionRef<void(const WeightRows&)> round) const {
  const int64_t outputs = source->outputs();
  const int64_t taps = source->taps();
  const int64_t channels = source->group_channels();
  std::vector<float> scales(outputs);
  std::vector<float> biases = source->bias;
  const WeightRows rows{source->matrix(), Tensor({DataType::i8, {outputs, source->depth()}}),
                        scales, biases};
  auto* real = rows.real.data<float>();
  for (int64_t row = 0; row < outputs; ++row) {
    biases[row] /= output.factor(row);
    const int64_t first = source->first_channel(row);
    for (int64_t c = 0; c < channels; ++c, real += taps) {
      for (float& weight : std::span(real, taps)) {
        weight *= input.factor(first + c) / output.factor(row);
      }
    }
  }
  choose_scales(rows, bias_scales.empty() ? 0 : input.scale);
  round(rows);
  graph.constants[weights] = source->from_matrix(rows.stored);
  graph.constants[weight_scales] = Tensor::from(scales, {outputs});
  graph.constants[bias] = Tensor::from(biases, {outputs});
  if (bias_scales.empty()) return;
  std::vector<int32_t> steps;
  for (int64_t row = 0; row < outputs; ++row) {
    scales[row] *= input.scale;
    steps.push_back(static_cast<int32_t>(
        std::lround(std::clamp(biases[row] / scales[row], -0x1p30f, 0x1p30f))));
  }
  graph.constants[bias] = Tensor::from(steps, {outputs});
  graph.constants[bias_scales] = Tensor::from(scales, {outputs});
}

QdqModel::QdqModel(const Document& source, const Placement& placement, const Encodings& encodings)
    : document(source) {
  QdqWriter(*this, placement, encodings).write();
}

}  // namespace foveal::quantizer
