// Recurrent layers and Fourier transforms.

#include "function.hpp"

namespace foveal::python {

std::vector<Function> signal_functions() {
  const std::vector<std::string> inputs = {"x",     "weights", "recurrent_weights",
                                           "bias?", "state?",  "lengths="};
  std::vector<std::string> lstm_inputs = inputs;
  lstm_inputs.insert(lstm_inputs.end(),
                     {"cell=", "peepholes=", "projection=", "projection_bias=", "norm_scales="});
  const std::string shapes =
      " x is [steps, batch, inputs], or [batch, inputs] for one step. The weights, the bias and "
      "the state have a first axis for the direction.";
  return {
      returning_several(function(
          "rnn", Recurrent{Cell::rnn}, "Returns every step's state, and the last." + shapes,
          {.inputs = inputs, .only = {"direction", "activation", "gate_clip"}})),
      returning_several(function(
          "gru", Recurrent{Cell::gru}, "Returns every step's state, and the last." + shapes,
          {.inputs = inputs,
           .without = {"cell", "output_activation", "cell_clip", "projection_clip", "coupling",
                       "state_quantization"}})),
      returning_several(function(
          "lstm", Recurrent{Cell::lstm},
          "Returns every step's state, the last, and the last cell." + shapes,
          {.inputs = lstm_inputs, .without = {"cell", "reset_first", "state_quantization"}})),
      returning_several(function("quantized_lstm", QuantizedLstm{},
                                 "One step of a plain LSTM, with 8-bit tensors, an int32 bias and "
                                 "a 16-bit cell. Returns the next state and cell.")),
      function("fft", Fft{},
               "The Fourier transform along an axis. The last axis holds the real and imaginary "
               "parts, or the real alone."),
      function("fft2", Fft2{}, "The same as fft, along two axes."),
      function("complex_multiply", ComplexMultiply{},
               "Multiplies arrays whose last axis holds the real and imaginary parts."),
      function("fft_convolution", FftConvolution{},
               "A 2-D convolution by way of the FFT, for large kernels.",
               {.without = {"dilations", "algorithm"}}),
  };
}

}  // namespace foveal::python
