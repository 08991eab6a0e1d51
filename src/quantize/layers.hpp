#pragma once

// The layers of a model: its convolutions and matrix products whose weights are f32 constants.

#include <optional>

#include "quantize/document.hpp"

namespace foveal::quantizer {

struct WeightedLayer {
  enum class Kind { convolution, deconvolution, matmul };

  Kind kind;
  // Its own, and for a MatMul the Add of a bias that follows it.
  size_t first_node;
  size_t node_count;
  std::string name;
  std::string input;
  std::string output;
  // As the file has them. They may be strided.
  Tensor weights;
  // Zeros if it has none.
  std::vector<float> bias;
  // The axes of the weights that count outputs and inputs.
  int output_axis;
  int input_axis;
  int64_t groups = 1;

  int64_t outputs() const { return weights.shape()[output_axis]; }
  int64_t group_channels() const { return weights.shape()[input_axis]; }
  int64_t channels() const { return groups * group_channels(); }
  // The weights of one output.
  int64_t depth() const { return weights.elements() / outputs(); }
  int64_t taps() const { return depth() / group_channels(); }
  // The first channel that an output reads.
  int64_t first_channel(int64_t own) const { return own / (outputs() / groups) * group_channels(); }
  bool is_depthwise() const { return groups > 1 && group_channels() == 1; }
  // Of an input of that rank.
  int channel_axis(int rank) const { return kind == Kind::matmul ? rank - 1 : 1; }

  // A copy of the weights as [outputs, depth], with each channel's taps side by side.
  Tensor matrix() const;
  // From that form to the file's.
  Tensor from_matrix(const Tensor& matrix) const;
};

// None unless that node begins one.
std::optional<WeightedLayer> layer_at(const OnnxGraph& graph, size_t index,
                                      const std::map<std::string, std::vector<size_t>>& readers);
std::vector<WeightedLayer> find_layers(const OnnxGraph& graph);

// Folds into the layers the transposes of their weights, and the batch norms, multipliers and
// biases that follow them. The results keep their names.
void fold_into_layers(OnnxGraph& graph);

}  // namespace foveal::quantizer
