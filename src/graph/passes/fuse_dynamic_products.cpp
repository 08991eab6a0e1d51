// ONNX spells a product of dynamically quantized floats in five operators: it quantizes, multiplies
// the integers, casts the sums, multiplies the two scales, and multiplies by that.

#include <cmath>

#include "foveal/ops/convolution.hpp"
#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/dynamic_quantization.hpp"

namespace foveal::graph {

namespace {

// The weights with these scales, which multiply a `result`. Not present() unless there is one for
// all or one for each output.
Tensor scaled_weights(const Op& op, const Tensor& weights, const Tensor& scales,
                      const TensorInfo& result) {
  if (!weights.present() || !scales.present() || scales.rank() > result.rank()) return {};
  const bool is_convolution = op.as<Convolution>() != nullptr;
  const int axis = is_convolution ? 0 : weights.rank() - 1;
  const int from_end = is_convolution ? result.rank() - 1 : 1;
  const int64_t count = scales.elements();
  if (count != 1 && (scales.rank() < from_end || scales.shape().end()[-from_end] != count ||
                     count != weights.shape()[axis])) {
    return {};
  }
  std::vector<float> list = scales.to_vector<float>();
  std::vector<int32_t> zero_points = weights.info().quantization.zero_points();
  if (!std::all_of(list.begin(), list.end(), [](float s) { return s > 0 && std::isnormal(s); })) {
    return {};
  }
  const size_t size = std::max(list.size(), zero_points.size());
  list.resize(size, list[0]);
  zero_points.resize(size, zero_points[0]);
  return weights.with_quantization(size == 1 ? Quantization(list[0], zero_points[0])
                                             : Quantization::per_channel(axis, list, zero_points));
}

bool fuse(Editor& editor, Node& node, int side) {
  const Node* cast = editor.producer<Cast>(node.inputs[side]);
  const Node* sums =
      cast != nullptr ? editor.producer<ops::OffsetProduct>(cast->inputs[0]) : nullptr;
  const Node* scale = editor.producer<Binary>(node.inputs[1 - side]);
  if (sums == nullptr || scale == nullptr || !is_binary(*scale, BinaryKind::multiply)) return false;
  const Node* steps = editor.producer<ops::DynamicQuantize>(sums->inputs[0]);
  if (steps == nullptr || sums->inputs[0] != steps->outputs[0] ||
      sums->inputs[2] != steps->outputs[2] ||
      editor.example(steps->inputs[0]).type != DataType::f32) {
    return false;
  }
  const int own = scale->inputs[0] == steps->outputs[1] ? 0 : 1;
  if (scale->inputs[own] != steps->outputs[1]) return false;
  const Op& op = sums->op.as<ops::OffsetProduct>()->op;
  const Tensor weights =
      scaled_weights(op, editor.constant(sums->inputs[1]), editor.constant(scale->inputs[1 - own]),
                     editor.example(sums->outputs[0]));
  if (!weights.present() || !ops::suits_dynamic_product(op, weights.info())) return false;
  Editor::absorb(node, *sums, ops::DynamicProduct{op},
                 {steps->inputs[0], editor.add_constant(weights), no_value, no_value});
  node.label = op.name();
  return true;
}

}  // namespace

void fuse_dynamic_products(Ir& ir) {
  Editor editor(ir);
  for (Node& node : ir.nodes) {
    if (is_binary(node, BinaryKind::multiply) && !fuse(editor, node, 0)) fuse(editor, node, 1);
  }
}

}  // namespace foveal::graph
