// The element-wise steps of a transformer's layer that no product can take in.

#include "foveal/ops/matmul.hpp"
#include "foveal/ops/movement.hpp"
#include "graph/passes/passes.hpp"
#include "graph/passes/pattern.hpp"
#include "ops/checks.hpp"
#include "ops/fusions.hpp"
#include "ops/wrappers.hpp"

namespace foveal::graph {

namespace {

// The first or the second half of x's last axis.
Pattern half_of(const Pattern& x, int which) {
  return Pattern([=](const Editor& editor, int value, Pattern::Bindings& bindings) {
    const Node* node = editor.producer<Slice>(value);
    if (node == nullptr || !x.extend(editor, node->inputs[0], bindings)) return false;
    const Slice& op = *node->op.as<Slice>();
    const Sizes& whole = editor.sizes(node->inputs[0]);
    const std::optional<int64_t> size = whole.back().known();
    if (!size || op.axes.size() != 1 ||
        resolve_axis(op.axes[0], whole.rank()) != whole.rank() - 1 ||
        (!op.steps.empty() && op.steps[0] != 1) ||
        !(node->size_options.empty() || node->size_options[0].known())) {
      return false;
    }
    const int64_t start = op.starts[0] < 0 ? op.starts[0] + *size : op.starts[0];
    return start == which * (*size / 2) && (editor.sizes(value).back() * 2).is(*size);
  });
}

Pattern side_by_side(const Pattern& a, const Pattern& b) {
  return Pattern([=](const Editor& editor, int value, Pattern::Bindings& bindings) {
    const Node* node = editor.producer<Concat>(value);
    const int rank = editor.example(value).rank();
    return node != nullptr && node->inputs.size() == 2 &&
           resolve_axis(node->op.as<Concat>()->axis, rank) == rank - 1 &&
           a.extend(editor, node->inputs[0], bindings) &&
           b.extend(editor, node->inputs[1], bindings);
  });
}

bool is_float_value(const Editor& editor, int value) {
  return ops::is_compute_float(editor.example(value).type);
}

}  // namespace

void fuse_rotary(Ir& ir) {
  const Pattern x = Pattern::variable(0);
  const Pattern turned = side_by_side(apply({UnaryKind::negate}, half_of(x, 1)), half_of(x, 0));
  // The turned term goes first, since it alone tells x from a table.
  const Pattern spelled_out = turned * Pattern::variable(2) + x * Pattern::variable(1);
  const Editor editor(ir);
  for (Node& node : ir.nodes) {
    const std::optional<Pattern::Bindings> found = spelled_out.match(editor, node.outputs[0]);
    if (!found) continue;
    const auto [heads, cosines, sines, unused] = *found;
    if (is_float_value(editor, heads) && editor.are_alike(heads, node.outputs[0]) &&
        editor.are_alike(cosines, sines) && !editor.sizes(sines).empty() &&
        editor.sizes(sines).back().is(editor.sizes(heads).back())) {
      node = {ops::Rotary{}, {heads, cosines, sines}, node.outputs, node.name, "rotary"};
    }
  }
}

void fuse_gates(Ir& ir) {
  const Editor editor(ir);
  for (Node& node : ir.nodes) {
    for (size_t side = 0; side < 2 && is_binary(node, BinaryKind::multiply); ++side) {
      const Node* gate = editor.sole_producer<Unary>(node.inputs[side]);
      const int x = node.inputs[1 - side];
      if (gate == nullptr || !is_float_value(editor, x) || !editor.are_alike(gate->inputs[0], x)) {
        continue;
      }
      // A convolution applies it in its registers, and is never joined with another.
      const Node* product = editor.sole_product(gate->inputs[0]);
      if (product != nullptr && ops::wrapped(product->op).as<MatMul>() == nullptr) continue;
      Editor::absorb(node, *gate, ops::Gated{*gate->op.as<Unary>()}, {gate->inputs[0], x});
    }
  }
}

void fuse_add_norms(Ir& ir) {
  const Editor editor(ir);
  std::vector<bool> is_moved(ir.nodes.size());
  for (size_t i = 0; i < ir.nodes.size(); ++i) {
    const Node& norm = ir.nodes[i];
    const auto* op = norm.op.as<LayerNorm>();
    const Node* sum = op != nullptr ? editor.producer<Binary>(norm.inputs[0]) : nullptr;
    if (sum == nullptr || !is_binary(*sum, BinaryKind::add) ||
        !editor.are_alike(sum->inputs[0], sum->inputs[1])) {
      continue;
    }
    const int rank = editor.example(norm.inputs[0]).rank();
    // It takes the sum's place, since others may read that before the norm.
    const bool can_go_first = std::all_of(
        norm.inputs.begin() + 1, norm.inputs.end(),
        [&](int input) { return input == no_value || editor.constant(input).present(); });
    if (!can_go_first || resolve_axis(op->axis, rank) != rank - 1) continue;
    ir.nodes[sum - ir.nodes.data()] = {
        ops::AddNorm{*op},
        {sum->inputs[0], sum->inputs[1], norm.inputs[1], norm.inputs[2]},
        {norm.outputs[0], sum->outputs[0]},
        sum->name,
        sum->label + "+" + norm.label};
    is_moved[i] = true;
  }
  size_t index = 0;
  for (Node& node : std::exchange(ir.nodes, {})) {
    if (!is_moved[index++]) ir.nodes.push_back(std::move(node));
  }
}

}  // namespace foveal::graph
