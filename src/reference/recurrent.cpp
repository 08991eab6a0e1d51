#include "ops/recurrent.hpp"

#include <cmath>
#include <numeric>

#include "reference/families.hpp"

namespace foveal::reference {

namespace {

using Units = std::vector<double>;

// One sequence in one direction.
class Sequence {
 public:
  Sequence(const Recurrent& op, const ops::RecurrentSizes& sizes, const std::vector<Array>& given,
           int64_t direction, int64_t row)
      : op_(op), sizes_(sizes), given_(given), direction_(direction) {
    for (int64_t i = 0; i < sizes.width; ++i) {
      state.push_back(entry(ops::recurrent_input::state, {direction, row, i}));
    }
    for (int64_t i = 0; i < sizes.hidden; ++i) {
      cell.push_back(entry(ops::recurrent_input::cell, {direction, row, i}));
    }
  }

  void step(const Units& x) {
    if (op_.cell == Cell::rnn) state = gate(0, x, op_.activation);
    if (op_.cell == Cell::gru) gru_step(x);
    if (op_.cell == Cell::lstm) lstm_step(x);
    if (op_.state_quantization.empty()) return;
    const double scale = op_.state_quantization.scale();
    const double zero = op_.state_quantization.zero_point();
    for (double& unit : state) {
      unit = (std::clamp(std::nearbyint(unit / scale) + zero, -128.0, 127.0) - zero) * scale;
    }
  }

  Units state;
  Units cell;

 private:
  double entry(size_t input, const Dims& index) const {
    return given_[input].present() ? given_[input][index] : 0;
  }
  static double clipped(double value, double limit) {
    return limit > 0 ? std::clamp(value, -limit, limit) : value;
  }

  double product(size_t weights, int64_t row, const Units& values) const {
    double sum = 0;
    for (int64_t k = 0; k < std::ssize(values); ++k) {
      sum += entry(weights, {direction_, row, k}) * values[k];
    }
    return sum;
  }

  // `reset` is a GRU's gate, and `peephole` the number of an LSTM's.
  Units gate(int which, const Units& x, const Activation& activation, const Units& reset = {},
             int peephole = -1) const {
    namespace in = ops::recurrent_input;
    const int64_t all = sizes_.gates * sizes_.hidden;
    Units previous = state;
    for (size_t i = 0; op_.reset_first && i < reset.size(); ++i) previous[i] *= reset[i];
    Units sums;
    Units biases;
    for (int64_t i = 0; i < sizes_.hidden; ++i) {
      const int64_t row = sizes_.place[which] * sizes_.hidden + i;
      const double share = reset.empty() || op_.reset_first ? 1 : reset[i];
      sums.push_back(
          product(in::weights, row, x) + share * product(in::recurrent_weights, row, previous) +
          (peephole < 0
               ? 0
               : cell[i] * entry(in::peepholes, {direction_, peephole * sizes_.hidden + i})));
      const bool has_two = given_[in::bias].present() && given_[in::bias].shape[1] > all;
      biases.push_back(entry(in::bias, {direction_, row}) +
                       (has_two ? share * entry(in::bias, {direction_, all + row}) : 0));
    }
    const auto count = static_cast<double>(sums.size());
    const double mean = std::accumulate(sums.begin(), sums.end(), 0.0) / count;
    double variance = ops::gate_norm_epsilon;
    for (const double sum : sums) variance += (sum - mean) * (sum - mean) / count;
    for (int64_t i = 0; i < sizes_.hidden; ++i) {
      if (given_[in::norm_scales].present()) {
        sums[i] = (sums[i] - mean) / std::sqrt(variance) *
                  entry(in::norm_scales, {direction_, sizes_.place[which] * sizes_.hidden + i});
      }
      sums[i] = activate(activation, clipped(sums[i] + biases[i], op_.gate_clip));
    }
    return sums;
  }

  void gru_step(const Units& x) {
    const Units update = gate(1, x, op_.gate_activation);
    const Units fresh = gate(2, x, op_.activation, gate(0, x, op_.gate_activation));
    for (size_t i = 0; i < state.size(); ++i) {
      state[i] = (1 - update[i]) * fresh[i] + update[i] * state[i];
    }
  }

  void lstm_step(const Units& x) {
    namespace in = ops::recurrent_input;
    const Units input = gate(0, x, op_.gate_activation, {}, 0);
    const Units forget = gate(1, x, op_.gate_activation, {}, 2);
    const Units fresh = gate(2, x, op_.activation);
    for (size_t i = 0; i < cell.size(); ++i) {
      cell[i] = clipped(
          (op_.coupling == Coupling::forget_from_input ? 1 - input[i] : forget[i]) * cell[i] +
              (op_.coupling == Coupling::input_from_forget ? 1 - forget[i] : input[i]) * fresh[i],
          op_.cell_clip);
    }
    Units shown = gate(3, x, op_.gate_activation, {}, 1);
    for (size_t i = 0; i < cell.size(); ++i) shown[i] *= activate(op_.output_activation, cell[i]);
    for (int64_t i = 0; i < sizes_.width; ++i) {
      state[i] = given_[in::projection].present()
                     ? clipped(product(in::projection, i, shown) +
                                   entry(in::projection_bias, {direction_, i}),
                               op_.projection_clip)
                     : shown[i];
    }
  }

  const Recurrent& op_;
  const ops::RecurrentSizes& sizes_;
  const std::vector<Array>& given_;
  int64_t direction_;
};

void run_recurrent(const Recurrent& op, const Call& call) {
  const ops::RecurrentSizes sizes(op, call.inputs());
  std::vector<Array> given;
  while (given.size() < call.inputs().size()) given.push_back(call.read(given.size()));
  const Array& lengths = given[ops::recurrent_input::lengths];
  Array all(call.output_shape(0));
  Array states(call.output_shape(1));
  Array cells(Shape{sizes.directions, sizes.batch, sizes.hidden});
  for_each_index({sizes.directions, sizes.batch}, [&](const Dims& index) {
    const int64_t direction = index[0];
    const int64_t row = index[1];
    const int64_t length =
        lengths.present() ? ops::checked_length(static_cast<int64_t>(lengths[{row}]), sizes.steps)
                          : sizes.steps;
    Sequence sequence(op, sizes, given, direction, row);
    for (int64_t i = 0; i < length; ++i) {
      const int64_t time =
          direction == 1 || op.direction == Direction::backward ? length - 1 - i : i;
      const double* x = &given[0][{time, row, 0}];
      sequence.step({x, x + sizes.inputs});
      std::copy(sequence.state.begin(), sequence.state.end(),
                &all[{time, row, direction * sizes.width}]);
    }
    std::copy(sequence.state.begin(), sequence.state.end(), &states[{direction, row, 0}]);
    std::copy(sequence.cell.begin(), sequence.cell.end(), &cells[{direction, row, 0}]);
  });
  call.write(all, 0);
  call.write(states, 1);
  if (op.cell == Cell::lstm) call.write(cells, 2);
}

}  // namespace

Implementations recurrent_references() { return {meaning<Recurrent, run_recurrent>()}; }

}  // namespace foveal::reference
