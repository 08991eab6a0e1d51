// The multipliers become the convolution's `scale` input, which is applied while the weights are
// packed. The weights themselves stay as they are, so no third copy of them is made.

#include <cmath>

#include "foveal/ops/normalization.hpp"
#include "graph/folding.hpp"
#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/convolution.hpp"
#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/wrappers.hpp"

namespace foveal::graph {

namespace {

namespace in = ops::convolution_input;

// y = x × factor + shift, per channel.
struct Affine {
  std::vector<double> factor;
  std::vector<double> shift;
};

// One value per channel, repeating a single one, or `fallback` for a tensor that is absent.
std::vector<double> per_channel(const Tensor& tensor, int64_t channels, double fallback = 0) {
  std::vector<double> values = {fallback};
  if (tensor.present()) values = evaluate(Cast{DataType::f64}, {tensor})[0].to_vector<double>();
  values.resize(channels, values.empty() ? fallback : values[0]);
  return values;
}

std::optional<Affine> batch_norm_affine(const Editor& editor, const Node& node, int axis,
                                        int64_t channels) {
  const BatchNorm& op = *node.op.as<BatchNorm>();
  const int rank = editor.example(node.inputs[0]).rank();
  const bool constant = std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                                    [&](int input) { return editor.constant(input).present(); });
  if (!constant || (op.axis + rank) % rank != axis || !ops::is_identity(op.activation)) {
    return std::nullopt;
  }
  const auto read = [&](int input) {
    return per_channel(editor.constant(node.inputs[input]), channels);
  };
  Affine affine{read(1), read(2)};
  const std::vector<double> mean = read(3);
  const std::vector<double> variance = read(4);
  for (int64_t c = 0; c < channels; ++c) {
    affine.factor[c] /= std::sqrt(variance[c] + op.epsilon);
    affine.shift[c] -= mean[c] * affine.factor[c];
  }
  return affine;
}

// What `node` does to its input number `side`, if that is affine per index of `axis`.
std::optional<Affine> affine_of(const Editor& editor, const Node& node, int side, int axis) {
  const Sizes& shape = editor.sizes(node.inputs[side]);
  if (!shape[axis].known()) return std::nullopt;
  const int64_t channels = shape[axis].example();
  if (node.op.as<BatchNorm>() != nullptr) {
    return side == 0 ? batch_norm_affine(editor, node, axis, channels) : std::nullopt;
  }
  const Tensor other = editor.constant(node.inputs[1 - side]);
  const int other_axis = axis - (shape.rank() - other.rank());
  if (!other.present() || !editor.sizes(node.outputs[0]).is(shape) ||
      (other.elements() != 1 &&
       (other_axis < 0 || other.shape()[other_axis] != other.elements()))) {
    return std::nullopt;
  }
  const bool multiplies = is_binary(node, BinaryKind::multiply);
  return Affine{per_channel(multiplies ? other : Tensor(), channels, 1),
                per_channel(multiplies ? Tensor() : other, channels, 0)};
}

bool fold_into_convolution(Editor& editor, Node& node, int side) {
  const Node* earlier = editor.sole_product(node.inputs[side]);
  if (earlier == nullptr || ops::wrapped(earlier->op).as<Convolution>() == nullptr) return false;
  const Convolution& op = *ops::wrapped(earlier->op).as<Convolution>();
  std::vector<int> inputs = earlier->inputs;
  const bool takes_scale = inputs.size() > in::scale;
  if (!takes_scale && !is_binary(node, BinaryKind::add)) return false;
  const auto is_known = [&](int value) {
    return value == no_value || editor.constant(value).present();
  };
  if (!ops::is_identity(op.activation) || inputs[in::residual] != no_value ||
      !is_known(inputs[in::bias]) || (takes_scale && !is_known(inputs[in::scale]))) {
    return false;
  }
  const std::optional<Affine> affine = affine_of(
      editor, node, side, op.layout == Layout::nchw ? 1 : editor.example(inputs[in::x]).rank() - 1);
  // An infinite factor would turn sums of weights with both signs into NaN.
  if (!affine || !std::all_of(affine->factor.begin(), affine->factor.end(),
                              [](double factor) { return std::isfinite(factor); })) {
    return false;
  }

  const int64_t channels = std::ssize(affine->factor);
  const auto fold = [&](int value, double fallback, bool shifts) {
    const std::vector<double> before = per_channel(editor.constant(value), channels, fallback);
    std::vector<float> after(channels);
    for (int64_t c = 0; c < channels; ++c) {
      after[c] =
          static_cast<float>(before[c] * affine->factor[c] + (shifts ? affine->shift[c] : 0));
    }
    return editor.add_constant(Tensor::from(after, {channels}));
  };
  inputs[in::bias] = fold(inputs[in::bias], 0, true);
  if (!is_binary(node, BinaryKind::add)) inputs[in::scale] = fold(inputs[in::scale], 1, false);
  Editor::absorb(node, *earlier, earlier->op, inputs);
  return true;
}

bool fold_into_matmul(const Editor& editor, Node& node, int side) {
  const Node* earlier = editor.sole_product(node.inputs[side]);
  if (earlier == nullptr || ops::wrapped(earlier->op).as<MatMul>() == nullptr ||
      !is_binary(node, BinaryKind::add) || !editor.constant(node.inputs[1 - side]).present()) {
    return false;
  }
  MatMul op = *ops::wrapped(earlier->op).as<MatMul>();
  std::vector<int> inputs = earlier->inputs;
  int& bias = inputs[ops::matmul_input::bias];
  if (!ops::is_identity(op.activation) || bias != no_value ||
      !editor.are_alike(node.outputs[0], node.inputs[side])) {
    return false;
  }
  op.beta = 1;
  bias = node.inputs[1 - side];
  Editor::absorb(node, *earlier, ops::rewrapped(earlier->op, op), inputs);
  return true;
}

}  // namespace

void fold_channel_scales(Ir& ir) {
  Editor editor(ir);
  for (Node& node : ir.nodes) {
    if (node.op.as<BatchNorm>() == nullptr && !is_binary(node, BinaryKind::add) &&
        !is_binary(node, BinaryKind::multiply)) {
      continue;
    }
    for (const int side : {0, 1}) {
      if (fold_into_convolution(editor, node, side) || fold_into_matmul(editor, node, side)) break;
    }
  }
}

}  // namespace foveal::graph
