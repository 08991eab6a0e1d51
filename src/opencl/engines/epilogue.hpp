// What becomes of a product's sums: activation(scale × sum + beta × bias + residual), or for bytes
// their requantization.
#pragma once

#include "foveal/ops/quantized.hpp"
#include "opencl/recorder.hpp"

namespace foveal::opencl {

struct Epilogue {
  // As Epilogue in kernels/epilogue.cl.
  struct Constants {
    Activation activation = {};
    // The scale, where there is no list.
    float alpha = 1;
    float beta = 1;
    int32_t x_zero_point = 0;
    int32_t zero_point = 0;
    int32_t low = 0;
    int32_t high = 0;
  };

  Constants constants = {};
  // By channel, each in a buffer of its own or absent.
  Array scales = {};
  Array biases = {};
  Array zero_points = {};

  // For the recorder's Quantized request. The weights' zero points are those of signed bytes if the
  // kernel gets them as such.
  static Epilogue of_bytes(Recorder& recorder, bool signed_weights);

  // For a kernel whose operands have this type.
  std::string defines(DataType type) const;
};

// The options of a request's operator, or of the one within its Quantized.
template <OpOptions T>
const T* options_within(const Request& request) {
  const auto* quantized = request.op.as<Quantized>();
  return (quantized != nullptr ? quantized->op : request.op).template as<T>();
}

// Lists a function `void(Recorder&, const Options&)` for the operator within a Quantized.
template <OpOptions Options, void (*Record)(Recorder&, const Options&),
          bool (*Accepts)(const Request&)>
Implementation recorded_quantized(std::string_view name) {
  return {Quantized::name, name,
          [](const Request& request) {
            return options_within<Options>(request) != nullptr && Accepts(request);
          },
          [](Request& request) {
            return record(request, [&](Recorder& recorder) {
              Record(recorder, *options_within<Options>(request));
            });
          }};
}

}  // namespace foveal::opencl
