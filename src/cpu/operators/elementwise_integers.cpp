#include <cstring>
#include <numeric>

#include "cpu/engines/copy.hpp"
#include "cpu/engines/element_rows.hpp"
#include "cpu/engines/integer_terms.hpp"
#include "cpu/engines/stage_lists.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/quantized.hpp"
#include "cpu/kernels/vision/pixels.hpp"
#include "foveal/ops/resize.hpp"
#include "tables/integers.hpp"

namespace foveal::cpu {

namespace {

// Every result is worked out beforehand, in doubles.
class TableKernel final : public LoopKernel {
 public:
  explicit TableKernel(Request& request)
      : kernels_(kernels_for<PixelKernels>(request)), size_(size_of(request.inputs[0].type)) {
    const auto* given = request.op.as<ops::ByteTable>();
    table_ = given != nullptr ? given->entries : tabulate(request);
    if (may_overlap_itself(request.inputs[0])) {
      want_order(request.inputs[0], memory_order(request.outputs[0]));
    }
    walk_ = ElementWalk(isa_of(request), request.outputs[0], request.inputs);
  }

  void run(const RunContext& context) const override {
    walk_.run(context.executor, context.output(), context.inputs, size_ == 1 ? 0.04 : 0.5,
              [&](const ElementRows& rows) {
                if (size_ == 1) {
                  return kernels_.look_up(
                      reinterpret_cast<const uint8_t*>(table_.raw_data()),
                      {static_cast<const uint8_t*>(rows.inputs[0].data), rows.inputs[0].stride,
                       static_cast<uint8_t*>(rows.out), rows.out_stride, rows.rows, rows.columns});
                }
                const auto* entries = reinterpret_cast<const uint16_t*>(table_.raw_data());
                for (int64_t row = 0; row < rows.rows; ++row) {
                  const uint16_t* x = static_cast<const uint16_t*>(rows.inputs[0].data) +
                                      row * rows.inputs[0].stride;
                  std::transform(x, x + rows.columns,
                                 static_cast<uint16_t*>(rows.out) + row * rows.out_stride,
                                 [&](uint16_t bits) { return entries[bits]; });
                }
              });
  }

 private:
  Tensor tabulate(const Request& request) const {
    const TensorInfo& x = request.inputs[0];
    const TensorInfo& out = request.outputs[0];
    const int64_t count = int64_t{1} << 8 * size_;
    const int64_t first_negative =
        x.type == DataType::i8 || x.type == DataType::i16 ? count / 2 : count;
    std::vector<double> values;
    for (int64_t bits = 0; bits < count; ++bits) {
      const int64_t steps =
          (bits < first_negative ? bits : bits - count) - x.quantization.zero_point();
      values.push_back(static_cast<double>(steps) * x.quantization.scale());
    }
    const Unary& op = *inner_options<Unary>(request);
    kernels_for<ElementwiseKernels>(request).unary_f64(op.kind)(
        {1, count, values.data(), 0, values.data(), 0, op.alpha, op.beta});
    return restated(request, Tensor::view(values.data(), {count}),
                    {out.type, {count}, out.quantization});
  }

  const PixelKernels& kernels_;
  int64_t size_;
  Tensor table_;
  ElementWalk walk_;
};

class BlendKernel final : public LoopKernel {
 public:
  explicit BlendKernel(Request& request)
      : kernels_(kernels_for<QuantizedKernels>(request)),
        type_(request.outputs[0].type),
        walk_(isa_of(request), request.outputs[0], request.inputs),
        blend_(blend_of(request)) {}

  void run(const RunContext& context) const override {
    walk_.run(context.executor, context.output(), context.inputs, 0.06,
              [&](const ElementRows& rows) { kernels_.blend(type_, blend_, rows); });
  }

 private:
  const QuantizedKernels& kernels_;
  DataType type_;
  ElementWalk walk_;
  IntegerBlend blend_;
};

class OutputStageKernel final : public LoopKernel {
 public:
  explicit OutputStageKernel(Request& request)
      : kernels_(kernels_for<QuantizedKernels>(request)),
        columns_(request.inputs[0].shape.back()),
        rows_(request.inputs[0].elements() / columns_),
        lists_(request.options<OutputStage>(), columns_) {
    std::for_each(request.inputs.begin(), request.inputs.end(), want_dense);
    want_dense(request.outputs[0]);
  }

  void run(const RunContext& context) const override {
    const StageColumns stage = lists_.columns();
    parallel_for(context.executor, rows_, 10 + 0.3 * static_cast<double>(columns_),
                 [&](Window rows, int /*worker*/) {
                   for (int64_t row = rows.begin; row < rows.end; ++row) {
                     kernels_.output_stage(stage, context.input<int32_t>(0) + row * columns_,
                                           context.input<int32_t>(1),
                                           context.output() + row * columns_ * size_of(stage.type),
                                           columns_);
                   }
                 });
  }

 private:
  const QuantizedKernels& kernels_;
  int64_t columns_;
  int64_t rows_;
  StageLists lists_;
};

class ReinterpretKernel final : public LoopKernel {
 public:
  explicit ReinterpretKernel(Request& request)
      : copy_(isa_of(request), request.inputs[0],
              request.inputs[0].with_strides(request.outputs[0].strides)) {}
  void run(const RunContext& context) const override {
    copy_.run(context.executor, context.input(0), context.output());
  }

 private:
  StridedCopy copy_;
};

// The float kernel converts at both ends already, and fuses no multiply.
bool is_resize(const Request& request) {
  Request inner = request;
  inner.op = request.options<Quantized>().op;
  return inner.op.as<Resize>() != nullptr && !request.inputs[0].quantization.is_per_channel() &&
         request.backend.choose(inner) != nullptr;
}

std::unique_ptr<Kernel> configure_resize(Request& request) {
  request.op = Op(request.options<Quantized>().op);
  return request.backend.choose(request)->configure(request);
}

}  // namespace

Implementations integer_elementwise_implementations() {
  return {implement<ops::ByteTable, TableKernel>("table"),
          implement<Quantized, TableKernel>("table", is_tabulated),
          implement<Quantized, BlendKernel>("integers", is_blend),
          {Quantized::name, "separable", is_resize, configure_resize},
          implement<OutputStage, OutputStageKernel>("simd"),
          implement<Reinterpret, ReinterpretKernel>("copy"),
          implement<BitCast, ReinterpretKernel>("copy")};
}

}  // namespace foveal::cpu
