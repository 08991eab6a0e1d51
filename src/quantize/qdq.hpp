#pragma once

// Writes a placement as QuantizeLinear and DequantizeLinear nodes around the model's own.

#include "quantize/ranges.hpp"
#include "quantize/rounding.hpp"

namespace foveal::quantizer {

// A layer in a QDQ graph. Its constants are set once they are chosen.
struct QdqLayer {
  const WeightedLayer* source;
  Encoding input;
  // Of its result, if that is of bytes.
  Encoding output;
  // The first of its nodes, and the bytes that they read.
  size_t first_node = 0;
  std::string bytes = {};
  // The names of its constants. A MatMul's bias is of floats, and has no scales.
  std::string weights = {};
  std::string weight_scales = {};
  std::string bias = {};
  std::string bias_scales = {};

  // Has `round` fill in the stored weights, from real ones that have taken in the factors.
  void set_constants(OnnxGraph& graph, FunctionRef<void(const WeightRows&)> round) const;
};

struct QdqModel {
  Document document;
  std::vector<QdqLayer> layers;

  QdqModel(const Document& source, const Placement& placement, const Encodings& encodings);
};

}  // namespace foveal::quantizer
