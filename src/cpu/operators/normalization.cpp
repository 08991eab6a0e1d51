#include "foveal/ops/normalization.hpp"
#include "cpu/engines/activation_pass.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/engines/element_rows.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/reduce.hpp"
#include "ops/fusions.hpp"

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
    for (Argument& statistic : std::span(request.inputs).subspan(1)) {
      want_f32(statistic);
      want_dense(statistic);
    }
    Argument& x = request.inputs[0];
    Shape shape = Shape::filled(x.rank(), 1);
    shape[resolve_axis(op_.axis, x.rank())] = channels_;
    std::array<Argument, 3> operands = {x, TensorInfo(DataType::f32, shape),
                                        TensorInfo(DataType::f32, shape)};
    walk_ = ElementWalk(request, request.outputs[0], operands);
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

// Also serves an AddNorm, whose rows are normalised while their sums are in the cache.
class LayerNormKernel final : public LoopKernel {
 public:
  explicit LayerNormKernel(Request& request)
      : kernel_(kernels_for<ReduceKernels>(request).normalize) {
    const auto* fused = request.op.as<ops::AddNorm>();
    op_ = fused != nullptr ? fused->norm : request.options<LayerNorm>();
    if (fused != nullptr) add_ = kernels_for<ElementwiseKernels>(request).binary(BinaryKind::add);
    const Shape shape = request.inputs[0].shape;
    const int axis = resolve_axis(op_.axis, shape.size());
    length_ = shape.slice(axis, shape.size()).product();
    Shape rows = shape.slice(0, axis);
    rows.push_back(length_);
    const auto row_strides = [&](Argument& argument) {
      const std::optional<Strides> strides = reshaped_strides(argument, rows);
      if (!strides || strides->back() != 1) want_dense(argument);
      return reshaped_strides(argument, rows).value();
    };
    for (Argument& input : request.inputs) want_f32(input);
    if (fused != nullptr) want_f32(request.outputs[1]);
    if (request.outputs[0].type != DataType::bf16) want_f32(request.outputs[0]);
    out_type_ = request.outputs[0].type;
    const Strides out = row_strides(request.outputs[0]);
    const Strides x = row_strides(request.inputs[0]);
    Nest nest(shape.slice(0, axis), {out, x, fused != nullptr ? row_strides(request.inputs[1]) : x,
                                     fused != nullptr ? row_strides(request.outputs[1]) : x});
    const Nest::Loop across = nest.take_innermost();
    tiling_ = Tiling(nest, {}, across, ceil_div(4096, length_), 0);
    for (Argument& affine : std::span(request.inputs).last(2)) want_dense(affine);
  }

  void run(const RunContext& context) const override {
    const Nest::Offsets& strides = tiling_.columns().strides;
    const size_t scale = context.inputs.size() - 2;
    tiling_.run(context.executor, 0.2 * static_cast<double>(length_),
                [&](const Tiling::Tile& tile) {
                  const float* x = context.input<float>(0) + tile.at[of_x];
                  if (add_ != nullptr) {
                    float* sum = context.output<float>(1) + tile.at[of_sum];
                    add_({tile.columns,
                          length_,
                          {{x, strides[of_x], 1},
                           {context.input<float>(1) + tile.at[of_addend], strides[of_addend], 1}},
                          sum,
                          strides[of_sum]});
                    x = sum;
                  }
                  kernel_({.x = x,
                           .x_stride = strides[of_sum],
                           .out = context.output() + tile.at[of_out] * size_of(out_type_),
                           .out_type = out_type_,
                           .out_stride = strides[of_out],
                           .length = length_,
                           .count = tile.columns,
                           .scale = context.input<float>(scale),
                           .bias = context.input<float>(scale + 1),
                           .epsilon = op_.epsilon,
                           .centres = !op_.rms});
                });
  }

 private:
  // The operands of `tiling_`. Without a sum, the last two are x.
  enum : size_t { of_out, of_x, of_addend, of_sum };

  LayerNorm op_;
  RowsKernel add_ = nullptr;
  void (*kernel_)(const NormalizeRows&);
  DataType out_type_ = DataType::f32;
  int64_t length_ = 0;
  Tiling tiling_;
};

}  // namespace

Implementations normalization_implementations() {
  return {implement<BatchNorm, BatchNormKernel>("simd"),
          implement<LayerNorm, LayerNormKernel>("simd"),
          implement<ops::AddNorm, LayerNormKernel>("simd")};
}

}  // namespace foveal::cpu
