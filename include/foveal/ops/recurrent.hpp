#pragma once

#include "foveal/ops/elementwise.hpp"

namespace foveal {

/// They have 1, 3 and 4 gates.
enum class Cell { rnn, gru, lstm };
enum class Direction { forward, backward, both };

enum class GateOrder {
  /// Reset, update, new; and input, forget, cell, output.
  pytorch,
  /// Update, reset, new; and input, output, forget, cell.
  onnx,
};

/// One of an LSTM's gates may be 1 less another. Its own weights are then ignored.
enum class Coupling { none, forget_from_input, input_from_forget };

/// A recurrent layer over a sequence, or for one step.
///
/// With D directions, G gates, H hidden units, and P = H unless it is projected, the inputs are:
/// x [steps, batch, inputs], or [batch, inputs] for one step; weights [D, G × H, inputs]; recurrent
/// weights [D, G × H, P]; and optionally a bias [D, G × H], or [D, 2 × G × H] with the recurrent
/// weights' bias after it; the state [D, batch, P]; and each sequence's length, i32 or i64 [batch].
///
/// An LSTM may then have: its cell [D, batch, H]; peepholes [D, 3 × H], for the input, output and
/// forget gates; a projection [D, P, H] and its bias [D, P]; and scales [D, 4 × H] that turn on
/// layer normalisation of each gate, before the bias.
///
/// Outputs: every step's state [steps, batch, D × P], without the first axis for one step, and 0
/// past a sequence's length; the last state [D, batch, P]; and for an LSTM the last cell [D, batch,
/// H].
struct Recurrent {
  static constexpr std::string_view name = "recurrent";
  Cell cell = Cell::lstm;
  Direction direction = Direction::forward;
  /// Of an RNN's state, a GRU's new gate, or an LSTM's cell gate.
  Activation activation = {UnaryKind::tanh};
  Activation gate_activation = {UnaryKind::sigmoid};
  /// Of an LSTM's cell, on its way out.
  Activation output_activation = {UnaryKind::tanh};
  /// Limits on the magnitudes of the gates' inputs, the cell and the projection. 0 means none.
  float gate_clip = 0;
  float cell_clip = 0;
  float projection_clip = 0;
  Coupling coupling = Coupling::none;
  /// A GRU's reset gate scales the state before its product, and not that product.
  bool reset_first = false;
  GateOrder order = GateOrder::pytorch;
  /// Unless it is empty, each step rounds its state to the nearest value of an i8 with this scale
  /// and zero point, as a layer in integers does.
  Quantization state_quantization = {};

  FOVEAL_OPTIONS(cell, direction, activation, gate_activation, output_activation, gate_clip,
                 cell_clip, projection_clip, coupling, reset_first, order, state_quantization)
};

/// One step of a plain LSTM in integers, with PyTorch's order of gates. Each gate is rounded to 16
/// bits before its activation (at the scale 2^−12) and after it (2^−15).
///
/// Inputs: x [batch, inputs], weights [4H, inputs] and recurrent weights [4H, H], all 8-bit
/// quantized; an i32 bias [4H], in the unit of x's products; the 8-bit state [batch, H]; and the
/// i16 cell [batch, H]. The outputs are the next state and cell, quantized as those.
struct QuantizedLstm {
  static constexpr std::string_view name = "quantized_lstm";
};

inline std::vector<Tensor> recurrent(const std::vector<Tensor>& inputs,
                                     const Recurrent& options = {}, const Device& device = {}) {
  return compute(options, inputs, device);
}

inline std::vector<Tensor> quantized_lstm(const std::vector<Tensor>& inputs,
                                          const Device& device = {}) {
  return compute(QuantizedLstm{}, inputs, device);
}

}  // namespace foveal
