// Finds MatMul → Softmax → MatMul, and takes in what exporters put around and between those:
// scales, masks, casts, reshapes, repeated heads, and zeros in place of NaN.

#include <cmath>

#include "foveal/ops/matmul.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/softmax.hpp"
#include "graph/builder.hpp"
#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/attention.hpp"
#include "ops/checks.hpp"
#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"

namespace foveal::graph {

namespace {

using ops::Term;

// Adding a score to such a number leaves it as it is, so choosing it is the same as adding it.
constexpr double absorbing_bias = -1e30;

// A node between the first product and the softmax, and which of its inputs has the scores.
struct ScoreStep {
  const Node* node;
  size_t scores;
};

Sizes swapped(Sizes sizes) {
  std::swap(sizes.end()[-1], sizes.end()[-2]);
  return sizes;
}

Dims swapping_order(int rank) {
  Dims order = identity_order(rank);
  std::swap(order.end()[-1], order.end()[-2]);
  return order;
}

class Fuser {
 public:
  explicit Fuser(Ir& ir) : ir_(ir), editor_(ir), builder_(ir) {}

  void run() {
    for (const Node& node : std::exchange(ir_.nodes, {})) {
      if (!is_plain_product(&node) || !fuse(node)) ir_.nodes.push_back(node);
    }
  }

 private:
  Term term(int value) { return {builder_, Value{value}}; }
  int rank(int value) const { return editor_.sizes(value).rank(); }

  // Of two matrices, the second of which is no weight.
  bool is_plain_product(const Node* node) const {
    const auto* op = node != nullptr ? node->op.as<MatMul>() : nullptr;
    if (op == nullptr) return false;
    const std::vector<int>& inputs = node->inputs;
    return !op->transpose_a && ops::is_identity(op->activation) && rank(inputs[0]) >= 2 &&
           rank(inputs[1]) >= 2 && !editor_.constant(inputs[1]).present() &&
           inputs[ops::matmul_input::bias] == no_value &&
           inputs[ops::matmul_input::residual] == no_value;
  }

  bool is_float_cast(const Node* node) const {
    return node != nullptr && node->op.as<Cast>() != nullptr &&
           ops::is_compute_float(editor_.example(node->inputs[0]).type) &&
           ops::is_compute_float(editor_.example(node->outputs[0]).type);
  }

  // If the node multiplies that input by a number.
  std::optional<double> factor_of(const Node& node, size_t input) const {
    const bool divides = is_binary(node, BinaryKind::divide) && input == 0;
    if (!divides && !is_binary(node, BinaryKind::multiply)) return std::nullopt;
    const std::optional<double> number = editor_.scalar(node.inputs[1 - input]);
    if (!number || !editor_.are_alike(node.inputs[input], node.outputs[0])) return std::nullopt;
    return divides ? 1 / *number : *number;
  }

  int unscaled(int value, double& scale) const {
    const Node* node = editor_.producer<Binary>(value);
    for (size_t input = 0; node != nullptr && input < 2; ++input) {
      if (const std::optional<double> factor = factor_of(*node, input)) {
        scale *= *factor;
        return unscaled(node->inputs[input], scale);
      }
    }
    return value;
  }

  bool passes_scores(const Node& node, size_t input) const {
    const Sizes& from = editor_.sizes(node.inputs[input]);
    const Sizes& to = editor_.sizes(node.outputs[0]);
    if (node.op.as<Reshape>() != nullptr) {
      return from.rank() >= 2 && to.rank() >= 2 &&
             from.slice(from.rank() - 2, from.rank()).is(to.slice(to.rank() - 2, to.rank()));
    }
    if (!from.is(to)) return false;
    if (node.op.as<Select>() != nullptr) {
      return input > 0 && editor_.scalar(node.inputs[3 - input]).value_or(0) < absorbing_bias;
    }
    return is_float_cast(&node) || is_binary(node, BinaryKind::add) || factor_of(node, input) > 0.0;
  }

  // The product that the scores come from, or null. `steps` gets the nodes after it, in order.
  const Node* trace(int value, std::vector<ScoreStep>& steps, int room = 8) const {
    const Node* node = editor_.sole_producer(value);
    if (node == nullptr || room == 0) return nullptr;
    if (is_plain_product(node)) return node;
    for (size_t input = 0; input < node->inputs.size(); ++input) {
      if (node->inputs[input] == no_value || !passes_scores(*node, input)) continue;
      if (const Node* product = trace(node->inputs[input], steps, room - 1)) {
        steps.push_back({node, input});
        return product;
      }
    }
    return nullptr;
  }

  // The softmax whose result these weights are, or null.
  const Node* softmax_of(int weights, EmptyRows& empty_rows) const {
    const Node* node = editor_.sole_producer(weights);
    if (is_float_cast(node)) return softmax_of(node->inputs[0], empty_rows);
    if (node != nullptr && node->op.as<Select>() != nullptr) {
      const Node* test = editor_.sole_producer(node->inputs[0]);
      const int kept = node->inputs[2];
      if (test == nullptr || !is_binary(*test, BinaryKind::not_equal) ||
          test->inputs != std::vector{kept, kept} || editor_.scalar(node->inputs[1]) != 0.0 ||
          editor_.readers(kept) != 3 || !editor_.are_alike(kept, weights)) {
        return nullptr;
      }
      empty_rows = EmptyRows::zeros_for_nan;
      node = editor_.producer<Softmax>(kept);
    }
    const auto* op = node != nullptr ? node->op.as<Softmax>() : nullptr;
    return op != nullptr && !op->log && op->beta == 1 &&
                   resolve_axis(op->axis, rank(weights)) == rank(weights) - 1
               ? node
               : nullptr;
  }

  // What `value` is the transpose of, or no_value. One exporter joins the leading axes for that.
  int untransposed(int value) const {
    const Node* outer = editor_.producer<Reshape>(value);
    const Node* node = editor_.producer<Transpose>(outer != nullptr ? outer->inputs[0] : value);
    if (node == nullptr || rank(node->inputs[0]) < 2 ||
        node->op.as<Transpose>()->order != swapping_order(rank(node->inputs[0]))) {
      return no_value;
    }
    if (outer == nullptr) return node->inputs[0];
    const Node* inner = editor_.producer<Reshape>(node->inputs[0]);
    return inner != nullptr && passes_scores(*inner, 0) &&
                   editor_.sizes(inner->inputs[0]).is(swapped(editor_.sizes(value)))
               ? inner->inputs[0]
               : no_value;
  }

  // The [batch, heads, 1, keys, depth] whose heads `value` repeats, or no_value.
  int unrepeated(int value) const {
    const Node* joined = editor_.producer<Reshape>(value);
    const Node* node = joined != nullptr ? editor_.producer<Broadcast>(joined->inputs[0]) : nullptr;
    if (node == nullptr || rank(value) != 4 || rank(node->inputs[0]) != 5 ||
        rank(node->outputs[0]) != 5) {
      return no_value;
    }
    const Sizes& few = editor_.sizes(node->inputs[0]);
    return few[2].is(1) && few.without(2).is(editor_.sizes(node->outputs[0]).without(2)) &&
                   few.without(2).without(1).is(editor_.sizes(value).without(1))
               ? node->inputs[0]
               : no_value;
  }

  // A mask for scores of the sizes `from`, after those are reshaped.
  static Term reshaped(const Term& mask, const Sizes& from, const Sizes& to) {
    int common = 0;
    while (common < std::min(from.rank(), to.rank()) &&
           from.end()[-1 - common].is(to.end()[-1 - common])) {
      ++common;
    }
    const Sizes own = mask.sizes();
    const int outer = std::max(own.rank() - common, 0);
    Sizes inner = own.slice(outer, own.rank());
    if (own.slice(0, outer).product().is(1)) return mask.reshape(inner);
    const auto within = [&](Sizes sizes) {
      std::copy(inner.begin(), inner.end(), sizes.end() - common);
      return sizes;
    };
    return mask.broadcast(within(from)).reshape(within(to));
  }

  // The sum of what the steps add to the scores. Their factors go into `scale`.
  Term mask_of(const std::vector<ScoreStep>& steps, double& scale) {
    Term mask;
    const auto add = [&](const Term& bias) { mask = mask.present() ? mask + bias : bias; };
    for (const auto& [node, scores] : steps) {
      if (const std::optional<double> factor = factor_of(*node, scores)) {
        scale *= *factor;
        if (mask.present()) mask = mask * *factor;
      } else if (is_binary(*node, BinaryKind::add)) {
        add(term(node->inputs[1 - scores]).widened());
      } else if (node->op.as<Select>() != nullptr) {
        const Term fill = term(node->inputs[3 - scores]).widened();
        const Term kept = mask.present() ? mask : fill.like(0);
        mask = term(node->inputs[0])
                   .apply(Select{}, {scores == 1 ? kept : fill, scores == 1 ? fill : kept});
      } else if (node->op.as<Reshape>() != nullptr && mask.present()) {
        mask = reshaped(mask, term(node->inputs[0]).sizes(), term(node->outputs[0]).sizes());
      }
    }
    return mask;
  }

  bool fuse(const Node& last) {
    const MatMul& weighing = *last.op.as<MatMul>();
    Attention op{.empty_rows = EmptyRows::nan};
    const Node* softmax = softmax_of(last.inputs[0], op.empty_rows);
    std::vector<ScoreStep> steps;
    const Node* first = softmax != nullptr ? trace(softmax->inputs[0], steps) : nullptr;
    if (first == nullptr || weighing.alpha != 1 || weighing.transpose_b) return false;

    const MatMul& scoring = *first->op.as<MatMul>();
    double scale = scoring.alpha;
    const int q = unscaled(first->inputs[0], scale);
    int k = unscaled(first->inputs[1], scale);
    const int v = last.inputs[1];
    const auto rows = [&](int value) { return editor_.sizes(value).slice(0, rank(value) - 1); };
    const Sizes keys = scoring.transpose_b ? editor_.sizes(k) : swapped(editor_.sizes(k));
    const DataType type = editor_.example(last.outputs[0]).type;
    if (!rows(q).is(rows(first->outputs[0])) || !rows(q).is(rows(last.outputs[0])) ||
        !rows(q).is(rows(last.inputs[0])) || !keys.without(keys.rank() - 1).is(rows(v)) ||
        keys.back().known().value_or(0) == 0 || editor_.example(q).type != type) {
      return false;
    }
    bool is_transposed = !scoring.transpose_b;
    if (is_transposed && untransposed(k) != no_value) {
      k = unscaled(untransposed(k), scale);
      is_transposed = false;
    }
    const Term mask = mask_of(steps, scale);
    op.scale = static_cast<float>(scale);
    if (!std::isfinite(*op.scale)) return false;

    Term key_rows = is_transposed ? term(k).transpose(swapping_order(rank(k))) : term(k);
    Term value_rows = term(v);
    const int few_keys = is_transposed ? no_value : unrepeated(k);
    const int few_values = unrepeated(v);
    if (few_keys != no_value && few_values != no_value && rows(few_keys).is(rows(few_values)) &&
        rank(q) == 4) {
      key_rows = term(few_keys).squeeze(2);
      value_rows = term(few_values).squeeze(2);
    }
    ir_.nodes.push_back({op,
                         {q, key_rows.value().id, value_rows.value().id, mask.value().id},
                         last.outputs,
                         softmax->name,
                         "attention"});
    return true;
  }

  Ir& ir_;
  // Of the nodes as they were.
  const Editor editor_;
  Builder builder_;
};

}  // namespace

void fuse_attention(Ir& ir) { Fuser(ir).run(); }

}  // namespace foveal::graph
