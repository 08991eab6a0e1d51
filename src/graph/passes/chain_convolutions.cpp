#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"

namespace foveal::graph {

namespace {

using ops::ConvolutionChain;

// The least bytes of one image's map for which a chain measures faster.
constexpr int64_t min_map_bytes = 1 << 20;

bool can_link(const Editor& editor, const Node& node) {
  namespace input = ops::convolution_input;
  const auto* op = node.op.as<Convolution>();
  if (op == nullptr || op->layout != Layout::nchw || !node.size_options.empty()) return false;
  for (const size_t parameter : {input::weights, input::bias, input::scale}) {
    if (node.inputs[parameter] != no_value && !editor.constant(node.inputs[parameter]).present()) {
      return false;
    }
  }
  const TensorInfo& x = editor.example(node.inputs[input::x]);
  const TensorInfo& weights = editor.example(node.inputs[input::weights]);
  if (x.type != DataType::f32 || x.rank() != 4 || x.elements() == 0) return false;
  const std::array<Argument, 2> operands = {x, weights};
  const ops::SlidingAxis rows = ops::sliding_window(*op, operands)[1];
  // Only layers that do little work per byte gain, and every band must reach into the image.
  const bool light = weights.elements() / std::max<int64_t>(weights.shape[0], 1) <= 160 ||
                     weights.shape[2] * weights.shape[3] == 1;
  const bool winograd =
      op->groups == 1 && rows.window == 3 && rows.stride == 1 && weights.shape[1] > 4;
  return light && !winograd && weights.elements() <= 32768 &&
         std::max(rows.before, rows.after) < rows.span() && rows.stride <= rows.span() &&
         rows.span() <= 7;
}

}  // namespace

void chain_convolutions(Ir& ir) {
  const Editor editor(ir);
  for (Node& node : ir.nodes) {
    if (!can_link(editor, node)) continue;
    const Node* single = editor.sole_producer<Convolution>(node.inputs[0]);
    const Node* earlier = single != nullptr && can_link(editor, *single)
                              ? single
                              : editor.sole_producer<ConvolutionChain>(node.inputs[0]);
    const Size image_elements = editor.sizes(node.inputs[0]).without(0).product();
    if (earlier == nullptr || image_elements * size_of(DataType::f32) < min_map_bytes) continue;
    if (earlier->inputs[earlier->inputs.size() - ConvolutionChain::inputs_per_link +
                        ops::convolution_input::residual] != no_value) {
      continue;
    }

    ConvolutionChain chain = earlier == single ? ConvolutionChain{{*single->op.as<Convolution>()}}
                                               : *earlier->op.as<ConvolutionChain>();
    chain.links.push_back(*node.op.as<Convolution>());
    std::vector<int> inputs = earlier->inputs;
    inputs.push_back(no_value);
    inputs.insert(inputs.end(), node.inputs.begin() + 1, node.inputs.end());
    Editor::absorb(node, *earlier, chain, inputs);
  }
}

}  // namespace foveal::graph
