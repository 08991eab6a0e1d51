#include "ops/recurrent.hpp"

#include "core/fork.hpp"
#include "foveal/ops/matmul.hpp"
#include "foveal/ops/quantized.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

const std::vector<std::string_view>& recurrent_inputs() {
  return computed_once([] {
    return std::vector<std::string_view>{
        "x",           "weights", "recurrent_weights", "bias?",       "state?",
        "lengths?",    "cell?",   "peepholes?",        "projection?", "projection_bias?",
        "norm_scales?"};
  });
}

Outputs infer_recurrent(const Recurrent& op, Inputs inputs) {
  const TensorInfo& x = inputs[recurrent_input::x];
  expect_float(x, "x");
  expect(x.rank() == 2 || x.rank() == 3, "x", "the shape [steps, batch, inputs] or [batch, inputs]",
         x.shape);
  expect_rank(inputs[recurrent_input::weights], 3, "weights");
  expect_rank(inputs[recurrent_input::recurrent_weights], 3, "recurrent_weights");
  expect_enum(op.cell, Cell::lstm, "cell");
  expect_enum(op.direction, Direction::both, "direction");
  expect_enum(op.coupling, Coupling::input_from_forget, "coupling");
  expect_enum(op.order, GateOrder::onnx, "order");
  for (const Activation& activation : {op.activation, op.gate_activation, op.output_activation}) {
    expect_activation(activation);
  }
  for (const float clip : {op.gate_clip, op.cell_clip, op.projection_clip}) {
    expect(clip >= 0, "clip", "0 or more", clip);
  }
  expect(!op.state_quantization.is_per_channel(), "state_quantization", "one scale",
         "one per channel");
  const RecurrentSizes sizes(op, inputs);
  const auto [steps, batch, features, directions, gates, hidden, width, place] = sizes;
  expect(hidden > 0 && features > 0 && width > 0, "weights",
         "at least one unit and input for each gate", inputs[recurrent_input::weights].shape);
  const bool two_biases = inputs[recurrent_input::bias].present() &&
                          inputs[recurrent_input::bias].elements() > directions * gates * hidden;
  const std::array<Shape, 11> shapes = {{x.shape,
                                         {directions, gates * hidden, features},
                                         {directions, gates * hidden, width},
                                         {directions, (two_biases ? 2 : 1) * gates * hidden},
                                         {directions, batch, width},
                                         {batch},
                                         {directions, batch, hidden},
                                         {directions, 3 * hidden},
                                         {directions, width, hidden},
                                         {directions, width},
                                         {directions, 4 * hidden}}};
  for (size_t i = 1; i < shapes.size(); ++i) {
    if (!inputs[i].present()) continue;
    const std::string_view name = recurrent_inputs()[i].substr(0, recurrent_inputs()[i].find('?'));
    expect(i < recurrent_input::cell || op.cell == Cell::lstm, name, "none, except for an LSTM",
           inputs[i]);
    expect_shape(inputs[i], shapes[i], name);
    i == recurrent_input::lengths ? expect(is_integer(inputs[i].type), name, "integers", inputs[i])
                                  : expect_type_of(x, inputs[i], name);
  }
  expect(inputs[recurrent_input::projection].present() ||
             !inputs[recurrent_input::projection_bias].present(),
         "projection", "one beside its bias", "none");
  Shape all = x.shape;
  all.end()[-1] = directions * width;
  Outputs outputs = {{x.type, all}, {x.type, shapes[recurrent_input::state]}};
  if (op.cell == Cell::lstm) outputs.emplace_back(x.type, shapes[recurrent_input::cell]);
  return outputs;
}

int64_t recurrent_flops(const Recurrent& op, Inputs inputs, const Shape& /*output*/) {
  const RecurrentSizes sizes(op, inputs);
  return 2 * sizes.steps * sizes.batch *
         (inputs[recurrent_input::weights].elements() +
          inputs[recurrent_input::recurrent_weights].elements());
}

Terms decompose_quantized_lstm(const QuantizedLstm& /*op*/, Composer& /*composer*/,
                               const Terms& inputs) {
  const Term& state = inputs[4];
  const Term& cell = inputs[5];
  expect(is_q8(state.example()), "state", "8 bits with one scale", state.pinned_info());
  expect(cell.type() == DataType::i16 && cell.example().is_quantized(), "cell", "quantized i16",
         cell.pinned_info());
  expect_rank(inputs[0].example(), 2, "x");
  expect_rank(cell.example(), 2, "cell");
  expect_shape(state.pinned_info(), cell.pinned_shape(), "state");
  expect_shape(inputs[1].pinned_info(), {4 * cell.pinned_size(1), inputs[0].pinned_size(1)},
               "weights");
  const Quantized sums{MatMul{.transpose_b = true}, {}, DataType::i32};
  const Term both = inputs[0].apply(sums, {inputs[1], inputs[3]}).cast(DataType::f32) +
                    state.apply(sums, {inputs[2]}).cast(DataType::f32);
  const Term gates = both.apply(Cast{DataType::i16, {0x1p-12f, 0}});
  const Quantization fraction(0x1p-15f, 0);
  const Terms parts = gates.apply_all(Split{.axis = 1, .parts = 4});
  const auto squashed = [&](const Term& x, UnaryKind kind) {
    return x.apply(Quantized{Unary{kind}, fraction});
  };
  const auto product = [](const Term& a, const Term& b, const Quantization& result) {
    return a.apply(Quantized{Binary{BinaryKind::multiply}, result}, {b});
  };
  const Quantization held = cell.quantization();
  const Term added =
      product(squashed(parts[0], UnaryKind::sigmoid), squashed(parts[2], UnaryKind::tanh), held);
  const Term next = product(squashed(parts[1], UnaryKind::sigmoid), cell, held)
                        .apply(Quantized{Binary{BinaryKind::add}}, {added});
  const Term shown =
      product(squashed(parts[3], UnaryKind::sigmoid), squashed(next, UnaryKind::tanh), fraction);
  return {shown.apply(Cast{state.type(), state.quantization()}), next};
}

}  // namespace

RecurrentSizes::RecurrentSizes(const Recurrent& op, Inputs given)
    : steps(given[recurrent_input::x].rank() == 2 ? 1 : given[recurrent_input::x].shape[0]),
      batch(given[recurrent_input::x].shape.end()[-2]),
      inputs(given[recurrent_input::x].shape.back()),
      directions(op.direction == Direction::both ? 2 : 1),
      gates(op.cell == Cell::rnn   ? 1
            : op.cell == Cell::gru ? 3
                                   : 4),
      hidden(given[recurrent_input::weights].shape[1] / gates),
      width(given[recurrent_input::projection].present()
                ? given[recurrent_input::recurrent_weights].shape[2]
                : hidden),
      place{0, 1, 2, 3} {
  if (op.order == GateOrder::onnx && op.cell == Cell::gru) place = {1, 0, 2};
  if (op.order == GateOrder::onnx && op.cell == Cell::lstm) place = {0, 2, 3, 1};
}

int64_t checked_length(int64_t length, int64_t steps) {
  if (length < 0 || length > steps) invalid("lengths: expected 0 to {}, got {}", steps, length);
  return length;
}

Definitions recurrent_ops() {
  return {{.options = described<Recurrent>,
           .inputs = recurrent_inputs(),
           .infer = typed<infer_recurrent>,
           .flops = typed<recurrent_flops>},
          composite<QuantizedLstm, decompose_quantized_lstm>(
              {"x", "weights", "recurrent_weights", "bias", "state", "cell"})};
}

}  // namespace foveal::ops
