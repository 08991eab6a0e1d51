#include "cpu/kernels/elementwise.hpp"

#include <cmath>

#include "cpu/kernels/math.hpp"

namespace foveal::cpu {

namespace {

// For functions too rare in networks to earn a polynomial.
HWY_INLINE Floats each_lane(Floats x, float (*function)(float)) {
  float values[lanes];
  store(x, values);
  for (float& value : values) value = function(value);
  return load(values);
}

HWY_INLINE Floats softplus(Floats x) {
  return at_least(x, zeros()) + log1p(exp(hn::Neg(hn::Abs(x))));
}

HWY_INLINE Floats mish(Floats x) {
  // tanh(log(1 + e)) = n / (n + 2), with n = e·(e + 2).
  const Floats e = exp(at_most(x, splat(20)));
  const Floats n = e * (e + splat(2));
  return x * (n / (n + splat(2)));
}

// These two keep the sign of a zero.
HWY_INLINE Floats any_expm1(Floats x) {
  return hn::CopySign(hn::IfThenElse(x > splat(88), exp(x), expm1(x)), x);
}

HWY_INLINE Floats any_log1p(Floats x) {
  const Mask is_inside = hn::And(x > splat(-1), x < splat(infinity));
  return hn::CopySign(hn::IfThenElse(is_inside, log1p(x), log(x + splat(1))), x);
}

template <UnaryKind Kind>
HWY_INLINE Floats apply(Floats x, [[maybe_unused]] Floats alpha, [[maybe_unused]] Floats beta) {
  using K = UnaryKind;
  switch (Kind) {
    case K::identity: return x;
    case K::relu: return at_least(x, zeros());
    case K::clip: return clamp(x, alpha, beta);
    case K::leaky_relu: return hn::IfThenElse(x < zeros(), x * alpha, x);
    case K::thresholded_relu: return hn::IfThenElseZero(x > alpha, x);
    case K::elu: return hn::IfThenElse(x < zeros(), alpha * expm1(x), x);
    case K::sigmoid: return sigmoid(x);
    case K::hard_sigmoid: return clamp(hn::MulAdd(x, alpha, beta), zeros(), splat(1));
    case K::tanh: return tanh(x);
    case K::silu: return silu(x);
    case K::hard_swish: return hard_swish(x);
    case K::gelu: return gelu(x);
    case K::gelu_tanh: return x * sigmoid(x * polynomial(x * x, 1.59576912f, 0.0713548163f));
    case K::softplus: return softplus(x);
    case K::softsign: return x / (splat(1) + hn::Abs(x));
    case K::mish: return mish(x);
    case K::linear: return hn::MulAdd(x, alpha, beta);
    case K::abs: return hn::Abs(x);
    case K::negate: return hn::Neg(x);
    case K::sign: return hn::IfThenElse(hn::Abs(x) > zeros(), hn::CopySign(splat(1), x), x);
    case K::square: return x * x;
    case K::sqrt: return hn::Sqrt(x);
    case K::rsqrt: return splat(1) / hn::Sqrt(x);
    case K::reciprocal: return splat(1) / x;
    case K::exp: return exp(x);
    case K::log: return log(x);
    case K::erf: return erf(x);
    case K::floor: return hn::Floor(x);
    case K::ceil: return hn::Ceil(x);
    case K::round: return hn::Round(x);
    case K::sin: return each_lane(x, sinf);
    case K::cos: return each_lane(x, cosf);
    case K::tan: return each_lane(x, tanf);
    case K::asin: return each_lane(x, asinf);
    case K::acos: return each_lane(x, acosf);
    case K::atan: return each_lane(x, atanf);
    case K::sinh: return each_lane(x, sinhf);
    case K::cosh: return each_lane(x, coshf);
    case K::asinh: return each_lane(x, asinhf);
    case K::acosh: return each_lane(x, acoshf);
    case K::atanh: return each_lane(x, atanhf);
    case K::expm1: return any_expm1(x);
    case K::log1p: return any_log1p(x);
  }
  return x;
}

template <UnaryKind Kind>
void unary_rows(const UnaryRows& given) {
  const UnaryRows rows = given;
  for (int64_t row = 0; row < rows.rows; ++row) {
    const float* x = rows.x + row * rows.x_stride;
    float* out = rows.out + row * rows.out_stride;
    for_each_vector(rows.columns, [&](int64_t i, auto count) FOVEAL_INLINE {
      store(apply<Kind>(load(x + i, count), splat(rows.alpha), splat(rows.beta)), out + i, count);
    });
  }
}

template <size_t... Kinds>
UnaryKernel pick_unary(UnaryKind kind, std::index_sequence<Kinds...> /*all*/) {
  static constexpr UnaryKernel kernels[] = {unary_rows<static_cast<UnaryKind>(Kinds)>...};
  return kernels[static_cast<size_t>(kind)];
}

UnaryKernel unary(UnaryKind kind) {
  return pick_unary(kind, std::make_index_sequence<static_cast<size_t>(UnaryKind::log1p) + 1>());
}

// One row of an input. A broadcast one is read once.
template <bool Steps>
class Row {
 public:
  HWY_INLINE Row(const RowOperand& operand, int64_t row)
      : data_(static_cast<const float*>(operand.data) + row * operand.stride),
        value_(Steps ? zeros() : splat(*data_)) {}
  template <class Count>
  HWY_INLINE Floats at(int64_t i, Count count) const {
    return Steps ? load(data_ + i, count) : value_;
  }

 private:
  const float* data_;
  Floats value_;
};

template <class Count>
HWY_INLINE void write(Floats v, void* out, int64_t at, Count count) {
  store(v, static_cast<float*>(out) + at, count);
}

template <class Count>
HWY_INLINE void write(Mask mask, void* out, int64_t at, Count count) {
  const hn::Rebind<uint8_t, decltype(ints)> bytes;
  uint8_t flags[lanes];
  hn::StoreU(hn::DemoteTo(bytes, hn::IfThenElseZero(hn::RebindMask(ints, mask), hn::Set(ints, 1))),
             bytes, flags);
  std::memcpy(static_cast<uint8_t*>(out) + at, flags, count);
}

// Function takes two inputs, or three.
template <class Function, bool FirstSteps, bool OthersStep>
void combine_rows(const ElementRows rows) {
  constexpr bool binary = std::is_invocable_v<Function, Floats, Floats>;
  for (int64_t row = 0; row < rows.rows; ++row) {
    const Row<FirstSteps> a(rows.inputs[0], row);
    const Row<OthersStep> b(rows.inputs[1], row);
    const Row<OthersStep> c(rows.inputs[binary ? 1 : 2], row);
    for_each_vector(rows.columns, [&](int64_t i, auto count) FOVEAL_INLINE {
      if constexpr (binary) {
        write(Function{}(a.at(i, count), b.at(i, count)), rows.out, row * rows.out_stride + i,
              count);
      } else {
        write(Function{}(a.at(i, count), b.at(i, count), c.at(i, count)), rows.out,
              row * rows.out_stride + i, count);
      }
    });
  }
}

template <class Function>
constexpr RowsKernel combine(Function /*stateless*/) {
  return [](const ElementRows& rows) {
    const bool others = rows.inputs[1].step != 0;
    if (rows.inputs[0].step != 0) {
      return (others ? combine_rows<Function, true, true>
                     : combine_rows<Function, true, false>)(rows);
    }
    (others ? combine_rows<Function, false, true> : combine_rows<Function, false, false>)(rows);
  };
}

RowsKernel binary(BinaryKind kind) {
  using K = BinaryKind;
  switch (kind) {
    case K::add: return combine([](Floats a, Floats b) { return a + b; });
    case K::subtract: return combine([](Floats a, Floats b) { return a - b; });
    case K::multiply: return combine([](Floats a, Floats b) { return a * b; });
    case K::divide: return combine([](Floats a, Floats b) { return a / b; });
    case K::minimum: return combine([](Floats a, Floats b) { return minimum(a, b); });
    case K::maximum: return combine([](Floats a, Floats b) { return maximum(a, b); });
    case K::squared_difference:
      return combine([](Floats a, Floats b) { return (a - b) * (a - b); });
    case K::prelu:
      return combine([](Floats a, Floats b) { return hn::IfThenElse(a < zeros(), a * b, a); });
    case K::equal: return combine([](Floats a, Floats b) { return a == b; });
    case K::not_equal: return combine([](Floats a, Floats b) { return hn::Not(a == b); });
    case K::less: return combine([](Floats a, Floats b) { return a < b; });
    case K::less_equal: return combine([](Floats a, Floats b) { return a <= b; });
    case K::greater: return combine([](Floats a, Floats b) { return a > b; });
    case K::greater_equal: return combine([](Floats a, Floats b) { return a >= b; });
    default: return nullptr;
  }
}

constexpr RowsKernel multiply_add =
    combine([](Floats a, Floats b, Floats c) { return hn::MulAdd(a, b, c); });

// With constant steps and a mask in place of a branch, the compiler vectorises this for any size.
template <class Word, int AStep, int BStep>
void select_rows(const ElementRows rows) {
  for (int64_t row = 0; row < rows.rows; ++row) {
    const auto* condition =
        static_cast<const uint8_t*>(rows.inputs[0].data) + row * rows.inputs[0].stride;
    const Word* a = static_cast<const Word*>(rows.inputs[1].data) + row * rows.inputs[1].stride;
    const Word* b = static_cast<const Word*>(rows.inputs[2].data) + row * rows.inputs[2].stride;
    Word* out = static_cast<Word*>(rows.out) + row * rows.out_stride;
    const auto choose = [&](int64_t i, uint8_t flag) FOVEAL_INLINE {
      const auto mask = static_cast<Word>(flag != 0 ? -1 : 0);
      out[i] = (a[i * AStep] & mask) | (b[i * BStep] & ~mask);
    };
    if (rows.inputs[0].step == 0) {
      for (int64_t i = 0; i < rows.columns; ++i) choose(i, *condition);
    } else {
      for (int64_t i = 0; i < rows.columns; ++i) choose(i, condition[i]);
    }
  }
}

template <class Word>
void select_words(const ElementRows& rows) {
  const bool b_steps = rows.inputs[2].step != 0;
  if (rows.inputs[1].step != 0) {
    return (b_steps ? select_rows<Word, 1, 1> : select_rows<Word, 1, 0>)(rows);
  }
  (b_steps ? select_rows<Word, 0, 1> : select_rows<Word, 0, 0>)(rows);
}

RowsKernel select(int64_t size) {
  return size == 1   ? select_words<uint8_t>
         : size == 2 ? select_words<uint16_t>
         : size == 4 ? select_words<uint32_t>
                     : select_words<uint64_t>;
}

constexpr ElementwiseKernels table = {unary, binary, multiply_add, select};

}  // namespace

template <Isa isa>
const ElementwiseKernels& ElementwiseKernels::compiled() {
  return table;
}
template const ElementwiseKernels& ElementwiseKernels::compiled<this_isa>();

}  // namespace foveal::cpu
