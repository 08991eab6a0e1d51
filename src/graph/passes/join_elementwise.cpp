// On a GPU each element-wise node costs a launch and a pass over memory, whatever it computes.

#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/checks.hpp"
#include "ops/elementwise_run.hpp"

namespace foveal::graph {

namespace {

using ops::ElementwiseRun;

// Each link of a long chain would otherwise copy all the steps before it.
constexpr size_t max_run_steps = 16;

struct GrowingRun {
  ElementwiseRun op;
  std::vector<int> inputs;

  // Appends a node whose input `side` is the result so far.
  void add(const Editor& editor, const Node& node, size_t side) {
    ElementwiseRun::Step& step = op.steps.emplace_back(ElementwiseRun::Step{node.op});
    if (node.inputs.size() == 1) return;
    const int other = node.inputs[1 - side];
    step.is_other_first = side == 1;
    if (const std::optional<double> number = number_beside(editor, node, side)) {
      step.number = static_cast<float>(*number);
      return;
    }
    step.input = static_cast<int>(std::find(inputs.begin(), inputs.end(), other) - inputs.begin());
    if (step.input == std::ssize(inputs)) inputs.push_back(other);
  }

  // The other operand, if it is one number that adds no axes.
  static std::optional<double> number_beside(const Editor& editor, const Node& node, size_t side) {
    const int other = node.inputs[1 - side];
    return editor.example(other).rank() <= editor.example(node.inputs[side]).rank()
               ? editor.scalar(other)
               : std::nullopt;
  }
};

bool is_float_step(const Editor& editor, const Node& node) {
  return (node.op.as<Unary>() != nullptr || node.op.as<Binary>() != nullptr) &&
         ops::is_compute_float(editor.example(node.outputs[0]).type);
}

// The run that makes a value, if nothing else reads that.
std::optional<GrowingRun> run_behind(const Editor& editor, int value) {
  const Node* node = editor.sole_producer(value);
  if (node == nullptr) return std::nullopt;
  if (const auto* run = node->op.as<ElementwiseRun>()) return GrowingRun{*run, node->inputs};
  if (!is_float_step(editor, *node)) return std::nullopt;
  const size_t side =
      node->inputs.size() > 1 && GrowingRun::number_beside(editor, *node, 1) ? 1 : 0;
  GrowingRun run{{}, {node->inputs[side]}};
  run.add(editor, *node, side);
  return run;
}

}  // namespace

void join_elementwise(Ir& ir) {
  const Editor editor(ir);
  for (Node& node : ir.nodes) {
    for (size_t side = 0; side < node.inputs.size() && is_float_step(editor, node); ++side) {
      const int value = node.inputs[side];
      // What broadcasts would be computed many times.
      if (!editor.are_alike(value, node.outputs[0])) continue;
      std::optional<GrowingRun> run = run_behind(editor, value);
      if (!run || run->op.steps.size() == max_run_steps) continue;
      run->add(editor, node, side);
      if (run->inputs.size() > ElementwiseRun::max_inputs) continue;
      Editor::absorb(node, *editor.sole_producer(value), run->op, run->inputs);
    }
  }
}

}  // namespace foveal::graph
