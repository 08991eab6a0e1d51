// The two methods that need no samples. Each replaces a layer's nodes, and touches nothing else.

#include <cmath>

#include "core/arithmetic.hpp"
#include "core/window.hpp"
#include "quantize/rounding.hpp"
#include "quantize/workbench.hpp"

namespace foveal::quantizer {

namespace {

class LayerwiseMethod : public Method {
 public:
  explicit LayerwiseMethod(const Workbench& own) : bench(own) {}

  Document quantize(const Names& in_float) override {
    std::vector<WeightedLayer> layers = bench.layers;
    std::erase_if(layers, [&](const WeightedLayer& layer) {
      return !takes(layer) || in_float.contains(layer.output);
    });
    return replaced(bench.document, layers, bench.progress);
  }

  Document quantize_alone(const Document& part, const WeightedLayer& layer) const override {
    return replaced(part, std::span(&layer, 1), [](auto...) {});
  }

 protected:
  // Adds nodes that give the product of `node`, without its bias.
  virtual void write_product(const WeightedLayer& layer, const OnnxNode& node, GraphWriter& writer,
                             Document& document) const = 0;

  const Workbench& bench;

 private:
  Document replaced(Document document, std::span<const WeightedLayer> layers,
                    const QuantizeProgress& progress) const {
    OnnxGraph& graph = document.graph;
    Namer namer(graph);
    GraphWriter writer(graph, namer);
    const std::vector<OnnxNode> nodes = std::exchange(graph.nodes, {});
    auto layer = layers.begin();
    for (size_t i = 0; i < nodes.size(); ++i) {
      const OnnxNode& node = nodes[i];
      if (layer == layers.end() || layer->first_node != i) {
        graph.nodes.push_back(node);
        continue;
      }
      write_product(*layer, node, writer, document);
      if (!node.input(2).empty()) {
        Shape shape = Shape::filled(layer->weights.rank() - 1, 1);
        shape[0] = layer->outputs();
        writer.node(layer->output + "_biased", "Add",
                    {graph.nodes.back().outputs[0],
                     writer.constant(layer->output + "_bias", Tensor::from(layer->bias, shape))});
      }
      graph.nodes.back().outputs = node.outputs;
      progress("Rounding weights", ++layer - layers.begin(), std::ssize(layers));
    }
    return document;
  }
};

class DynamicMethod final : public LayerwiseMethod {
 public:
  using LayerwiseMethod::LayerwiseMethod;

  // A depthwise layer does too little work to repay measuring its input.
  bool takes(const WeightedLayer& layer) const override {
    return layer.kind != WeightedLayer::Kind::deconvolution && !layer.is_depthwise();
  }

 private:
  void write_product(const WeightedLayer& layer, const OnnxNode& node, GraphWriter& writer,
                     Document& document) const override {
    std::vector<float> scales(layer.outputs());
    const WeightRows rows{
        layer.matrix(), Tensor({DataType::i8, {layer.outputs(), layer.depth()}}), scales, {}};
    choose_scales(rows);
    round_to_nearest(rows);
    const std::vector<std::string> x = quantized_input(layer.input, writer, document.graph);
    const bool convolves = layer.kind == WeightedLayer::Kind::convolution;
    const std::string weights = writer.constant(
        node.inputs[1] + "_quantized",
        convolves ? layer.from_matrix(rows.stored) : rows.stored.permuted({1, 0}).clone());
    const std::string sums =
        convolves ? writer.node(layer.output + "_sums", "ConvInteger", {x[0], weights, x[2]},
                                node.attributes)
                  : writer.node(layer.output + "_sums", "MatMulInteger", {x[0], weights, x[2]});
    document.graph.nodes.back().name = node.name;
    Shape shape = Shape::filled(layer.weights.rank() - 1, 1);
    shape[0] = layer.outputs();
    const std::string reals = writer.node(sums + "_real", "Cast", {sums},
                                          {{"to", Attribute::of(onnx_type_of(DataType::f32))}});
    const std::string unit = writer.node(
        sums + "_scale", "Mul",
        {x[1], writer.constant(node.inputs[1] + "_scale", Tensor::from(scales, shape))});
    writer.node(layer.output + "_unbiased", "Mul", {reals, unit});
  }

  // The bytes, the scale and the zero point. Layers with one input share them.
  static std::vector<std::string> quantized_input(const std::string& name, GraphWriter& writer,
                                                  OnnxGraph& graph) {
    for (const OnnxNode& node : graph.nodes) {
      if (node.is({"DynamicQuantizeLinear"}) && node.inputs[0] == name) return node.outputs;
    }
    writer.node(name + "_quantized", "DynamicQuantizeLinear", {name});
    std::vector<std::string>& outputs = graph.nodes.back().outputs;
    outputs.push_back(writer.name(name + "_scale"));
    outputs.push_back(writer.name(name + "_zero_point"));
    return outputs;
  }
};

class BlockMethod final : public LayerwiseMethod {
 public:
  BlockMethod(const Workbench& own, int bits)
      : LayerwiseMethod(own), bits_(bits), middle_(1 << (bits - 1)) {}

  bool takes(const WeightedLayer& layer) const override {
    return layer.kind == WeightedLayer::Kind::matmul;
  }

 private:
  static constexpr int64_t block_size = 32;

  float steps_of(float weight, float scale) const {
    // Adding it rounds to a whole number.
    constexpr float rounder = 0x1.8p23f;
    return std::clamp<float>(weight / scale, -middle_, middle_ - 1) + rounder - rounder;
  }

  // The largest weight is put near the most negative step, which has no positive twin. For each
  // such rounding the best scale is a least-squares fit.
  float scale_of(std::span<const float> block) const {
    const float peak = *std::max_element(
        block.begin(), block.end(), [](float a, float b) { return std::abs(a) < std::abs(b); });
    if (!std::isnormal(peak / static_cast<float>(2 * middle_))) return 1;
    std::pair best(0.0, 1.0f);
    for (const float offset : {-1.0f, -0.75f, -0.5f, -0.25f, 0.0f, 0.25f, 0.5f, 0.75f}) {
      const float scale = -peak / (static_cast<float>(middle_) + offset);
      double products = 0;
      double squares = 0;
      for (const float weight : block) {
        const float steps = steps_of(weight, scale);
        products += steps * weight;
        squares += steps * steps;
      }
      best =
          std::max(best, {products * products / squares, static_cast<float>(products / squares)});
    }
    return best.second;
  }

  void write_product(const WeightedLayer& layer, const OnnxNode& node, GraphWriter& writer,
                     Document& document) const override {
    const Tensor matrix = layer.matrix();
    const int64_t depth = layer.depth();
    const int64_t blocks = ceil_div(depth, block_size);
    const int64_t block_bytes = block_size * bits_ / 8;
    const Tensor stored = Tensor::zeros({DataType::u8, {layer.outputs(), blocks, block_bytes}});
    const Tensor scales({DataType::f32, {layer.outputs(), blocks}});
    for_each_item(
        *bench.executor, scales.elements(), 20.0 * block_size, [&](int64_t block, int /*worker*/) {
          const int64_t first = block % blocks * block_size;
          const std::span weights(matrix.data<const float>() + block / blocks * depth + first,
                                  std::min(block_size, depth - first));
          const float scale = scales.data<float>()[block] = scale_of(weights);
          uint8_t* bytes = stored.data<uint8_t>() + block * block_bytes;
          for (int64_t i = 0; i < block_size; ++i) {
            const int code =
                middle_ +
                (i < std::ssize(weights) ? static_cast<int>(steps_of(weights[i], scale)) : 0);
            bytes[i * bits_ / 8] |= code << (i * bits_ % 8);
          }
        });
    writer.node(layer.output + "_unbiased", "MatMulNBits",
                {layer.input, writer.constant(node.inputs[1] + "_quantized", stored),
                 writer.constant(node.inputs[1] + "_scale", scales)},
                {{"K", Attribute::of(depth)},
                 {"N", Attribute::of(layer.outputs())},
                 {"bits", Attribute::of(bits_)},
                 {"block_size", Attribute::of(block_size)}});
    OnnxNode& product = document.graph.nodes.back();
    product.name = node.name;
    product.domain = document.opsets.emplace("com.microsoft", 1).first->first;
  }

  int bits_;
  // The zero point.
  int middle_;
};

}  // namespace

std::unique_ptr<Method> dynamic_method(const Workbench& bench) {
  return std::make_unique<DynamicMethod>(bench);
}

std::unique_ptr<Method> block_method(const Workbench& bench, int bits) {
  return std::make_unique<BlockMethod>(bench, bits);
}

}  // namespace foveal::quantizer
