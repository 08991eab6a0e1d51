#include "foveal/ops/normalization.hpp"
#include "cpu/engines/activation_pass.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/engines/element_rows.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/reduce.hpp"

namespace foveal::cpu {

namespace {

class BatchNormKernel final : public Kernel {
 public:
  explicit BatchNormKernel(Request& request)
      : op_(request.options<BatchNorm>()),
        activation_(isa_of(request), op_.activation),
        kernel_(kernels_for<ElementwiseKernels>(request).multiply_add),
        channels_(request.inputs[1].shape[0]),
        coefficients_(reserve<float>(2 * channels_)) {
    for (Argument& input : request.inputs) want_f32(input);
    for (Argument& statistic : std::span(request.inputs).subspan(1)) want_dense(statistic);
    want_f32(request.outputs[0]);
    Argument& x = request.inputs[0];
    Shape shape = Shape::filled(x.rank(), 1);
    shape[resolve_axis(op_.axis, x.rank())] = channels_;
    std::array<Argument, 3> operands = {x, TensorInfo(DataType::f32, shape),
                                        TensorInfo(DataType::f32, shape)};
    walk_ = ElementWalk(request.outputs[0], operands);
    x = operands[0];
  }

  void run(const RunContext& context) const override {
    float* factors = coefficients_.in(context);
    float* shifts = factors + channels_;
    for (int64_t c = 0; c < channels_; ++c) {
      factors[c] = context.input<float>(1)[c] / std::sqrt(context.input<float>(4)[c] + op_.epsilon);
      shifts[c] = context.input<float>(2)[c] - context.input<float>(3)[c] * factors[c];
    }
    const std::array<Operand, 3> inputs = {
        context.inputs[0], {as_bytes(factors)}, {as_bytes(shifts)}};
    walk_.run(context.executor, context.output(), inputs, 0.15, [&](const ElementRows& rows) {
      kernel_(rows);
      activation_.apply(static_cast<float*>(rows.out), rows.rows, rows.columns, rows.out_stride);
    });
  }

 private:
  BatchNorm op_;
  ActivationPass activation_;
  RowsKernel kernel_;
  int64_t channels_;
  Scratch<float> coefficients_;
  ElementWalk walk_;
};

class LayerNormKernel final : public Kernel {
 public:
  explicit LayerNormKernel(Request& request)
      : op_(request.options<LayerNorm>()), kernel_(kernels_for<ReduceKernels>(request).normalize) {
    Argument& x = request.inputs[0];
    Argument& out = request.outputs[0];
    const int axis = resolve_axis(op_.axis, x.rank());
    length_ = x.shape.slice(axis, x.rank()).product();
    Shape rows = x.shape.slice(0, axis);
    rows.push_back(length_);
    const auto row_strides = [&](Argument& argument) {
      want_f32(argument);
      const std::optional<Strides> strides = reshaped_strides(argument, rows);
      if (!strides || strides->back() != 1) want_dense(argument);
      return reshaped_strides(argument, rows).value();
    };
    Nest nest(x.shape.slice(0, axis), {row_strides(out), row_strides(x)});
    const Nest::Loop across = nest.take_innermost();
    tiling_ = Tiling(nest, {}, across, ceil_div(4096, length_), 0);
    for (Argument& affine : std::span(request.inputs).subspan(1)) {
      want_f32(affine);
      want_dense(affine);
    }
  }

  void run(const RunContext& context) const override {
    const Nest::Offsets& strides = tiling_.columns().strides;
    tiling_.run(context.executor, 0.2 * static_cast<double>(length_),
                [&](const Tiling::Tile& tile) {
                  kernel_({.x = context.input<float>(0) + tile.at[1],
                           .x_stride = strides[1],
                           .out = context.output<float>() + tile.at[0],
                           .out_stride = strides[0],
                           .length = length_,
                           .count = tile.columns,
                           .scale = context.input<float>(1),
                           .bias = context.input<float>(2),
                           .epsilon = op_.epsilon,
                           .centres = !op_.rms});
                });
  }

 private:
  LayerNorm op_;
  void (*kernel_)(const NormalizeRows&);
  int64_t length_ = 0;
  Tiling tiling_;
};

}  // namespace

Implementations normalization_implementations() {
  return {implement<BatchNorm, BatchNormKernel>("simd"),
          implement<LayerNorm, LayerNormKernel>("simd")};
}

}  // namespace foveal::cpu
