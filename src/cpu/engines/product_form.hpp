#pragma once

// A convolution, a deconvolution and a matmul in one form: a window slides over maps, and each
// place of it is a row of A. A matmul's maps are one pixel wide, and its window is one pixel.
// Strides here count elements.

#include "core/kernel.hpp"
#include "core/nest.hpp"
#include "ops/convolution.hpp"
#include "ops/matmul.hpp"

namespace foveal::cpu {

// The outputs of a deconvolution that share a remainder modulo the stride, a phase, are all reached
// by the same taps. Each phase is thus a small convolution of the input, and no zero is inserted or
// multiplied. The other products have one phase.
struct AxisPhase {
  // The outputs first, first + stride, and so on.
  int64_t first = 0;
  int64_t outputs = 1;
  int64_t taps = 1;
  // Where the first tap lies in the window, and how far apart they are.
  int64_t position = 0;
  int64_t spacing = 1;
  // The same among the weights.
  int64_t first_tap = 0;
  int64_t tap_step = 1;
};
using Phase = std::array<AxisPhase, 3>;

inline int64_t tap_count(const Phase& phase) {
  return phase[0].taps * phase[1].taps * phase[2].taps;
}

// The result, or something that is added to it.
struct ResultView {
  // None if there is no such input.
  DataType type = DataType::none;
  std::array<int64_t, 3> stride = {};
  int64_t column_stride = 1;
  // Its place among the inputs, and among the operands of ProductForm::images.
  size_t input = 0;
  size_t operand = 0;

  bool present() const { return type != DataType::none; }
};

struct WeightsView {
  // The number of each, and its offset.
  Nest matrices;
  int64_t group_stride = 0;
  int64_t column_stride = 0;
  int64_t channel_stride = 0;
  // Unless a filter's taps lie side by side within each channel: between taps, on each axis.
  std::optional<std::array<int64_t, 3>> tap_strides;
};

struct ProductForm {
  // The operands of `images`.
  using Operands = ops::MatMulLines;

  // Has operands staged whose strides do not allow it.
  explicit ProductForm(Request& request);

  int64_t group_inputs() const { return x.channels / groups; }

  ops::MapView x;
  ops::SlidingWindow axes;
  Nest images;
  int64_t groups = 1;
  int64_t group_columns = 0;
  std::vector<Phase> phases;
  // Between the outputs of one phase.
  std::array<int64_t, 3> phase_strides = {1, 1, 1};
  WeightsView weights;
  ResultView out;
  ResultView bias;
  ResultView residual;
  float alpha = 1;
  float beta = 1;

 private:
  void describe(const Convolution& op, Request& request);
  void describe(const Deconvolution& op, Request& request);
  void describe(const MatMul& op, Request& request);
  void describe_maps(Request& request, const ops::MapView& result, const ops::MapView& added);
};

}  // namespace foveal::cpu
