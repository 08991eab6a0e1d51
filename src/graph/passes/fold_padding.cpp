#include "foveal/ops/convolution.hpp"
#include "foveal/ops/pad.hpp"
#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/sliding_window.hpp"

namespace foveal::graph {

void fold_padding(Ir& ir) {
  const Editor editor(ir);
  for (Node& node : ir.nodes) {
    const auto* convolution = node.op.as<Convolution>();
    const Node* earlier = convolution != nullptr ? editor.producer<Pad>(node.inputs[0]) : nullptr;
    if (earlier == nullptr || !earlier->size_options.empty() || !node.size_options.empty()) {
      continue;
    }
    const Pad& pad = *earlier->op.as<Pad>();
    const auto channel_axis =
        static_cast<int>(convolution->layout == Layout::nchw ? 1 : pad.padding.size() - 1);
    const std::pair<int64_t, int64_t> none{};
    const bool crops = std::any_of(pad.padding.begin(), pad.padding.end(), [](auto amounts) {
      return amounts.first < 0 || amounts.second < 0;
    });
    if (pad.mode != PadMode::constant || pad.value != 0 || crops || pad.padding[0] != none ||
        pad.padding[channel_axis] != none) {
      continue;
    }

    Convolution padded = *convolution;
    padded.padding = ops::padding_per_axis(padded.padding, editor.example(node.inputs[0]));
    for (size_t axis = 0; axis < padded.padding.size(); ++axis) {
      const auto [before, after] = pad.padding[axis + (channel_axis == 1 ? 2 : 1)];
      padded.padding[axis].first += before;
      padded.padding[axis].second += after;
    }
    node.op = padded;
    node.inputs[0] = earlier->inputs[0];
    node.label = "pad+" + node.label;
  }
}

}  // namespace foveal::graph
