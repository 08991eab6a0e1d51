#pragma once

// Decides which tensors are stored in bytes. A layer's input always is. Its result is too if
// integer kernels take it all the way to other layers, and otherwise it stays in float, as do
// softmax, norms, a transformer's residual sums, and the model's outputs.

#include <cmath>

#include "foveal/device.hpp"
#include "quantize/layers.hpp"

namespace foveal::quantizer {

// One run of the float model: every tensor's type and shape, and the values of the integers.
struct Survey {
  std::map<std::string, TensorInfo> infos;
  Values values;

  Survey(const Document& document, const Values& sample, const Device& device);

  // Whether the layer is applied only once to each item of the batch.
  bool reads_vectors(const WeightedLayer& layer) const {
    const TensorInfo& input = infos.at(layer.input);
    return input.elements() <= input.shape[0] * layer.channels();
  }
};

// Nodes that are one integer kernel, with nothing rounded between them.
struct Unit {
  enum class Kind {
    layer,
    // Two operands whose channels correspond.
    sum,
    // A map times a factor for each channel or pixel, which is the second input.
    gate,
    // A function of each element, which becomes a table.
    curve,
    // Picks among its inputs' elements, so they and the results share a scale.
    selection,
    // Scaling a channel of its input scales that of its result, as with an average.
    homogeneous,
  };

  Kind kind;
  std::vector<size_t> nodes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  const WeightedLayer* layer = nullptr;
  // The bounds of a clamp that ends it.
  float low = -HUGE_VALF;
  float high = HUGE_VALF;
};

struct Placement {
  // Those that read bytes, in order.
  std::vector<Unit> units;
  // The results that exist only as bytes. The units' other inputs are quantized copies of floats.
  Names byte_results;

  // `in_float` has the outputs of layers and curves that must not be integer kernels.
  Placement(const OnnxGraph& graph, std::span<const WeightedLayer> layers, const Survey& survey,
            const Names& in_float);
  Placement() = default;
  // One layer, between floats.
  explicit Placement(const WeightedLayer& layer);

  // All that are quantized, with the axis of their channels, or −1.
  std::map<std::string, int> tensors(const Survey& survey) const;
};

}  // namespace foveal::quantizer
