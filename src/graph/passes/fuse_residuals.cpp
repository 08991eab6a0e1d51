#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/convolution.hpp"
#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"

namespace foveal::graph {

namespace {

template <OpOptions T>
bool fuse_residual(const Editor& editor, Node& sum, int side, size_t residual) {
  const Node* earlier = editor.sole_producer<T>(sum.inputs[side]);
  if (earlier == nullptr || earlier->inputs[residual] != no_value ||
      !ops::is_identity(earlier->op.as<T>()->activation)) {
    return false;
  }
  std::vector<int> inputs = earlier->inputs;
  inputs[residual] = sum.inputs[1 - side];
  Editor::absorb(sum, *earlier, earlier->op, inputs);
  return true;
}

}  // namespace

void fuse_residuals(Ir& ir) {
  const Editor editor(ir);
  for (Node& node : ir.nodes) {
    if (!is_binary(node, BinaryKind::add) || !editor.are_alike(node.inputs[0], node.inputs[1])) {
      continue;
    }
    // The later operand is tried first, since its inputs are the more likely to be in the cache.
    const int later = node.inputs[0] < node.inputs[1] ? 1 : 0;
    for (const int side : {later, 1 - later}) {
      if (fuse_residual<Convolution>(editor, node, side, ops::convolution_input::residual) ||
          fuse_residual<MatMul>(editor, node, side, ops::matmul_input::residual)) {
        break;
      }
    }
  }
}

}  // namespace foveal::graph
