#include <cmath>
#include <numbers>

#include "ops/elementwise.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

template <class T>
T larger(T a, T b) {
  return std::isnan(a) || a > b ? a : b;
}

template <class T>
T smaller(T a, T b) {
  return std::isnan(a) || a < b ? a : b;
}

double clip(double x, double low, double high) { return smaller(larger(x, low), high); }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return larger(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

bool compare(BinaryKind kind, Exact a, Exact b) {
  switch (kind) {
    case BinaryKind::equal: return a == b;
    case BinaryKind::not_equal: return a != b;
    case BinaryKind::less: return a < b;
    case BinaryKind::less_equal: return a <= b;
    case BinaryKind::greater: return a > b;
    default: return a >= b;
  }
}

Exact real_binary(BinaryKind kind, Exact a, Exact b) {
  switch (kind) {
    case BinaryKind::add: return a + b;
    case BinaryKind::subtract: return a - b;
    case BinaryKind::multiply: return a * b;
    case BinaryKind::divide: return a / b;
    case BinaryKind::minimum: return smaller(a, b);
    case BinaryKind::maximum: return larger(a, b);
    case BinaryKind::squared_difference: return (a - b) * (a - b);
    case BinaryKind::prelu: return a < 0 ? a * b : a;
    case BinaryKind::power: return std::pow(static_cast<double>(a), static_cast<double>(b));
    case BinaryKind::fmod: return std::fmod(a, b);
    case BinaryKind::remainder: {
      const Exact rest = std::fmod(a, b);
      if (rest == 0) return b < 0 ? -0.0 : 0.0;
      return (rest < 0) != (b < 0) ? rest + b : rest;
    }
    default: return compare(kind, a, b) ? 1 : 0;
  }
}

uint64_t integer_power(uint64_t base, uint64_t exponent) {
  if (exponent == 0) return 1;
  return integer_power(base * base, exponent / 2) * (exponent % 2 == 1 ? base : 1);
}

// The low 64 bits of the result.
uint64_t integer_binary(BinaryKind kind, Exact a, Exact b, int64_t width) {
  const uint64_t x = low_bits(a);
  const uint64_t y = low_bits(b);
  const bool shifts_out = y >= static_cast<uint64_t>(width);
  switch (kind) {
    case BinaryKind::add: return x + y;
    case BinaryKind::subtract: return x - y;
    case BinaryKind::multiply: return x * y;
    case BinaryKind::divide: return b == 0 ? 0 : low_bits((a - std::fmod(a, b)) / b);
    case BinaryKind::squared_difference: return (x - y) * (x - y);
    case BinaryKind::prelu: return a < 0 ? x * y : x;
    case BinaryKind::power: return b < 0 && std::abs(a) != 1 ? 0 : integer_power(x, y);
    case BinaryKind::fmod:
    case BinaryKind::remainder: return b == 0 ? 0 : low_bits(real_binary(kind, a, b));
    case BinaryKind::bitwise_and: return x & y;
    case BinaryKind::bitwise_or: return x | y;
    case BinaryKind::bitwise_xor: return x ^ y;
    case BinaryKind::shift_left: return shifts_out ? 0 : x << y;
    case BinaryKind::shift_right:
      return low_bits(std::floor(std::ldexp(a, shifts_out ? -64 : -static_cast<int>(y))));
    default: return low_bits(real_binary(kind, a, b));
  }
}

uint64_t integer_unary(UnaryKind kind, Exact x) {
  const uint64_t bits = low_bits(x);
  switch (kind) {
    case UnaryKind::relu: return x < 0 ? 0 : bits;
    case UnaryKind::abs: return x < 0 ? -bits : bits;
    case UnaryKind::negate: return -bits;
    case UnaryKind::sign: return low_bits(std::clamp<Exact>(x, -1, 1));
    case UnaryKind::square: return bits * bits;
    default: return bits;
  }
}

void run_unary(const Unary& op, const Call& call) {
  ExactArray x = call.read<Exact>(0);
  for (Exact& value : x.values) {
    value = is_float(x.type) ? activate(op, static_cast<double>(value))
                             : wrapped(integer_unary(op.kind, value), x.type);
  }
  call.write(x);
}

void run_binary(const Binary& op, const Call& call) {
  const ExactArray a = call.read<Exact>(0);
  const ExactArray b = call.read<Exact>(1);
  call.write_each<Exact>([&](const Dims& index) -> Exact {
    const Exact value = combine(op.kind, a[index], b[index], a.type);
    return is_float(a.type) ? activate(op.activation, static_cast<double>(value)) : value;
  });
}

void run_cast(const Cast& op, const Call& call) {
  ExactArray x = call.read<Exact>(0);
  const bool from_real = is_float(x.type) || call.inputs()[0].is_quantized();
  if (is_integer(op.type) && op.quantization.empty()) {
    for (Exact& value : x.values) {
      value = from_real ? std::trunc(value) : wrapped(low_bits(value), op.type);
    }
  }
  call.write(x);
}

void run_bit_cast(const BitCast& op, const Call& call) {
  const Tensor x = call.input(0).clone();
  call.output().copy_from(Tensor::view({op.type, x.shape()}, x.raw_data()));
}

void run_select(const Select& /*op*/, const Call& call) {
  const Array condition = call.read(0);
  const ExactArray a = call.read<Exact>(1);
  const ExactArray b = call.read<Exact>(2);
  call.write_each<Exact>(
      [&](const Dims& index) { return condition[index] != 0 ? a[index] : b[index]; });
}

}  // namespace

double activate(const Activation& activation, double x) {
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  switch (activation.kind) {
    case UnaryKind::identity: return x;
    case UnaryKind::relu: return larger(x, 0.0);
    case UnaryKind::clip: return clip(x, alpha, beta);
    case UnaryKind::leaky_relu: return x < 0 ? alpha * x : x;
    case UnaryKind::thresholded_relu: return x > alpha ? x : 0;
    case UnaryKind::elu: return x < 0 ? alpha * std::expm1(x) : x;
    case UnaryKind::sigmoid: return sigmoid(x);
    case UnaryKind::hard_sigmoid: return clip(alpha * x + beta, 0, 1);
    case UnaryKind::tanh: return std::tanh(x);
    case UnaryKind::silu: return x * sigmoid(x);
    case UnaryKind::hard_swish: return x * clip(x / 6 + 0.5, 0, 1);
    case UnaryKind::gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case UnaryKind::gelu_tanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case UnaryKind::softplus: return softplus(x);
    case UnaryKind::softsign: return x / (1 + std::abs(x));
    case UnaryKind::mish: return x * std::tanh(softplus(x));
    case UnaryKind::linear: return alpha * x + beta;
    case UnaryKind::abs: return std::abs(x);
    case UnaryKind::negate: return -x;
    case UnaryKind::sign: return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
    case UnaryKind::square: return x * x;
    case UnaryKind::sqrt: return std::sqrt(x);
    case UnaryKind::rsqrt: return 1 / std::sqrt(x);
    case UnaryKind::reciprocal: return 1 / x;
    case UnaryKind::exp: return std::exp(x);
    case UnaryKind::log: return std::log(x);
    case UnaryKind::erf: return std::erf(x);
    case UnaryKind::floor: return std::floor(x);
    case UnaryKind::ceil: return std::ceil(x);
    case UnaryKind::round: return std::nearbyint(x);
    case UnaryKind::sin: return std::sin(x);
    case UnaryKind::cos: return std::cos(x);
    case UnaryKind::tan: return std::tan(x);
    case UnaryKind::asin: return std::asin(x);
    case UnaryKind::acos: return std::acos(x);
    case UnaryKind::atan: return std::atan(x);
    case UnaryKind::sinh: return std::sinh(x);
    case UnaryKind::cosh: return std::cosh(x);
    case UnaryKind::asinh: return std::asinh(x);
    case UnaryKind::acosh: return std::acosh(x);
    case UnaryKind::atanh: return std::atanh(x);
    case UnaryKind::expm1: return std::expm1(x);
    case UnaryKind::log1p: return std::log1p(x);
  }
  return x;
}

Exact combine(BinaryKind kind, Exact a, Exact b, DataType type) {
  return is_float(type) ? real_binary(kind, a, b)
                        : wrapped(integer_binary(kind, a, b, 8 * size_of(type)), type);
}

Implementations elementwise_references() {
  return {meaning<Unary, run_unary>(), meaning<Binary, run_binary>(), meaning<Select, run_select>(),
          meaning<Cast, run_cast>(), meaning<BitCast, run_bit_cast>()};
}

}  // namespace foveal::reference
