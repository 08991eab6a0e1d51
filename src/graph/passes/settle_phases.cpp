// ONNX has no atan2, so exporters spell a spectrum's phase as atan(imaginary / real), with ±π where
// the real part is negative. That goes wrong where a part is exactly 0: an empty bin is NaN, and a
// negative mean is −π. Whether a part is 0 or rounding noise depends on the FFT's algorithm, so
// such bins get the phases that atan2 gives them, 0 and π.

#include <set>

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

// The division of two parts of one spectrum, if `node` is its arctangent.
const Node* slope_of_phase(const Editor& editor, const Node& node) {
  const auto* unary = node.op.as<Unary>();
  if (unary == nullptr || unary->kind != UnaryKind::atan) return nullptr;
  const Node* ratio = editor.producer<Binary>(node.inputs[0]);
  if (ratio == nullptr || !is_binary(*ratio, BinaryKind::divide)) return nullptr;
  const Node* spectrum = spectrum_behind(editor, ratio->inputs[0]);
  return spectrum != nullptr && spectrum == spectrum_behind(editor, ratio->inputs[1]) ? ratio
                                                                                      : nullptr;
}

}  // namespace

void settle_phases(Ir& ir) {
  const Editor editor(ir);
  std::set<int> imaginary_parts;
  for (const Node& node : ir.nodes) {
    if (const Node* slope = slope_of_phase(editor, node)) imaginary_parts.insert(slope->inputs[0]);
  }
  if (imaginary_parts.empty()) return;
  Builder builder(ir);
  const auto term = [&](int value) { return ops::Term(builder, Value{value}); };
  for (Node node : std::exchange(ir.nodes, {})) {
    if (const Node* slope = slope_of_phase(editor, node)) {
      const ops::Term size = term(slope->inputs[0]).apply(UnaryKind::abs) +
                             term(slope->inputs[1]).apply(UnaryKind::abs);
      const ops::Term zero = size.like(0);
      node.inputs[0] = size.apply(BinaryKind::equal, zero)
                           .apply(Select{}, {zero, term(node.inputs[0])})
                           .value()
                           .id;
    } else if (is_binary(node, BinaryKind::greater) && imaginary_parts.contains(node.inputs[0]) &&
               editor.scalar(node.inputs[1]) == 0) {
      node.op = Binary{BinaryKind::greater_equal};
    }
    ir.nodes.push_back(node);
  }
}

}  // namespace foveal::graph
