#include "cpu/kernels/scalable/streaming.hpp"

#include <hwy/highway.h>

namespace foveal::cpu {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

static_assert(HWY_TARGET == HWY_SVE,
              "these compiler flags made Highway choose another instruction set");

constexpr hn::ScalableTag<float> floats;
using Floats = hn::Vec<decltype(floats)>;

// Writes `value(i, mask)` along a row. Lanes outside the mask are neither read nor written.
template <class Value>
HWY_INLINE void write_row(float* out, int64_t size, const Value& value) {
  for (int64_t i = 0; i < size; i += static_cast<int64_t>(hn::Lanes(floats))) {
    const auto mask = svwhilelt_b32_s64(i, size);
    hn::BlendedStore(value(i, mask), mask, floats, out + i);
  }
}

// Comparisons keep a NaN.
HWY_INLINE Floats clipped(Floats x, float low, float high) {
  const Floats raised = hn::IfThenElse(hn::Le(x, hn::Set(floats, low)), hn::Set(floats, low), x);
  return hn::IfThenElse(hn::Gt(raised, hn::Set(floats, high)), hn::Set(floats, high), raised);
}

template <UnaryKind Kind>
HWY_INLINE Floats apply(Floats x, float alpha, float beta) {
  using enum UnaryKind;
  const auto line = [&](float slope, float offset) {
    return hn::MulAdd(x, hn::Set(floats, slope), hn::Set(floats, offset));
  };
  if constexpr (Kind == relu) return clipped(x, 0, __builtin_inff());
  if constexpr (Kind == clip) return clipped(x, alpha, beta);
  if constexpr (Kind == leaky_relu) {
    return hn::IfThenElse(hn::Lt(x, hn::Zero(floats)), hn::Mul(x, hn::Set(floats, alpha)), x);
  }
  if constexpr (Kind == hard_sigmoid) return clipped(line(alpha, beta), 0, 1);
  return line(alpha, beta);
}

template <UnaryKind Kind>
void unary_rows(const UnaryRows& given) {
  const UnaryRows rows = given;
  for (int64_t row = 0; row < rows.rows; ++row) {
    const float* x = rows.x + row * rows.x_stride;
    write_row(rows.out + row * rows.out_stride, rows.columns, [&](int64_t i, auto mask) {
      return apply<Kind>(hn::MaskedLoad(mask, floats, x + i), rows.alpha, rows.beta);
    });
  }
}

template <BinaryKind Kind>
void binary_rows(const ElementRows& given) {
  const ElementRows rows = given;
  for (int64_t row = 0; row < rows.rows; ++row) {
    write_row(static_cast<float*>(rows.out) + row * rows.out_stride, rows.columns,
              [&](int64_t i, auto mask) {
                const auto operand = [&](const RowOperand& input) {
                  const float* first = static_cast<const float*>(input.data) + row * input.stride;
                  return input.step == 0 ? hn::Set(floats, *first)
                                         : hn::MaskedLoad(mask, floats, first + i);
                };
                const Floats a = operand(rows.inputs[0]);
                const Floats b = operand(rows.inputs[1]);
                using enum BinaryKind;
                return Kind == add        ? hn::Add(a, b)
                       : Kind == subtract ? hn::Sub(a, b)
                       : Kind == multiply ? hn::Mul(a, b)
                                          : hn::Div(a, b);
              });
  }
}

}  // namespace

UnaryKernel scalable_unary(UnaryKind kind) {
  using enum UnaryKind;
  switch (kind) {
    case relu: return unary_rows<relu>;
    case clip: return unary_rows<clip>;
    case leaky_relu: return unary_rows<leaky_relu>;
    case hard_sigmoid: return unary_rows<hard_sigmoid>;
    case linear: return unary_rows<linear>;
    default: return nullptr;
  }
}

RowsKernel scalable_binary(BinaryKind kind) {
  using enum BinaryKind;
  switch (kind) {
    case add: return binary_rows<add>;
    case subtract: return binary_rows<subtract>;
    case multiply: return binary_rows<multiply>;
    case divide: return binary_rows<divide>;
    default: return nullptr;
  }
}

}  // namespace foveal::cpu
