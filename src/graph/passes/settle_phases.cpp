// ONNX has no atan2, so exporters spell a spectrum's phase as atan(imaginary / real), which is NaN
// for a bin of exactly 0. Whether an empty bin is that, or rounding noise, depends on the FFT's
// algorithm. Such a bin gets the phase that atan2 gives it, 0.

#include "foveal/ops/fourier.hpp"
#include "foveal/ops/movement.hpp"
#include "graph/builder.hpp"
#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"

namespace foveal::graph {

namespace {

// The FFT whose results `value` holds, or null.
const Node* spectrum_behind(const Editor& editor, int value) {
  for (const Node* move : {editor.producer<Slice>(value), editor.producer<Gather>(value),
                           editor.producer<Reshape>(value), editor.producer<Transpose>(value)}) {
    if (move != nullptr) return spectrum_behind(editor, move->inputs[0]);
  }
  return editor.producer<Fft>(value);
}

}  // namespace

void settle_phases(Ir& ir) {
  const Editor editor(ir);
  Builder builder(ir);
  for (Node node : std::exchange(ir.nodes, {})) {
    const auto* unary = node.op.as<Unary>();
    const Node* ratio = unary != nullptr && unary->kind == UnaryKind::atan
                            ? editor.producer<Binary>(node.inputs[0])
                            : nullptr;
    const Node* spectrum = ratio != nullptr && is_binary(*ratio, BinaryKind::divide)
                               ? spectrum_behind(editor, ratio->inputs[0])
                               : nullptr;
    if (spectrum != nullptr && spectrum == spectrum_behind(editor, ratio->inputs[1])) {
      const ops::Term imaginary(builder, Value{ratio->inputs[0]});
      const ops::Term real(builder, Value{ratio->inputs[1]});
      const ops::Term is_empty = (imaginary.apply(UnaryKind::abs) + real.apply(UnaryKind::abs))
                                     .apply(BinaryKind::equal, real.like(0));
      is_empty.apply(Select{}, {real.like(0), ops::Term(builder, Value{node.inputs[0]})});
      node.inputs[0] = ir.nodes.back().outputs[0];
    }
    ir.nodes.push_back(node);
  }
}

}  // namespace foveal::graph
