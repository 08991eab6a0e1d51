#include "cpu/engines/plain_elementwise.hpp"

#include <cmath>
#include <numbers>

#include "core/elements.hpp"

namespace foveal::cpu {

namespace {

template <class T>
const T* row_of(const RowOperand& operand, int64_t row) {
  return static_cast<const T*>(operand.data) + row * operand.stride;
}

template <class T, class Function>
void map_rows(const ElementRows& given, const Function& function) {
  const ElementRows rows = given;
  using Result = decltype(function(T{}, T{}));
  for (int64_t row = 0; row < rows.rows; ++row) {
    const T* a = row_of<T>(rows.inputs[0], row);
    const T* b = row_of<T>(rows.inputs[1], row);
    Result* out = static_cast<Result*>(rows.out) + row * rows.out_stride;
    for (int64_t i = 0; i < rows.columns; ++i) {
      out[i] = function(a[i * rows.inputs[0].step], b[i * rows.inputs[1].step]);
    }
  }
}

template <class T, class Function>
RowsKernel loop(Function /*stateless*/) {
  return [](const ElementRows& rows) { map_rows<T>(rows, Function{}); };
}

template <class T>
bool is_negative(T value) {
  if constexpr (std::is_signed_v<T>) return value < 0;
  return false;
}

template <class T>
T with_sign_of_divisor(T rest, T divisor) {
  return rest != 0 && is_negative(rest) != is_negative(divisor) ? rest + divisor : rest;
}

template <class T>
RowsKernel comparison(BinaryKind kind) {
  switch (kind) {
    case BinaryKind::equal: return loop<T>(std::equal_to<T>());
    case BinaryKind::not_equal: return loop<T>(std::not_equal_to<T>());
    case BinaryKind::less: return loop<T>(std::less<T>());
    case BinaryKind::less_equal: return loop<T>(std::less_equal<T>());
    case BinaryKind::greater: return loop<T>(std::greater<T>());
    default: return loop<T>(std::greater_equal<T>());
  }
}

template <std::floating_point T>
RowsKernel binary(BinaryKind kind) {
  switch (kind) {
    case BinaryKind::add: return loop<T>(std::plus<T>());
    case BinaryKind::subtract: return loop<T>(std::minus<T>());
    case BinaryKind::multiply: return loop<T>(std::multiplies<T>());
    case BinaryKind::divide: return loop<T>(std::divides<T>());
    case BinaryKind::minimum:
      return loop<T>([](T a, T b) { return a < b || std::isnan(a) ? a : b; });
    case BinaryKind::maximum:
      return loop<T>([](T a, T b) { return a > b || std::isnan(a) ? a : b; });
    case BinaryKind::squared_difference: return loop<T>([](T a, T b) { return (a - b) * (a - b); });
    case BinaryKind::prelu: return loop<T>([](T a, T b) { return a < 0 ? a * b : a; });
    case BinaryKind::power: return loop<T>([](T a, T b) { return std::pow(a, b); });
    case BinaryKind::fmod: return loop<T>([](T a, T b) { return std::fmod(a, b); });
    case BinaryKind::remainder:
      return loop<T>(
          [](T a, T b) { return std::copysign(with_sign_of_divisor(std::fmod(a, b), b), b); });
    default: return comparison<T>(kind);
  }
}

template <std::integral T>
T power(T base, T exponent) {
  using Bits = std::make_unsigned_t<T>;
  if (is_negative(exponent) && base != 1 && base != T(-1)) return 0;
  Bits result = 1;
  for (auto factor = Bits(base), left = Bits(exponent); left != 0; left /= 2, factor *= factor) {
    if (left % 2 == 1) result *= factor;
  }
  return T(result);
}

// Division traps on 0, and on the lowest value over −1.
template <std::integral T>
T truncated_rest(T a, T b) {
  return b == 0 || (is_negative(b) && b == T(-1)) ? 0 : a % b;
}

template <std::integral T>
RowsKernel binary(BinaryKind kind) {
  // Unsigned arithmetic wraps, where signed overflow is undefined.
  using Bits = std::make_unsigned_t<T>;
  constexpr Bits width = 8 * sizeof(T);
  switch (kind) {
    case BinaryKind::add: return loop<Bits>(std::plus<Bits>());
    case BinaryKind::subtract: return loop<Bits>(std::minus<Bits>());
    case BinaryKind::multiply: return loop<Bits>(std::multiplies<Bits>());
    case BinaryKind::divide:
      return loop<T>([](T a, T b) {
        return b == 0 ? 0 : is_negative(b) && b == T(-1) ? T(-Bits(a)) : a / b;
      });
    case BinaryKind::minimum: return loop<T>([](T a, T b) { return std::min(a, b); });
    case BinaryKind::maximum: return loop<T>([](T a, T b) { return std::max(a, b); });
    case BinaryKind::squared_difference:
      return loop<Bits>([](Bits a, Bits b) { return (a - b) * (a - b); });
    case BinaryKind::prelu:
      return loop<T>([](T a, T b) { return is_negative(a) ? T(Bits(a) * Bits(b)) : a; });
    case BinaryKind::power: return loop<T>([](T a, T b) { return power(a, b); });
    case BinaryKind::fmod: return loop<T>([](T a, T b) { return truncated_rest(a, b); });
    case BinaryKind::remainder:
      return loop<T>([](T a, T b) { return with_sign_of_divisor(truncated_rest(a, b), b); });
    case BinaryKind::bitwise_and: return loop<Bits>(std::bit_and<Bits>());
    case BinaryKind::bitwise_or: return loop<Bits>(std::bit_or<Bits>());
    case BinaryKind::bitwise_xor: return loop<Bits>(std::bit_xor<Bits>());
    case BinaryKind::shift_left:
      return loop<Bits>([](Bits a, Bits b) { return b < width ? a << b : 0; });
    case BinaryKind::shift_right:
      return loop<T>(
          [](T a, T b) { return Bits(b) < width ? a >> b : T(is_negative(a) ? -1 : 0); });
    default: return comparison<T>(kind);
  }
}

template <std::integral T>
T unary(const Unary& op, T x) {
  using Bits = std::make_unsigned_t<T>;
  switch (op.kind) {
    case UnaryKind::relu: return std::max<T>(x, 0);
    case UnaryKind::abs: return is_negative(x) ? T(-Bits(x)) : x;
    case UnaryKind::negate: return T(-Bits(x));
    case UnaryKind::sign: return is_negative(x) ? T(-1) : T(x != 0);
    case UnaryKind::square: return T(Bits(x) * Bits(x));
    default: return x;
  }
}

double unary(const Unary& op, double x) {
  const auto of = [](UnaryKind kind, double value, float alpha = 0, float beta = 0) {
    return unary({kind, alpha, beta}, value);
  };
  using K = UnaryKind;
  switch (op.kind) {
    case K::identity: return x;
    case K::relu: return std::max(x, 0.0);
    case K::clip: return std::min<double>(std::max<double>(x, op.alpha), op.beta);
    case K::leaky_relu: return x >= 0 ? x : x * op.alpha;
    case K::thresholded_relu: return x > op.alpha ? x : 0;
    case K::elu: return x >= 0 ? x : std::expm1(x) * op.alpha;
    case K::sigmoid: return std::exp(-of(K::softplus, -x));
    case K::hard_sigmoid: return of(K::clip, x * op.alpha + op.beta, 0, 1);
    case K::silu: return x * of(K::sigmoid, x);
    case K::hard_swish: return x * of(K::clip, x + 3, 0, 6) / 6;
    case K::gelu: return 0.5 * x * std::erfc(x * -std::sqrt(0.5));
    case K::gelu_tanh:
      return x * of(K::sigmoid, std::sqrt(8 / std::numbers::pi) * x * (1 + 0.044715 * x * x));
    case K::softplus: return x > 0 ? x + std::log1p(std::exp(-x)) : std::log1p(std::exp(x));
    case K::softsign: return x / (std::fabs(x) + 1);
    case K::mish: return x * std::tanh(of(K::softplus, x));
    case K::linear: return x * op.alpha + op.beta;
    case K::negate: return -x;
    case K::sign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case K::square: return x * x;
    case K::rsqrt: return std::pow(x, -0.5);
    case K::reciprocal: return 1 / x;
    case K::tanh: return std::tanh(x);
    case K::abs: return std::fabs(x);
    case K::sqrt: return std::sqrt(x);
    case K::exp: return std::exp(x);
    case K::log: return std::log(x);
    case K::erf: return std::erf(x);
    case K::floor: return std::floor(x);
    case K::ceil: return std::ceil(x);
    case K::round: return std::nearbyint(x);
    case K::sin: return std::sin(x);
    case K::cos: return std::cos(x);
    case K::tan: return std::tan(x);
    case K::asin: return std::asin(x);
    case K::acos: return std::acos(x);
    case K::atan: return std::atan(x);
    case K::sinh: return std::sinh(x);
    case K::cosh: return std::cosh(x);
    case K::asinh: return std::asinh(x);
    case K::acosh: return std::acosh(x);
    case K::atanh: return std::atanh(x);
    case K::expm1: return std::expm1(x);
    case K::log1p: return std::log1p(x);
  }
  return x;
}

template <class Visitor>
auto visit_working_type(DataType type, const Visitor& visitor) {
  switch (type) {
    case DataType::i32: return visitor(int32_t{});
    case DataType::u32: return visitor(uint32_t{});
    case DataType::i64: return visitor(int64_t{});
    case DataType::u64: return visitor(uint64_t{});
    default: return visitor(double{});
  }
}

}  // namespace

DataType working_type(DataType type) {
  if (size_of(type) >= 4) return type;
  return is_float(type) ? DataType::f32 : DataType::i32;
}

RowsKernel plain_binary(BinaryKind kind, DataType type) {
  if (type == DataType::f32) return binary<float>(kind);
  return visit_working_type(type, [&]<class T>(T) { return binary<T>(kind); });
}

void plain_unary(const Unary& op, DataType type, const ElementRows& rows) {
  ElementRows twice = rows;
  twice.inputs[1] = rows.inputs[0];
  visit_working_type(type, [&]<class T>(T) {
    map_rows<T>(twice, [&](T x, T /*again*/) { return unary(op, x); });
  });
}

}  // namespace foveal::cpu
