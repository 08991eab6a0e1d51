#include "foveal/ops/recurrent.hpp"

#include "import/onnx/call.hpp"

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

template <Cell Kind>
Terms recurrent_layer(Call& call) {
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
  const int64_t directions = op.direction == Direction::both ? 2 : 1;
  const std::vector<Activation> given = activations_of(call);
  for (size_t i = 0; i < std::min(given.size(), directions * roles.size()); ++i) {
    Activation& role = *roles[i % roles.size()];
    if (i >= roles.size() && std::tie(role.kind, role.alpha, role.beta) !=
                                 std::tie(given[i].kind, given[i].alpha, given[i].beta)) {
      unsupported("the two directions must have the same activations");
    }
    role = given[i];
  }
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

}  // namespace

Converters recurrent_converters() {
  return {{"GRU", recurrent_layer<Cell::gru>,
           "activation_alpha activation_beta activations clip direction hidden_size layout "
           "linear_before_reset output_sequence"},
          {"LSTM", recurrent_layer<Cell::lstm>,
           "activation_alpha activation_beta activations clip direction hidden_size input_forget "
           "layout output_sequence"},
          {"RNN", recurrent_layer<Cell::rnn>,
           "activation_alpha activation_beta activations clip direction hidden_size layout "
           "output_sequence"}};
}

}  // namespace foveal::onnx
