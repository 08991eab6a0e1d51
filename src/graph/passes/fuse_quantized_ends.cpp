// A transformer's products read bytes and give floats, and the floats are multiplied channel by
// channel before they are quantized again.

#include <cmath>

#include "graph/folding.hpp"
#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/checks.hpp"
#include "ops/convolution.hpp"
#include "ops/quantized.hpp"

namespace foveal::graph {

namespace {

// The integers that a cast made `value` from, or no_value.
int dequantized_from(const Editor& editor, int value) {
  const Node* cast = editor.producer<Cast>(value);
  return cast != nullptr && dequantizes(cast->op, editor.example(cast->inputs[0])) ? cast->inputs[0]
                                                                                   : no_value;
}

void multiply_bytes(const Ir& ir, const Editor& editor, Node& node, Backend& backend) {
  namespace input = ops::convolution_input;
  const int x = dequantized_from(editor, node.inputs[input::x]);
  const int weights = dequantized_from(editor, node.inputs[input::weights]);
  if (x == no_value || !editor.constant(weights).present() ||
      editor.example(node.outputs[0]).type != DataType::f32) {
    return;
  }
  // Its float kernel is faster than a product with a column per group.
  const auto* convolution = node.op.as<Convolution>();
  if (convolution != nullptr && convolution->groups > 1 && editor.example(weights).shape[1] == 1) {
    return;
  }
  std::vector<int> inputs = node.inputs;
  inputs[input::x] = x;
  inputs[input::weights] = weights;
  // Otherwise later passes would fold multipliers into it.
  if (inputs.size() > input::scale && inputs.back() == no_value) inputs.pop_back();
  WeightCache unused;
  Request request{Quantized{node.op, {}, DataType::f32},
                  {},
                  {editor.example(node.outputs[0])},
                  backend,
                  unused};
  for (const int value : inputs) request.inputs.push_back(ir.argument(value));
  if (backend.choose(request) == nullptr) return;
  node.op = request.op;
  node.inputs = inputs;
}

// What quantizes x as `wanted` does x × factors. None unless those are positive, one per channel.
std::optional<Quantization> before_factors(const Quantization& wanted, const Sizes& x,
                                           const Tensor& factors) {
  if (factors.type() != DataType::f32 || factors.elements() < 2 || factors.rank() > x.rank()) {
    return {};
  }
  const Shape& shape = factors.shape();
  const auto from_end = shape.end() - std::find(shape.begin(), shape.end(), factors.elements());
  const int axis = x.rank() - static_cast<int>(from_end);
  if (from_end == 0 || !x[axis].is(factors.elements())) return {};
  std::vector<float> scales = factors.to_vector<float>();
  for (float& scale : scales) {
    scale = wanted.scale() / scale;
    if (scale <= 0 || !std::isnormal(scale)) return {};
  }
  return Quantization::per_channel(axis, scales, std::vector(scales.size(), wanted.zero_point()));
}

// The multiplication becomes the cast, and the cast a view.
void quantize_by_channel(Ir& ir, const Editor& editor, Node& cast) {
  const TensorInfo& result = editor.example(cast.outputs[0]);
  const Node* found = editor.sole_producer<Binary>(cast.inputs[0]);
  if (!ops::is_q8(result) || found == nullptr || !is_binary(*found, BinaryKind::multiply)) return;
  for (const int side : {0, 1}) {
    const int x = found->inputs[side];
    const std::optional<Quantization> own = before_factors(
        result.quantization, editor.sizes(x), editor.constant(found->inputs[1 - side]));
    if (!own) continue;
    ir.nodes[found - ir.nodes.data()] = {
        Cast{result.type, *own}, {x}, found->outputs, cast.name, "multiply+quantize"};
    ValueData& steps = ir.values[cast.inputs[0]];
    steps.example = {result.type, result.shape, *own};
    steps.name += " (quantized)";
    cast.op = Reinterpret{result.quantization};
    cast.label = "reinterpret";
    return;
  }
}

}  // namespace

void fuse_quantized_ends(Ir& ir, Backend& backend) {
  const Editor editor(ir);
  for (Node& node : ir.nodes) {
    if (ops::is_product(node.op)) multiply_bytes(ir, editor, node, backend);
    if (node.op.as<Cast>() != nullptr) quantize_by_channel(ir, editor, node);
  }
}

}  // namespace foveal::graph
