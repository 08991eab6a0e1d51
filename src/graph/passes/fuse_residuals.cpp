#include "foveal/ops/matmul.hpp"
#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/checks.hpp"
#include "ops/convolution.hpp"
#include "ops/elementwise.hpp"
#include "ops/quantized.hpp"

namespace foveal::graph {

namespace {

// A matmul's inputs have the same places.
namespace in = ops::convolution_input;

bool fuse_floats(const Editor& editor, Node& sum, int side) {
  const Node* earlier = editor.sole_product(sum.inputs[side]);
  if (earlier == nullptr || earlier->inputs.size() <= in::residual ||
      earlier->inputs[in::residual] != no_value ||
      !ops::is_identity(ops::activation_of(ops::wrapped(earlier->op)))) {
    return false;
  }
  std::vector<int> inputs = earlier->inputs;
  inputs[in::residual] = sum.inputs[1 - side];
  Editor::absorb(sum, *earlier, earlier->op, inputs);
  return true;
}

bool is_byte_sum(const Editor& editor, const Node& node) {
  const auto* op =
      node.op.as<Quantized>() != nullptr ? ops::wrapped(node.op).as<Binary>() : nullptr;
  return op != nullptr && op->kind == BinaryKind::add &&
         ops::is_q8(editor.example(node.outputs[0]));
}

bool fuse_bytes(const Editor& editor, Node& sum, int side) {
  const Node* earlier = editor.sole_producer<Quantized>(sum.inputs[side]);
  if (earlier == nullptr) return false;
  const Op& op = ops::wrapped(earlier->op);
  // A depthwise convolution has a kernel of its own.
  const bool is_dense =
      op.as<Convolution>() != nullptr
          ? editor.example(earlier->inputs[in::weights]).shape[1] > 1
          : op.as<MatMul>() != nullptr && editor.example(earlier->inputs[in::weights]).rank() > 1;
  if (!is_dense) return false;
  std::vector<int> inputs = earlier->inputs;
  inputs.resize(in::residual, no_value);
  inputs.push_back(sum.inputs[1 - side]);
  Editor::absorb(sum, *earlier,
                 ops::QuantizedResidual{op, editor.example(sum.inputs[side]).quantization,
                                        *ops::wrapped(sum.op).as<Binary>(),
                                        editor.example(sum.outputs[0]).quantization},
                 inputs);
  return true;
}

}  // namespace

void fuse_residuals(Ir& ir, const Backend& backend) {
  const Editor editor(ir);
  const bool fuses_bytes = backend.implements(ops::QuantizedResidual::name);
  for (Node& node : ir.nodes) {
    const auto fuse = is_binary(node, BinaryKind::add)           ? fuse_floats
                      : fuses_bytes && is_byte_sum(editor, node) ? fuse_bytes
                                                                 : nullptr;
    if (fuse == nullptr || !editor.sizes(node.inputs[0]).is(editor.sizes(node.inputs[1]))) continue;
    // The later operand is tried first, since its inputs are the more likely to be in the cache.
    const int later = node.inputs[0] < node.inputs[1] ? 1 : 0;
    if (!fuse(editor, node, later)) fuse(editor, node, 1 - later);
  }
}

}  // namespace foveal::graph
