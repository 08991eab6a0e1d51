#include "ops/elementwise.hpp"
#include "cpu/engines/activation_pass.hpp"
#include "cpu/engines/element_rows.hpp"
#include "cpu/engines/plain_elementwise.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/scalable/streaming.hpp"
#include "ops/fusions.hpp"

namespace foveal::cpu {

namespace {

bool is_vectorised(const Request& request) {
  const auto* binary = request.op.as<Binary>();
  return working_type(request.inputs[0].type) == DataType::f32 &&
         (binary == nullptr ||
          kernels_for<ElementwiseKernels>(request).binary(binary->kind) != nullptr);
}

UnaryKernel unary_kernel(const Request& request, UnaryKind kind) {
#if defined(__aarch64__)
  if (full_isa_of(request) == Isa::sve && scalable_unary(kind) != nullptr) {
    return scalable_unary(kind);
  }
#endif
  return kernels_for<ElementwiseKernels>(request).unary(kind);
}

RowsKernel binary_kernel(const Request& request, BinaryKind kind) {
#if defined(__aarch64__)
  if (full_isa_of(request) == Isa::sve && scalable_binary(kind) != nullptr) {
    return scalable_binary(kind);
  }
#endif
  return kernels_for<ElementwiseKernels>(request).binary(kind);
}

// The walk itself converts floats of 16 bits.
void want_working_type(Argument& operand, DataType type) {
  if (type != DataType::f32 || !is_float(operand.type)) want_type(operand, type);
}

class UnaryOperator final : public Kernel {
 public:
  explicit UnaryOperator(Request& request)
      : op_(request.options<Unary>()), type_(working_type(request.inputs[0].type)) {
    Argument& x = request.inputs[0];
    want_working_type(x, type_);
    want_working_type(request.outputs[0], type_);
    // The kernels take no repeated values.
    if (may_overlap_itself(x)) want_order(x, memory_order(request.outputs[0]));
    walk_ = ElementWalk(request, request.outputs[0], request.inputs);
    if (type_ == DataType::f32) kernel_ = unary_kernel(request, op_.kind);
  }

  void run(const RunContext& context) const override {
    walk_.run(context.executor, context.output(), context.inputs, kernel_ != nullptr ? 0.2 : 3,
              [&](const ElementRows& rows) {
                if (kernel_ == nullptr) return plain_unary(op_, type_, rows);
                kernel_({rows.rows, rows.columns, static_cast<const float*>(rows.inputs[0].data),
                         rows.inputs[0].stride, static_cast<float*>(rows.out), rows.out_stride,
                         op_.alpha, op_.beta});
              });
  }

 private:
  Unary op_;
  DataType type_;
  ElementWalk walk_;
  UnaryKernel kernel_ = nullptr;
};

class BinaryOperator final : public Kernel {
 public:
  explicit BinaryOperator(Request& request)
      : op_(request.options<Binary>()),
        type_(working_type(request.inputs[0].type)),
        activation_(isa_of(request), op_.activation),
        kernel_(is_vectorised(request) ? binary_kernel(request, op_.kind)
                                       : plain_binary(op_.kind, type_)) {
    for (Argument& input : request.inputs) want_working_type(input, type_);
    if (!ops::is_comparison(op_.kind)) want_working_type(request.outputs[0], type_);
    walk_ = ElementWalk(request, request.outputs[0], request.inputs);
  }

  void run(const RunContext& context) const override {
    walk_.run(context.executor, context.output(), context.inputs, type_ == DataType::f32 ? 0.15 : 1,
              [&](const ElementRows& rows) {
                kernel_(rows);
                if (ops::is_identity(op_.activation)) return;
                if (type_ == DataType::f32) {
                  return activation_.apply(static_cast<float*>(rows.out), rows.rows, rows.columns,
                                           rows.out_stride);
                }
                plain_unary(op_.activation, type_,
                            {rows.rows,
                             rows.columns,
                             {{rows.out, rows.out_stride, 1}},
                             rows.out,
                             rows.out_stride});
              });
  }

 private:
  Binary op_;
  DataType type_;
  ActivationPass activation_;
  RowsKernel kernel_;
  ElementWalk walk_;
};

class GatedOperator final : public Kernel {
 public:
  explicit GatedOperator(Request& request)
      : activation_(request.options<ops::Gated>().activation),
        activate_(unary_kernel(request, activation_.kind)),
        multiply_(binary_kernel(request, BinaryKind::multiply)) {
    Argument& gate = request.inputs[0];
    if (may_overlap_itself(gate)) want_order(gate, memory_order(request.outputs[0]));
    walk_ = ElementWalk(request, request.outputs[0], request.inputs);
  }

  void run(const RunContext& context) const override {
    walk_.run(context.executor, context.output(), context.inputs, 0.3, [&](ElementRows rows) {
      activate_({rows.rows, rows.columns, static_cast<const float*>(rows.inputs[0].data),
                 rows.inputs[0].stride, static_cast<float*>(rows.out), rows.out_stride,
                 activation_.alpha, activation_.beta});
      rows.inputs[0] = {rows.out, rows.out_stride, 1};
      multiply_(rows);
    });
  }

 private:
  Activation activation_;
  UnaryKernel activate_;
  RowsKernel multiply_;
  ElementWalk walk_;
};

class SelectOperator final : public Kernel {
 public:
  explicit SelectOperator(Request& request)
      : kernel_(kernels_for<ElementwiseKernels>(request).select(size_of(request.outputs[0].type))),
        walk_(request.outputs[0], request.inputs) {}
  void run(const RunContext& context) const override {
    walk_.run(context.executor, context.output(), context.inputs, 0.2, kernel_);
  }

 private:
  RowsKernel kernel_;
  ElementWalk walk_;
};

}  // namespace

Implementations elementwise_implementations() {
  return {implement<Unary, UnaryOperator>("simd", is_vectorised),
          implement<Unary, UnaryOperator>("plain"),
          implement<Binary, BinaryOperator>("simd", is_vectorised),
          implement<Binary, BinaryOperator>("plain"),
          implement<ops::Gated, GatedOperator>("simd"),
          implement<Select, SelectOperator>("simd")};
}

}  // namespace foveal::cpu
