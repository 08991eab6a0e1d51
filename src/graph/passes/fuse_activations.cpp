#include "foveal/ops/movement.hpp"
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

// The product whose result reaches `value` through reshapes and transposes alone, or null.
const Node* product_behind(const Editor& editor, int value) {
  const Node* node = editor.sole_producer(value);
  const bool moves =
      node != nullptr && (node->op.as<Reshape>() != nullptr || node->op.as<Transpose>() != nullptr);
  return moves ? product_behind(editor, node->inputs[0]) : editor.sole_product(value);
}

// The product takes the activation, and the node becomes the last move.
bool fuse_through_moves(Ir& ir, const Editor& editor, Node& node) {
  const Node* found = product_behind(editor, node.inputs[0]);
  if (found == nullptr || !ops::is_identity(ops::activation_of(ops::wrapped(found->op)))) {
    return false;
  }
  Node& product = ir.nodes[found - ir.nodes.data()];
  product.op = ops::rewrapped(product.op,
                              ops::with_activation(ops::wrapped(product.op), *node.op.as<Unary>()));
  product.label += "+" + node.label;
  // These no longer hold what the model means by their names.
  const Node* move = editor.sole_producer(node.inputs[0]);
  for (const Node* own = move; own != found; own = editor.sole_producer(own->inputs[0])) {
    ir.values[own->inputs[0]].name += " (activated)";
  }
  const std::vector<int> outputs = node.outputs;
  node = *move;
  node.outputs = outputs;
  return true;
}

}  // namespace

void fuse_activations(Ir& ir) {
  const Editor editor(ir);
  for (Node& node : ir.nodes) {
    if (node.op.as<Unary>() == nullptr || !is_float(editor.example(node.inputs[0]).type)) continue;
    if (!fuse_into_product(editor, node) && !fuse_through_moves(ir, editor, node) &&
        !fuse_activation<Binary>(editor, node)) {
      fuse_activation<BatchNorm>(editor, node);
    }
  }
}

}  // namespace foveal::graph
