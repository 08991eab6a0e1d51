#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/dynamic_quantization.hpp"
#include "ops/wrappers.hpp"

namespace foveal::graph {

namespace {

using ops::ConvolutionChain;

// The least bytes of one image's map for which a chain measures faster.
constexpr int64_t min_map_bytes = 1 << 20;

Layout layout_of(const Op& link) { return ops::wrapped(link).as<Convolution>()->layout; }

bool can_link(const Editor& editor, const Node& node) {
  namespace input = ops::convolution_input;
  const auto* op = ops::wrapped(node.op).as<Convolution>();
  // That needs the range of a whole map.
  if (op == nullptr || node.op.as<ops::DynamicProduct>() != nullptr || !node.size_options.empty()) {
    return false;
  }
  for (const size_t parameter : {input::weights, input::bias, input::scale}) {
    if (parameter < node.inputs.size() && node.inputs[parameter] != no_value &&
        !editor.constant(node.inputs[parameter]).present()) {
      return false;
    }
  }
  const TensorInfo& x = editor.example(node.inputs[input::x]);
  const TensorInfo& weights = editor.example(node.inputs[input::weights]);
  const TensorInfo& out = editor.example(node.outputs[0]);
  if (out.type == DataType::f16 || out.type == DataType::i32 || x.rank() != 4 ||
      x.elements() == 0) {
    return false;
  }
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
    const Node* earlier = editor.sole_producer(node.inputs[0]);
    if (earlier == nullptr) continue;
    const auto link_of = [&](const Node& one) {
      return ConvolutionChain::Link{one.op, editor.example(one.outputs[0]).type};
    };
    const auto* longer = earlier->op.as<ConvolutionChain>();
    if (longer == nullptr && !can_link(editor, *earlier)) continue;
    ConvolutionChain chain = longer != nullptr ? *longer : ConvolutionChain{{link_of(*earlier)}};
    std::vector<int> inputs = earlier->inputs;
    inputs.resize(chain.links.size() * ConvolutionChain::inputs_per_link, no_value);
    const Size map_bytes =
        editor.sizes(node.inputs[0]).without(0).product() * size_of(chain.links.back().type);
    if (layout_of(chain.links[0].op) != layout_of(node.op) ||
        inputs[inputs.size() - ConvolutionChain::inputs_per_link +
               ops::convolution_input::residual] != no_value ||
        map_bytes < min_map_bytes) {
      continue;
    }
    chain.links.push_back(link_of(node));
    inputs.push_back(no_value);
    inputs.insert(inputs.end(), node.inputs.begin() + 1, node.inputs.end());
    inputs.resize(chain.links.size() * ConvolutionChain::inputs_per_link, no_value);
    Editor::absorb(node, *earlier, chain, inputs);
  }
}

}  // namespace foveal::graph
