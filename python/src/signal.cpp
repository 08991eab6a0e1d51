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
      returning_several(function("rnn", Recurrent{Cell::rnn}, inputs,
                                 "Returns every step's state, and the last." + shapes,
                                 OPTION(Recurrent, direction), OPTION(Recurrent, activation),
                                 OPTION(Recurrent, gate_clip))),
      returning_several(function("gru", Recurrent{Cell::gru}, inputs,
                                 "Returns every step's state, and the last." + shapes,
                                 OPTION(Recurrent, direction), OPTION(Recurrent, activation),
                                 OPTION(Recurrent, gate_activation), OPTION(Recurrent, gate_clip),
                                 OPTION(Recurrent, reset_first), OPTION(Recurrent, order))),
      returning_several(
          function("lstm", Recurrent{Cell::lstm}, lstm_inputs,
                   "Returns every step's state, the last, and the last cell." + shapes,
                   OPTION(Recurrent, direction), OPTION(Recurrent, activation),
                   OPTION(Recurrent, gate_activation), OPTION(Recurrent, output_activation),
                   OPTION(Recurrent, gate_clip), OPTION(Recurrent, cell_clip),
                   OPTION(Recurrent, projection_clip), OPTION(Recurrent, coupling),
                   OPTION(Recurrent, order))),
      returning_several(function("quantized_lstm", QuantizedLstm{},
                                 {"x", "weights", "recurrent_weights", "bias", "state", "cell"},
                                 "One step of a plain LSTM, with 8-bit tensors, an int32 bias and "
                                 "a 16-bit cell. Returns the next state and cell.")),
      function("fft", Fft{}, {"x"},
               "The Fourier transform along an axis. The last axis holds the real and imaginary "
               "parts, or the real alone.",
               OPTION(Fft, axis), OPTION(Fft, inverse)),
      function("fft2", Fft2{}, {"x"}, "The same as fft, along two axes.", OPTION(Fft2, axes),
               OPTION(Fft2, inverse)),
      function("complex_multiply", ComplexMultiply{}, {"a", "b"},
               "Multiplies arrays whose last axis holds the real and imaginary parts."),
      function("fft_convolution", FftConvolution{}, {"x", "weights", "bias?"},
               "A 2-D convolution by way of the FFT, for large kernels.",
               NESTED(FftConvolution, convolution, strides),
               NESTED(FftConvolution, convolution, padding),
               NESTED(FftConvolution, convolution, groups),
               NESTED(FftConvolution, convolution, activation),
               NESTED(FftConvolution, convolution, layout)),
  };
}

}  // namespace foveal::python
