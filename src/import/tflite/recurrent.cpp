#include "foveal/ops/recurrent.hpp"

#include <cmath>

#include "foveal/ops/matmul.hpp"
#include "import/tflite/call.hpp"
#include "ops/svdf.hpp"

namespace foveal::tflite {

namespace {

// Where the inputs of one direction are. An LSTM's weights begin at `weights`, with these offsets.
struct Places {
  enum : size_t { recurrent = 4, peepholes = 8, biases = 11, projection = 15, projection_bias };

  size_t weights;
  // An LSTM's cell follows it.
  size_t state;
  // 0 for none.
  size_t auxiliary_weights = 0;
  size_t norm_scales = 0;
  Direction direction = Direction::forward;
};

// Beside 8-bit weights, floats stay floats, though LiteRT quantizes them.
Term layer_weights(Call& call, size_t index) {
  call.make_symmetric(index);
  return call[index];
}

Term as_direction(const Term& x) { return x.present() ? x.unsqueeze(0) : x; }

// A state may be stored in any shape.
Term first_state(Call& call, size_t index, const Term& x) {
  return call[index].reshape({1, x.size(-2), -1});
}

// Sequences run with time first.
Term swapped_unless_time_major(const Call& call, const Term& x, bool usually_major = false) {
  const bool is_major = call.integer("time_major", usually_major ? 1 : 0) != 0;
  return x.present() && x.rank() == 3 && !is_major ? x.transpose({1, 0, 2}) : x;
}

Terms last_states(Call& call, const Terms& results, size_t state) {
  Terms all = {results[0]};
  for (size_t i = 1; i < results.size(); ++i) {
    all.push_back(results[i].reshape(call.stored(state + i - 1).sizes()));
  }
  return all;
}

// Returns all steps' states, and the last.
Terms run_rnn(Call& call, const Term& x, const Places& places) {
  Term weights = layer_weights(call, places.weights);
  if (places.auxiliary_weights != 0) {
    weights = ops::join_along(-1, {weights, layer_weights(call, places.auxiliary_weights)});
  }
  const Recurrent op{
      .cell = Cell::rnn, .direction = places.direction, .activation = call.activation()};
  const Terms results =
      x.apply_all(op, {weights.unsqueeze(0), layer_weights(call, places.weights + 1).unsqueeze(0),
                       as_direction(call[places.weights + 2]), first_state(call, places.state, x)});
  return last_states(call, results, places.state);
}

// The gates' tensors, one after another. Without an input gate, the forget gate's stands in.
Term joined_gates(Call& call, size_t first, const std::vector<size_t>& order = {0, 1, 2, 3}) {
  if (first == 0 || !call.stored(first + 1).present()) return {};
  Terms parts;
  for (const size_t gate : order) {
    const bool stands_in = gate == 0 && !call.stored(first).present();
    parts.push_back(layer_weights(call, first + (stands_in ? 1 : gate)));
  }
  return ops::join_along(0, parts).unsqueeze(0);
}

Term recurrent_weights_of(Call& call, size_t first) {
  const Term weights = joined_gates(call, first);
  if (!call.flag("diagonal_recurrent_tensors")) return weights;
  const Term units = ops::positions(call, weights.size(1) / 4);
  const Term identity = units.unsqueeze(1).apply(BinaryKind::equal, units).cast(weights.type());
  return (weights.reshape({4, -1, 1}) * identity).reshape({1, weights.size(1), -1});
}

// Returns all steps' states, the last, and the last cell.
Terms run_lstm(Call& call, const Term& x, const Places& places) {
  const size_t first = places.weights;
  Recurrent op{
      .direction = places.direction,
      .activation = call.activation(),
      .output_activation = call.activation(),
      .cell_clip = call.real("cell_clip"),
      .projection_clip = call.real("proj_clip"),
      .coupling = call.stored(first).present() ? Coupling::none : Coupling::input_from_forget};
  // In integers, the gates have 16 bits of which 12 are a fraction, and the cell has 16 too.
  if (const Quantization cell = call.stored(places.state + 1).quantization(); !cell.empty()) {
    const float most = INT16_MAX * cell.scale();
    op.activation = op.output_activation = {UnaryKind::tanh};
    op.gate_clip = 8;
    op.cell_clip = op.cell_clip > 0 ? std::min(op.cell_clip, most) : most;
    if (call.stored(places.state).type() == DataType::i8) {
      op.state_quantization = call.stored(places.state).quantization();
    }
  }
  Term weights = joined_gates(call, first);
  if (places.auxiliary_weights != 0) {
    weights = ops::join_along(-1, {weights, joined_gates(call, places.auxiliary_weights)});
  }
  const Terms results = x.apply_all(
      op, {weights, recurrent_weights_of(call, first + Places::recurrent),
           joined_gates(call, first + Places::biases), first_state(call, places.state, x), Term(),
           first_state(call, places.state + 1, x),
           joined_gates(call, first + Places::peepholes, {0, 2, 1}),
           as_direction(layer_weights(call, first + Places::projection)),
           as_direction(call[first + Places::projection_bias]),
           joined_gates(call, places.norm_scales)});
  return last_states(call, results, places.state);
}

Terms rnn_layer(Call& call) {
  Terms results = run_rnn(call, swapped_unless_time_major(call, call[0]), {1, 4});
  results[0] = swapped_unless_time_major(call, results[0]);
  return results;
}

// The operator for one step takes sequences too, with time first.
template <bool IsSequence>
Terms lstm_layer(Call& call) {
  Terms results = run_lstm(call, swapped_unless_time_major(call, call[0], !IsSequence),
                           {.weights = 1, .state = 18, .norm_scales = 20});
  results[0] = swapped_unless_time_major(call, results[0], !IsSequence);
  return results;
}

// An auxiliary input joins x if it has weights, and otherwise replaces x on the way back.
template <Cell Kind>
Terms both_directions(Call& call) {
  constexpr bool is_lstm = Kind == Cell::lstm;
  std::array<Places, 2> sides = {{{1, 4, 10}, {5, 8, 11}}};
  if (is_lstm) sides = {{{1, 35, 40}, {18, 37, 44}}};
  sides[1].direction = Direction::backward;
  const Term x = swapped_unless_time_major(call, call[0], is_lstm);
  const Term auxiliary =
      swapped_unless_time_major(call, call[sides[0].auxiliary_weights - 1], is_lstm);
  const bool joins = auxiliary.present() && call.stored(sides[0].auxiliary_weights + 1).present();
  Terms outputs;
  Terms states;
  for (Places& side : sides) {
    if (!joins) side.auxiliary_weights = 0;
    // LiteRT's RNN does that only where time comes first.
    const bool is_replaced = auxiliary.present() && side.direction == Direction::backward &&
                             (is_lstm || call.flag("time_major"));
    const Term own = joins ? ops::join_along(-1, {x, auxiliary}) : is_replaced ? auxiliary : x;
    const Terms results = (is_lstm ? run_lstm : run_rnn)(call, own, side);
    outputs.push_back(swapped_unless_time_major(call, results[0], is_lstm));
    states.insert(states.end(), results.begin() + 1, results.end());
  }
  if (call.flag("merge_outputs")) outputs = {ops::join_along(-1, outputs)};
  outputs.insert(outputs.end(), states.begin(), states.end());
  return outputs;
}

// Multiplies by `ratio` as LiteRT does.
OutputStage rescaling(float ratio, DataType type, int32_t zero_point) {
  expect(ratio >= 0 && ratio < 0x1p30f, "scales", "a ratio below 2^30", ratio);
  int shift = 0;
  const auto multiplier = static_cast<int32_t>(std::ldexp(std::frexp(ratio, &shift), 31));
  return {.kind = StageKind::fixed_point_twice,
          .multipliers = {shift < -31 ? 0 : multiplier},
          .shifts = {std::max(shift, -31)},
          .offset = zero_point,
          .type = type};
}

// Its inputs are x, the feature weights [filters, inputs], the time weights [filters, memory], the
// bias and the state, which only this reads, and so keeps in its own order.
Terms svdf_layer(Call& call) {
  const int rank = call.integer("rank");
  const Term x = call.stored(0);
  const Size filters = call.stored(1).size(0);
  expect(x.rank() == 2 && call.stored(1).rank() == 2 && call.stored(2).rank() == 2 &&
             call.stored(1).elements() > 0 && call.stored(2).elements() > 0,
         "x and the weights", "matrices", x.sizes());
  expect(rank > 0 && filters % rank == 0, "rank", "one that divides the filters", rank);
  const Size units = filters / rank;
  const auto units_last = [&](const Term& weights, Size width) {
    return weights.reshape({units, rank, weights.size(1)})
        .transpose({2, 1, 0})
        .reshape({-1, width});
  };
  const Sizes memory = {x.size(0), call.stored(2).size(1), filters};
  if (is_float(x.type())) {
    const Term features = x.apply(MatMul{}, {units_last(layer_weights(call, 1), filters)});
    const Term state = ops::svdf_remembered(call[4].reshape(memory), features);
    const Term sums = ops::svdf_filtered(state, units_last(layer_weights(call, 2), units));
    return last_states(call, {call.activated(call[3].present() ? sums + call[3] : sums), state}, 4);
  }
  // In integers, LiteRT leaves the activation to the result's range.
  const Port& result = call.output(0);
  const Quantization held = call.stored(4).quantization();
  expect(x.type() == DataType::i8 && call.stored(1).type() == DataType::i8 &&
             result.type == DataType::i8,
         "x, the feature weights and the result", "i8", x.example());
  const auto scale_of = [&](size_t index) {
    const Quantization quantization = call.stored(index).quantization();
    if (quantization.is_per_channel()) unsupported("SVDF takes one scale for each tensor");
    return quantization.scale();
  };
  const ops::IntegerSvdf op{
      rescaling(scale_of(0) * scale_of(1) / scale_of(4), call.stored(4).type(), held.zero_point()),
      rescaling(scale_of(4) * scale_of(2) / result.quantization.scale(), result.type,
                result.quantization.zero_point())};
  const auto plain = [&](size_t index) {
    return call.stored(index).present() ? call.stored(index).apply(Reinterpret{}) : Term();
  };
  const Terms results =
      x.apply_all(op, {units_last(plain(1), filters).apply(Reinterpret{{1, 0}}),
                       units_last(plain(2), units), plain(4).reshape(memory), plain(3)});
  return last_states(
      call,
      {results[0].apply(Reinterpret{result.quantization}), results[1].apply(Reinterpret{held})}, 4);
}

}  // namespace

Converters recurrent_converters() {
  const Field time_major{"time_major", Field::byte};
  const Field merges{"merge_outputs", Field::byte};
  const Field cell_clip{"cell_clip", Field::real};
  const Field projection_clip{"proj_clip", Field::real};
  return {
      {"BIDIRECTIONAL_SEQUENCE_LSTM",
       both_directions<Cell::lstm>,
       Copies::none,
       {fused_activation, cell_clip, projection_clip, merges, time_major},
       Trait::none,
       {35, 36, 37, 38}},
      {"BIDIRECTIONAL_SEQUENCE_RNN",
       both_directions<Cell::rnn>,
       Copies::none,
       {time_major, fused_activation, merges},
       Trait::none,
       {4, 8}},
      {"LSTM",
       lstm_layer<false>,
       Copies::none,
       {fused_activation, cell_clip, projection_clip},
       Trait::none,
       {18, 19}},
      {"RNN", rnn_layer, Copies::none, {fused_activation}, Trait::none, {4}},
      {"SVDF",
       svdf_layer,
       Copies::none,
       {{"rank", Field::integer}, fused_activation},
       Trait::none,
       {4}},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM",
       lstm_layer<true>,
       Copies::none,
       {fused_activation,
        cell_clip,
        projection_clip,
        time_major,
        {"asymmetric_quantize_inputs", Field::unread},
        {"diagonal_recurrent_tensors", Field::byte}},
       Trait::none,
       {18, 19}},
      {"UNIDIRECTIONAL_SEQUENCE_RNN",
       rnn_layer,
       Copies::none,
       {time_major, fused_activation},
       Trait::none,
       {4}},
  };
}

}  // namespace foveal::tflite
