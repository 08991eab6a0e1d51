#include "foveal/ops/convolution.hpp"
#include "foveal/ops/matmul.hpp"
#include "foveal/ops/normalization.hpp"
#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/elementwise.hpp"

namespace foveal::graph {

namespace {

template <OpOptions T>
bool fuse_activation(const Editor& editor, Node& node) {
  const Node* earlier = editor.sole_producer<T>(node.inputs[0]);
  if (earlier == nullptr || !ops::is_identity(earlier->op.as<T>()->activation)) return false;
  T fused = *earlier->op.as<T>();
  fused.activation = *node.op.as<Unary>();
  Editor::absorb(node, *earlier, fused, earlier->inputs);
  return true;
}

template <OpOptions... Hosts>
bool fuse_into_any(const Editor& editor, Node& node) {
  return (fuse_activation<Hosts>(editor, node) || ...);
}

}  // namespace

void fuse_activations(Ir& ir) {
  const Editor editor(ir);
  for (Node& node : ir.nodes) {
    if (node.op.as<Unary>() != nullptr && is_float(editor.example(node.inputs[0]).type)) {
      fuse_into_any<Convolution, Deconvolution, MatMul, Binary, BatchNorm>(editor, node);
    }
  }
}

}  // namespace foveal::graph
