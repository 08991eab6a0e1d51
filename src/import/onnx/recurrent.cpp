#include "foveal/ops/recurrent.hpp"

#include "foveal/ops/rearrangement.hpp"
#include "import/onnx/composites.hpp"
#include "import/onnx/outline.hpp"

namespace foveal::onnx {

namespace {

// Each takes as many of the listed alphas and betas as it has.
std::vector<Activation> activations_of(const Call& call) {
  struct Known {
    Activation usual;
    int parameters;
  };
  const std::map<std::string, Known> known = {
      {"relu", {{UnaryKind::relu}, 0}},
      {"tanh", {{UnaryKind::tanh}, 0}},
      {"sigmoid", {{UnaryKind::sigmoid}, 0}},
      {"softsign", {{UnaryKind::softsign}, 0}},
      {"softplus", {{UnaryKind::softplus}, 0}},
      {"elu", {{UnaryKind::elu, 1}, 1}},
      {"leakyrelu", {{UnaryKind::leaky_relu, 0.01f}, 1}},
      {"thresholdedrelu", {{UnaryKind::thresholded_relu, 1}, 1}},
      {"affine", {{UnaryKind::linear, 1, 0}, 2}},
      {"hardsigmoid", {{UnaryKind::hard_sigmoid, 0.2f, 0.5f}, 2}}};
  std::vector<Activation> activations;
  std::array<size_t, 2> taken{};
  for (std::string name :
       call.has("activations") ? call.attribute("activations").texts : std::vector<std::string>()) {
    for (char& letter : name) {
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    if (!known.contains(name)) unsupported("the activation \"{}\" is not supported", name);
    Activation& activation = activations.emplace_back(known.at(name).usual);
    for (int i = 0; i < known.at(name).parameters; ++i) {
      const std::string_view list = i == 0 ? "activation_alpha" : "activation_beta";
      if (call.has(list) && taken[i] < call.attribute(list).floats.size()) {
        (i == 0 ? activation.alpha : activation.beta) = call.attribute(list).floats[taken[i]++];
      }
    }
  }
  return activations;
}

int64_t directions_of(const Recurrent& op) { return op.direction == Direction::both ? 2 : 1; }

template <Cell Kind>
Recurrent recurrent_options(const Call& call) {
  Recurrent op{
      .cell = Kind,
      .direction = call.choice<Direction>("direction", {{"forward", Direction::forward},
                                                        {"reverse", Direction::backward},
                                                        {"bidirectional", Direction::both}}),
      .gate_clip = call.real("clip", 0),
      .coupling = call.flag("input_forget") ? Coupling::forget_from_input : Coupling::none,
      .reset_first = !call.flag("linear_before_reset"),
      .order = GateOrder::onnx};
  const std::vector<Activation*> roles =
      Kind == Cell::rnn   ? std::vector{&op.activation}
      : Kind == Cell::gru ? std::vector{&op.gate_activation, &op.activation}
                          : std::vector{&op.gate_activation, &op.activation, &op.output_activation};
  const std::vector<Activation> given = activations_of(call);
  for (size_t i = 0; i < std::min(given.size(), directions_of(op) * roles.size()); ++i) {
    Activation& role = *roles[i % roles.size()];
    if (i >= roles.size() && std::tie(role.kind, role.alpha, role.beta) !=
                                 std::tie(given[i].kind, given[i].alpha, given[i].beta)) {
      unsupported("the two directions must have the same activations");
    }
    role = given[i];
  }
  return op;
}

template <Cell Kind>
Terms recurrent_layer(Call& call) {
  const Recurrent op = recurrent_options<Kind>(call);
  const int64_t directions = directions_of(op);
  const bool batch_first = call.flag("layout");
  const auto batch_second = [&](const Term& x) {
    return batch_first && x.present() ? x.transpose({1, 0, 2}) : x;
  };
  expect(call[0].rank() == 3, "x", "three axes", call[0].sizes());
  Terms results = batch_second(call[0]).apply_all(
      op,
      {call[1], call[2], call[3], batch_second(call[5]), call[4], batch_second(call[6]), call[7]});
  const Term all =
      results[0].reshape({results[0].size(0), results[0].size(1), directions, results[1].size(2)});
  std::transform(results.begin() + 1, results.end(), results.begin() + 1, batch_second);
  results[0] = all.transpose(batch_first ? Dims{1, 0, 2, 3} : Dims{0, 2, 1, 3});
  return results;
}

// DynamicQuantizeLSTM quantizes its state anew for each step's product, so it is a loop. Each trip
// takes a step in every direction. All three parts have the node's inputs, and then their own.
class QuantizedSteps {
 public:
  enum : size_t {
    x,
    weights,
    recurrent_weights,
    bias,
    lengths,
    state,
    cell,
    peepholes,
    scalings,
    own = scalings + 4
  };

  explicit QuantizedSteps(Call& call)
      : call_(call), op_(recurrent_options<Cell::lstm>(call)), directions_(directions_of(op_)) {
    const Term given = call[recurrent_weights];
    expect(given.rank() == 3 && given.size(0) == directions_ && given.size(2) == 4 * given.size(1),
           "R", "[directions, H, 4 * H]", given.example());
    hidden_ = given.size(1);
  }

  // The first state and cell, [D, batch, H]. Then for each trip: the input's share of the gates,
  // and whether each sequence goes on.
  Terms begin() const {
    const Term input = call_[x];
    expect(input.rank() == 3, "x", "three axes", input.sizes());
    const Sizes shape = {directions_, input.size(1), hidden_};
    const auto first = [&](size_t index) {
      return (call_[index].present() ? call_[index] : input.like(0)).broadcast(shape);
    };
    Terms gates;
    for (int64_t d = 0; d < directions_; ++d) {
      const Term both =
          call_[bias].present() ? of_direction(call_[bias], d).reshape({2, 4 * hidden_}) : Term();
      const Term sum = both.present() ? both.apply(Reduce{ReduceKind::sum, {0}}) : both;
      gates.push_back(in_order_of(d, product(input, weights, d, sum)).unsqueeze(1));
    }
    const Term steps = positions_along(call_, input.size(0), 0, 3);
    const Term ends = call_[lengths].present() ? call_[lengths].cast(DataType::i64).unsqueeze(1)
                                               : steps.like(input.size(0));
    return {first(state), first(cell), ops::join_along(1, gates),
            steps.apply(BinaryKind::less, ends)};
  }

  // From those four, to the next state and cell, and the step's result.
  Terms advance() const {
    const Term last_state = call_[own];
    const Term last_cell = call_[own + 1];
    Terms products;
    for (int64_t d = 0; d < directions_; ++d) {
      products.push_back(product(last_state.slice(0, d, d + 1), recurrent_weights, d, {}));
    }
    const Term sums = ops::join_along(0, products) + call_[own + 2];
    enum { input_gate, output_gate, forget_gate, cell_gate };
    const auto gate = [&](int index, const Activation& activation, const Term& seen) {
      const auto part = [&](const Term& all) {
        return all.slice(-1, index * hidden_, (index + 1) * hidden_);
      };
      Term sum = part(sums);
      if (seen.present() && call_[peepholes].present()) {
        sum = sum + part(call_[peepholes]).unsqueeze(1) * seen;
      }
      if (op_.gate_clip > 0) sum = sum.apply(Unary{UnaryKind::clip, -op_.gate_clip, op_.gate_clip});
      return sum.apply(activation);
    };
    const Term admitted = gate(input_gate, op_.gate_activation, last_cell);
    const Term kept = op_.coupling == Coupling::none
                          ? gate(forget_gate, op_.gate_activation, last_cell)
                          : admitted.like(1) - admitted;
    const Term next_cell = kept * last_cell + admitted * gate(cell_gate, op_.activation, {});
    const Term next =
        gate(output_gate, op_.gate_activation, next_cell) * next_cell.apply(op_.output_activation);
    if (!call_[lengths].present()) return {next, next_cell, next};
    const auto unless_over = [&](const Term& value, const Term& other) {
      return call_[own + 3].apply(Select{}, {value, other});
    };
    return {unless_over(next, last_state), unless_over(next_cell, last_cell),
            unless_over(next, next.like(0))};
  }

  // From the list of all steps' results.
  Terms finish() const {
    const Term all = call_[own].reshape({call_[x].size(0), directions_, call_[x].size(1), hidden_});
    Terms parts;
    for (int64_t d = 0; d < directions_; ++d) {
      parts.push_back(in_order_of(d, all.slice(1, d, d + 1).squeeze(1)).unsqueeze(1));
    }
    return {ops::join_along(1, parts)};
  }

 private:
  static Term of_direction(const Term& all, int64_t direction) {
    return all.slice(0, direction, direction + 1).squeeze(0);
  }

  Term in_order_of(int64_t direction, const Term& steps) const {
    if (direction == 0 && op_.direction != Direction::backward) return steps;
    return call_[lengths].present() ? reversed_sequences(call_, steps, call_[lengths])
                                    : steps.apply(Reverse{{0}});
  }

  Term product(const Term& rows, size_t matrix, int64_t direction, const Term& addend) const {
    const size_t scale = scalings + 2 * (matrix - weights);
    return call_.convert_as(
        "com.microsoft.DynamicQuantizeMatMul",
        {rows, of_direction(call_[matrix], direction), of_direction(call_[scale], direction),
         of_direction(call_[scale + 1], direction), addend})[0];
  }

  Call& call_;
  Recurrent op_;
  int64_t directions_;
  Size hidden_;
};

Slots dynamic_quantize_lstm(Outline& node) {
  using Steps = QuantizedSteps;
  Slots inputs = node.inputs();
  inputs.resize(Steps::own, graph::no_slot);
  const auto trip = [&](const Slots& given) {
    return node.step([](Call& call) { return Steps(call).advance(); }, joined(inputs, given), 3);
  };
  const Slots results =
      node.scan(node.step([](Call& call) { return Steps(call).begin(); }, inputs, 4), {{0}, {0}},
                trip, {{DataType::f32, {0}}});
  const int all =
      node.step([](Call& call) { return Steps(call).finish(); }, joined(inputs, {results[2]}))[0];
  return {all, results[0], results[1]};
}

}  // namespace

Converters recurrent_converters() {
  return {
      {"GRU", recurrent_layer<Cell::gru>,
       "activation_alpha activation_beta activations clip direction hidden_size layout "
       "linear_before_reset output_sequence"},
      {"LSTM", recurrent_layer<Cell::lstm>,
       "activation_alpha activation_beta activations clip direction hidden_size input_forget "
       "layout output_sequence"},
      {"RNN", recurrent_layer<Cell::rnn>,
       "activation_alpha activation_beta activations clip direction hidden_size layout "
       "output_sequence"},
      outlined(
          "com.microsoft.DynamicQuantizeLSTM", dynamic_quantize_lstm,
          "activation_alpha activation_beta activations clip direction hidden_size input_forget")};
}

}  // namespace foveal::onnx
