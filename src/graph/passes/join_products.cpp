// Matmuls that multiply one value by constant weights, as the projections of queries, keys and
// values do, become one whose result is sliced. The value is then read, converted or quantized
// once, and the threads meet once.

#include <map>

#include "foveal/ops/matmul.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/quantized.hpp"
#include "graph/builder.hpp"
#include "graph/folding.hpp"
#include "graph/passes/passes.hpp"
#include "ops/block_weights.hpp"
#include "ops/dynamic_quantization.hpp"
#include "ops/key.hpp"
#include "ops/matmul.hpp"
#include "ops/wrappers.hpp"

namespace foveal::graph {

namespace {

class Joiner {
 public:
  Joiner(Ir& ir, WeightCache& weights) : ir_(ir), weights_(weights), builder_(ir) {}

  void run() {
    const std::vector<Node> nodes = std::exchange(ir_.nodes, {});
    std::map<std::string, Siblings> families;
    std::vector<const Siblings*> family_of;
    for (const Node& node : nodes) {
      Siblings* family = can_join(node) ? &families[kinship(node)] : nullptr;
      if (family != nullptr) family->push_back(&node);
      family_of.push_back(family);
    }
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (family_of[i] == nullptr || family_of[i]->size() == 1) {
        ir_.nodes.push_back(nodes[i]);
      } else if (family_of[i]->front() == &nodes[i]) {
        join(*family_of[i]);
      }
    }
  }

 private:
  using Siblings = std::vector<const Node*>;
  static constexpr size_t b = ops::matmul_input::b;
  static constexpr size_t bias = ops::matmul_input::bias;

  Tensor constant(const Node& node, size_t input) const {
    return ir_.argument(node.inputs[input]).constant;
  }
  int64_t columns(const Node& node) const {
    return ir_.values[node.outputs[0]].example.shape.back();
  }
  static int column_axis(const Node& node) {
    return ops::wrapped(node.op).as<MatMul>()->transpose_b ? 0 : 1;
  }

  bool can_join(const Node& node) const {
    if (ops::wrapped(node.op).as<MatMul>() == nullptr || node.op.as<Quantized>() != nullptr ||
        !is_float(ir_.values[node.outputs[0]].example.type) ||
        node.inputs[ops::matmul_input::residual] != no_value) {
      return false;
    }
    for (size_t i = b; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != no_value && !constant(node, i).present()) return false;
    }
    // A result that leaves the graph would have to be copied out of the joined one.
    const bool is_output =
        std::any_of(ir_.outputs.begin(), ir_.outputs.end(),
                    [&](const Boundary& own) { return own.value == node.outputs[0]; });
    return !is_output && constant(node, b).rank() == 2 && constant(node, b).elements() > 0 &&
           weights_.is_source(constant(node, b)) &&
           (node.inputs[bias] == no_value || constant(node, bias).shape() == Shape{columns(node)});
  }

  std::string kinship(const Node& node) const {
    const Tensor weights = constant(node, b);
    ops::Key key(node.op, node.inputs[ops::matmul_input::a], weights.type(),
                 weights.info().is_quantized());
    for (size_t i = ops::BlockProduct::scales; i < node.inputs.size(); ++i) {
      key.add(node.inputs[i] == no_value);
    }
    return key.bytes();
  }

  Tensor joined_weights(const Siblings& family) {
    std::vector<Tensor> parts;
    std::vector<float> scales;
    std::vector<int32_t> zero_points;
    for (const Node* node : family) {
      const Tensor weights = constant(*node, b);
      const Quantization& own = weights.info().quantization;
      for (int64_t i = 0; weights.info().is_quantized() && i < columns(*node); ++i) {
        scales.push_back(own.scale(own.is_per_channel() ? i : 0));
        zero_points.push_back(own.zero_point(own.is_per_channel() ? i : 0));
      }
      parts.push_back(weights.with_quantization({}));
    }
    const int axis = column_axis(*family[0]);
    const Tensor joined = weights_.join(parts, axis);
    return scales.empty()
               ? joined
               : joined.with_quantization(Quantization::per_channel(axis, scales, zero_points));
  }

  // Of an input that has an entry or a row for each column. Those that lack it give zeros.
  Tensor joined_lists(const Siblings& family, size_t input) const {
    const auto any = std::find_if(family.begin(), family.end(), [&](const Node* node) {
      return node->inputs[input] != no_value;
    });
    if (any == family.end()) return {};
    std::vector<Tensor> parts;
    for (const Node* node : family) {
      parts.push_back(node->inputs[input] != no_value
                          ? constant(*node, input)
                          : Tensor::zeros({constant(**any, input).type(), {columns(*node)}}));
    }
    return evaluate(Concat{}, parts)[0];
  }

  void join(const Siblings& family) {
    const Node& first = *family[0];
    std::vector<Value> inputs = {{first.inputs[ops::matmul_input::a]},
                                 builder_.constant(joined_weights(family))};
    for (size_t i = inputs.size(); i < first.inputs.size(); ++i) {
      inputs.push_back(builder_.constant(joined_lists(family, i)));
    }
    const Value joined = builder_.add({first.op, {}, {}, first.name + " (joined)", {}}, inputs)[0];
    ir_.nodes.back().label = first.label;
    int64_t column = 0;
    for (const Node* node : family) {
      ir_.nodes.push_back({Slice{{column}, {column + columns(*node)}, {-1}},
                           {joined.id},
                           node->outputs,
                           node->name,
                           "slice"});
      column += columns(*node);
    }
  }

  Ir& ir_;
  WeightCache& weights_;
  Builder builder_;
};

}  // namespace

void join_products(Ir& ir, WeightCache& weights) { Joiner(ir, weights).run(); }

}  // namespace foveal::graph
