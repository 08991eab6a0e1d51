#include "ops/elementwise.hpp"
#include "cpu/engines/activation_pass.hpp"
#include "cpu/engines/element_rows.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/integers.hpp"
#include "cpu/kernels/scalable/streaming.hpp"
#include "ops/fusions.hpp"

namespace foveal::cpu {

namespace {

UnaryKernel unary_kernel(const Request& request, UnaryKind kind) {
#if defined(__aarch64__)
  if (full_isa_of(request) == Isa::sve && scalable_unary(kind) != nullptr) {
    return scalable_unary(kind);
  }
#endif
  return kernels_for<ElementwiseKernels>(request).unary(kind);
}

RowsKernel binary_kernel(const Request& request, BinaryKind kind, DataType type = DataType::f32) {
#if defined(__aarch64__)
  if (type == DataType::f32 && full_isa_of(request) == Isa::sve &&
      scalable_binary(kind) != nullptr) {
    return scalable_binary(kind);
  }
#endif
  return binary_rows(isa_of(request), kind, type);
}

// Of floats, with the activation's parameters.
template <class T>
void apply_unary(UnaryKernelOf<T> kernel, const Activation& op, const ElementRows& rows) {
  kernel({rows.rows, rows.columns, static_cast<const T*>(rows.inputs[0].data),
          rows.inputs[0].stride, static_cast<T*>(rows.out), rows.out_stride, op.alpha, op.beta});
}

// In nanoseconds an element, for what only memory limits.
double element_cost(DataType type) { return 0.04 * static_cast<double>(size_of(type)); }

class UnaryOperator final : public LoopKernel {
 public:
  explicit UnaryOperator(Request& request)
      : op_(request.options<Unary>()), type_(working_type(request.inputs[0].type)) {
    Argument& x = request.inputs[0];
    // The kernels take no repeated values.
    if (may_overlap_itself(x)) want_order(x, memory_order(request.outputs[0]));
    walk_ = ElementWalk(request, request.outputs[0], request.inputs);
    if (type_ == DataType::f32) {
      of_floats_ = unary_kernel(request, op_.kind);
    } else if (type_ == DataType::f64) {
      of_doubles_ = kernels_for<ElementwiseKernels>(request).unary_f64(op_.kind);
    } else {
      of_integers_ = kernels_for<IntegerKernels>(request).unary(op_.kind, type_);
    }
  }

  void run(const RunContext& context) const override {
    walk_.run(context.executor, context.output(), context.inputs, 1.25 * element_cost(type_),
              [&](const ElementRows& rows) {
                if (of_floats_ != nullptr) return apply_unary(of_floats_, op_, rows);
                of_doubles_ != nullptr ? apply_unary(of_doubles_, op_, rows) : of_integers_(rows);
              });
  }

 private:
  Unary op_;
  DataType type_;
  ElementWalk walk_;
  UnaryKernel of_floats_ = nullptr;
  UnaryKernelOf<double> of_doubles_ = nullptr;
  RowsKernel of_integers_ = nullptr;
};

// What changes only the sign of 16-bit floats works on their bits.
class SignOperator final : public LoopKernel {
 public:
  explicit SignOperator(Request& request) {
    const UnaryKind kind = request.options<Unary>().kind;
    kernel_ =
        binary_rows(isa_of(request),
                    kind == UnaryKind::negate ? BinaryKind::bitwise_xor : BinaryKind::bitwise_and,
                    DataType::u16);
    mask_ = kind == UnaryKind::negate ? 0x8000 : kind == UnaryKind::abs ? 0x7fff : 0xffff;
    walk_ = ElementWalk(isa_of(request), request.outputs[0], request.inputs);
  }

  static bool accepts(const Request& request) {
    const UnaryKind kind = request.options<Unary>().kind;
    const DataType type = request.inputs[0].type;
    return is_float(type) && size_of(type) == 2 && request.outputs[0].type == type &&
           (kind == UnaryKind::identity || kind == UnaryKind::abs || kind == UnaryKind::negate);
  }

  void run(const RunContext& context) const override {
    walk_.run(context.executor, context.output(), context.inputs, element_cost(DataType::u16),
              [&](ElementRows rows) {
                rows.inputs[1] = {&mask_, 0, 0};
                kernel_(rows);
              });
  }

 private:
  RowsKernel kernel_;
  uint16_t mask_;
  ElementWalk walk_;
};

class BinaryOperator final : public LoopKernel {
 public:
  explicit BinaryOperator(Request& request)
      : op_(request.options<Binary>()),
        type_(working_type(request.inputs[0].type)),
        activation_(isa_of(request), op_.activation),
        activate_doubles_(kernels_for<ElementwiseKernels>(request).unary_f64(op_.activation.kind)),
        kernel_(binary_kernel(request, op_.kind, type_)),
        walk_(request, request.outputs[0], request.inputs) {}

  void run(const RunContext& context) const override {
    walk_.run(context.executor, context.output(), context.inputs, element_cost(type_),
              [&](ElementRows rows) {
                kernel_(rows);
                if (ops::is_identity(op_.activation)) return;
                if (type_ == DataType::f32) {
                  return activation_.apply(static_cast<float*>(rows.out), rows.rows, rows.columns,
                                           rows.out_stride);
                }
                rows.inputs[0] = {rows.out, rows.out_stride, 1};
                apply_unary(activate_doubles_, op_.activation, rows);
              });
  }

 private:
  Binary op_;
  DataType type_;
  ActivationPass activation_;
  UnaryKernelOf<double> activate_doubles_;
  RowsKernel kernel_;
  ElementWalk walk_;
};

class GatedOperator final : public LoopKernel {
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
      apply_unary(activate_, activation_, rows);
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

class SelectOperator final : public LoopKernel {
 public:
  explicit SelectOperator(Request& request)
      : kernel_(kernels_for<ElementwiseKernels>(request).select(size_of(request.outputs[0].type))),
        walk_(isa_of(request), request.outputs[0], request.inputs) {}
  void run(const RunContext& context) const override {
    walk_.run(context.executor, context.output(), context.inputs, 0.2, kernel_);
  }

 private:
  RowsKernel kernel_;
  ElementWalk walk_;
};

}  // namespace

Implementations elementwise_implementations() {
  return {implement<Unary, SignOperator>("bits", SignOperator::accepts).with_priority(1),
          implement<Unary, UnaryOperator>("simd"), implement<Binary, BinaryOperator>("simd"),
          implement<ops::Gated, GatedOperator>("simd"), implement<Select, SelectOperator>("simd")};
}

}  // namespace foveal::cpu
