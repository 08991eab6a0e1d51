#include "foveal/ops/normalization.hpp"
#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/elementwise.hpp"
#include "ops/wrappers.hpp"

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

bool fuse_into_product(const Editor& editor, Node& node) {
  const Node* earlier = editor.sole_product(node.inputs[0]);
  if (earlier == nullptr) return false;
  const Op& product = ops::wrapped(earlier->op);
  if (!ops::is_identity(ops::activation_of(product))) return false;
  Editor::absorb(node, *earlier,
                 ops::rewrapped(earlier->op, ops::with_activation(product, *node.op.as<Unary>())),
                 earlier->inputs);
  return true;
}

}  // namespace

void fuse_activations(Ir& ir) {
  const Editor editor(ir);
  for (Node& node : ir.nodes) {
    if (node.op.as<Unary>() == nullptr || !is_float(editor.example(node.inputs[0]).type)) continue;
    if (!fuse_into_product(editor, node) && !fuse_activation<Binary>(editor, node)) {
      fuse_activation<BatchNorm>(editor, node);
    }
  }
}

}  // namespace foveal::graph
