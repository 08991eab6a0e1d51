// Stores values as bf16 where they end in products that would round them so anyway. Operators that
// move elements or work on each alone pass a type on, so their values form a class that is narrow
// or wide as a whole. Norms and softmaxes read f32, and so a transformer's residual stream and its
// scores stay in that.

#include <numeric>

#include "foveal/ops/pooling.hpp"
#include "foveal/ops/reduction.hpp"
#include "foveal/ops/resize.hpp"
#include "graph/passes/passes.hpp"
#include "ops/attention.hpp"
#include "ops/fusions.hpp"
#include "ops/matmul.hpp"
#include "ops/wrappers.hpp"

namespace foveal::graph {

namespace {

class Classes {
 public:
  explicit Classes(const Ir& ir)
      : ir_(ir), parents_(ir.values.size()), is_wide_(ir.values.size()), gains_(ir.values.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    for (size_t value = 0; value < ir.values.size(); ++value) {
      const ValueData& data = ir.values[value];
      is_wide_[value] =
          data.example.type != DataType::f32 || data.constant.present() || data.is_literal();
    }
    for (const auto* side : {&ir.inputs, &ir.outputs}) {
      for (const Boundary& boundary : *side) keep_wide(boundary.value);
    }
    for (const Node& node : ir.nodes) add(node);
  }

  bool is_narrow(int value) { return gains_[root(value)] && !is_wide_[root(value)]; }

 private:
  int root(int value) {
    while (parents_[value] != value) value = parents_[value] = parents_[parents_[value]];
    return value;
  }
  void keep_wide(int value) {
    if (value != no_value) is_wide_[root(value)] = true;
  }
  void join(int a, int b) {
    const int from = root(a);
    const int to = parents_[from] = root(b);
    is_wide_[to] = is_wide_[to] || is_wide_[from];
    gains_[to] = gains_[to] || gains_[from];
  }

  void add(const Node& node) {
    const Op& op = node.op;
    const ops::Definition& definition = ops::definition_of(op);
    const int output = node.outputs[0];
    const bool is_matmul = op.as<MatMul>() != nullptr;
    const bool attends = op.as<Attention>() != nullptr;
    const bool is_pointwise =
        definition.elements == ops::Elements::pointwise && definition.computes_in_f32;
    const bool is_moved = definition.elements == ops::Elements::moved;
    const bool slides = (ops::is_product(op) && !is_matmul) || op.as<Pooling>() != nullptr;
    const auto* reduce = op.as<Reduce>();
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const int input = node.inputs[i];
      if (input == no_value) continue;
      const ValueData& data = ir_.values[input];
      if ((is_moved && (i == 0 || definition.inputs.back().ends_with('*'))) ||
          (is_pointwise && !data.constant.present() && data.sizes.is(ir_.values[output].sizes))) {
        join(input, output);
      } else if ((slides && i == 0) || (is_matmul && i <= ops::matmul_input::b) ||
                 (attends && i <= ops::attention_input::v)) {
        gains_[root(input)] = gains_[root(input)] || attends || ops::is_product(op);
      } else if (!(slides && i == ops::matmul_input::residual) &&
                 !(reduce != nullptr && reduce->kind == ReduceKind::mean &&
                   data.example.rank() > 3)) {
        keep_wide(input);
      }
    }
    const bool is_norm = op.as<LayerNorm>() != nullptr || op.as<ops::AddNorm>() != nullptr;
    // A resize waits for memory, so it gains whatever reads it.
    const bool resizes = op.as<Resize>() != nullptr;
    gains_[root(output)] = gains_[root(output)] || resizes;
    const bool writes_any = slides || is_norm || resizes || attends || is_pointwise || is_moved ||
                            (is_matmul && node.inputs[ops::matmul_input::residual] == no_value);
    for (size_t i = writes_any ? 1 : 0; i < node.outputs.size(); ++i) keep_wide(node.outputs[i]);
  }

  const Ir& ir_;
  std::vector<int> parents_;
  // These two are for a class's root.
  std::vector<bool> is_wide_;
  std::vector<bool> gains_;
};

}  // namespace

void narrow_maps(Ir& ir) {
  Classes classes(ir);
  for (const Node& node : ir.nodes) {
    if (classes.is_narrow(node.outputs[0])) {
      ir.values[node.outputs[0]].example.type = DataType::bf16;
    }
  }
}

}  // namespace foveal::graph
