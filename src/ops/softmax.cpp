#include "foveal/ops/softmax.hpp"

#include <cmath>

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

Quantization default_quantization(DataType type, bool log) {
  const int lowest = type == DataType::i8 ? -128 : 0;
  return log ? Quantization(1.0f / 16, lowest + 255) : Quantization(1.0f / 256, lowest);
}

Outputs infer_softmax(const Softmax& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_float_or_q8(x, "x");
  resolve_axis(op.axis, x.rank());
  expect(std::isfinite(op.beta), "beta", "a finite number", op.beta);
  return {ordered_like(
      x, {x.type, x.shape,
          output_quantization(x, op.output_quantization, default_quantization(x.type, op.log))})};
}

}  // namespace

Definitions softmax_ops() {
  return {{.options = described<Softmax>,
           .inputs = {"x"},
           .infer = typed<infer_softmax>,
           .in_place = {0},
           .sizes = sizes_of_first,
           .computes_in_f32 = true}};
}

}  // namespace foveal::ops
