#include <cmath>
#include <numbers>

#include "core/fork.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/normalization.hpp"
#include "foveal/ops/softmax.hpp"
#include "graph/passes/passes.hpp"
#include "graph/passes/pattern.hpp"
#include "ops/checks.hpp"

namespace foveal::graph {

namespace {

std::vector<std::pair<UnaryKind, Pattern>> spelled_out_activations() {
  const Pattern x = Pattern::variable(0);
  const Pattern relu6 = apply({UnaryKind::clip, 0, 6}, x + 3);
  const Pattern erf = apply({UnaryKind::erf}, x / std::numbers::sqrt2 | x * std::sqrt(0.5));
  const Pattern cube = apply({UnaryKind::square}, x) * x | product(x, x, x);
  const Pattern tanh =
      apply({UnaryKind::tanh}, (x + cube * 0.044715) * std::sqrt(2 / std::numbers::pi));
  return {
      {UnaryKind::silu, x * apply({UnaryKind::sigmoid}, x)},
      {UnaryKind::hard_swish, x * apply({UnaryKind::hard_sigmoid, 1.0f / 6, 0.5f}, x) |
                                  x * relu6 / 6 | x * (relu6 / 6) | product(x, relu6, 1.0 / 6)},
      {UnaryKind::gelu, product(x, erf + 1, 0.5)},
      {UnaryKind::gelu_tanh, product(x, tanh + 1, 0.5)},
      {UnaryKind::mish, x * apply({UnaryKind::tanh}, apply({UnaryKind::softplus}, x))},
  };
}

// The last node of (x − mean) / √(variance + ε) × scale + bias, over the last axis.
void fuse_layer_norm(const Editor& editor, Node& node) {
  const Pattern& spelled_out = computed_once([] {
    const Pattern x = Pattern::variable(0);
    const Pattern centred = x - mean_of_last_axis(x);
    const Pattern variance =
        mean_of_last_axis(apply({UnaryKind::square}, centred) | centred * centred);
    return centred / apply({UnaryKind::sqrt}, variance + Pattern::variable(1)) *
               Pattern::variable(2) +
           Pattern::variable(3);
  });
  const std::optional<Pattern::Bindings> found = spelled_out.match(editor, node.outputs[0]);
  if (!found) return;
  const auto [x, epsilon, scale, bias] = *found;
  const TensorInfo& info = editor.example(x);
  const Sizes row{editor.sizes(x).back()};
  if (ops::is_compute_float(info.type) && editor.scalar(epsilon) >= 0.0 &&
      editor.sizes(scale).is(row) && editor.sizes(bias).is(row) &&
      editor.are_alike(node.outputs[0], x)) {
    node = {LayerNorm{.epsilon = static_cast<float>(*editor.scalar(epsilon))},
            {x, scale, bias},
            node.outputs,
            node.name,
            "layer_norm"};
  }
}

// The last node of x / √(mean(x²) + ε) × scale, over the last axis.
void fuse_rms_norm(const Editor& editor, Node& node) {
  const Pattern& spelled_out = computed_once([] {
    const Pattern x = Pattern::variable(0);
    const Pattern power =
        mean_of_last_axis(apply({UnaryKind::square}, x) | x * x) + Pattern::variable(1);
    const Pattern root = apply({UnaryKind::sqrt}, power);
    const Pattern inverse =
        Pattern(1) / root | apply({UnaryKind::reciprocal}, root) | apply({UnaryKind::rsqrt}, power);
    return x / root | x * inverse;
  });
  const int result = node.outputs[0];
  if (const std::optional<Pattern::Bindings> found = spelled_out.match(editor, result)) {
    const int x = (*found)[0];
    const std::optional<double> epsilon = editor.scalar((*found)[1]);
    if (ops::is_compute_float(editor.example(x).type) && epsilon >= 0.0 &&
        editor.are_alike(result, x)) {
      node = {LayerNorm{.epsilon = static_cast<float>(*epsilon), .rms = true},
              {x, no_value, no_value},
              {result},
              node.name,
              "rms_norm"};
    }
    return;
  }
  // Models in 16 bits widen x for the norm, as its kernels do anyway, and scale what they round.
  if (const Node* norm =
          node.op.as<Cast>() != nullptr ? editor.sole_producer<LayerNorm>(node.inputs[0]) : nullptr;
      norm != nullptr && norm->inputs[1] == no_value && norm->inputs[2] == no_value) {
    const Node* cast = editor.producer<Cast>(norm->inputs[0]);
    if (cast != nullptr && editor.are_alike(cast->inputs[0], result) &&
        ops::is_compute_float(editor.example(result).type) &&
        editor.example(norm->inputs[0]).type == DataType::f32) {
      node = {norm->op, {cast->inputs[0], no_value, no_value}, {result}, node.name, norm->label};
    }
  }
  for (size_t i = 0; i < 2 && is_binary(node, BinaryKind::multiply); ++i) {
    const Node* norm = editor.sole_producer<LayerNorm>(node.inputs[i]);
    const int scale = node.inputs[1 - i];
    if (norm != nullptr && norm->op.as<LayerNorm>()->rms && norm->op.as<LayerNorm>()->axis == -1 &&
        norm->inputs[1] == no_value &&
        editor.sizes(scale).is({editor.sizes(node.inputs[i]).back()})) {
      node = {norm->op, {norm->inputs[0], scale, no_value}, {result}, node.name, norm->label};
    }
  }
}

// The last node of a softmax or of its logarithm, with the maximum subtracted first.
void fuse_softmax(const Editor& editor, Node& node) {
  const auto& forms = computed_once([] {
    const Pattern x = Pattern::variable(0);
    const Pattern shifted = x - reduce(ReduceKind::max, x).as_variable(1);
    const Pattern terms = apply({UnaryKind::exp}, shifted);
    const Pattern sum = reduce(ReduceKind::sum, terms).as_variable(2);
    return std::array{terms / sum, shifted - apply({UnaryKind::log}, sum)};
  });
  for (const bool log : {false, true}) {
    const std::optional<Pattern::Bindings> found =
        forms[log ? 1 : 0].match(editor, node.outputs[0]);
    if (!found) continue;
    const auto [x, largest, sum, unused] = *found;
    const std::optional<int> axis = only_reduced_axis(editor, sum);
    if (axis && axis == only_reduced_axis(editor, largest) &&
        ops::is_compute_float(editor.example(x).type)) {
      node = {Softmax{.axis = *axis, .log = log}, {x}, node.outputs, node.name, "softmax"};
    }
  }
}

// Converters restate the softmax of an old opset as one of flattened rows, even over the last axis.
void unflatten_softmax(const Editor& editor, Node& node) {
  const Node* softmax =
      node.op.as<Reshape>() != nullptr ? editor.sole_producer<Softmax>(node.inputs[0]) : nullptr;
  const Node* flatten = softmax != nullptr ? editor.producer<Reshape>(softmax->inputs[0]) : nullptr;
  if (flatten == nullptr) return;
  const int x = flatten->inputs[0];
  const Sizes& rows = editor.sizes(flatten->outputs[0]);
  Softmax op = *softmax->op.as<Softmax>();
  if (editor.are_alike(x, node.outputs[0]) && !editor.sizes(x).empty() && !rows.empty() &&
      resolve_axis(op.axis, rows.rank()) == rows.rank() - 1 &&
      rows.back().is(editor.sizes(x).back())) {
    op.axis = -1;
    node = {op, {x}, node.outputs, softmax->name, softmax->label};
  }
}

}  // namespace

void fuse_patterns(Ir& ir) {
  const auto& activations = computed_once([] { return spelled_out_activations(); });
  const Editor editor(ir);
  for (Node& node : ir.nodes) {
    fuse_layer_norm(editor, node);
    fuse_softmax(editor, node);
    unflatten_softmax(editor, node);
    const int result = node.outputs[0];
    for (const auto& [kind, pattern] : activations) {
      const std::optional<Pattern::Bindings> found = pattern.match(editor, result);
      if (found && is_float(editor.example(result).type) && editor.are_alike((*found)[0], result)) {
        node = {Unary{kind}, {(*found)[0]}, {result}, node.name, std::string(to_string(kind))};
        break;
      }
    }
  }
  // Last, since every layer norm has one within it.
  for (Node& node : ir.nodes) fuse_rms_norm(editor, node);
}

}  // namespace foveal::graph
