#include "cpu/kernels/integers.hpp"

#include "cpu/kernels/plain_loops.hpp"

namespace foveal::cpu {

namespace {

using Run = void (*)(const void* a, const void* b, void* out, int64_t size);

// Of a run that stands for one repeated value.
constexpr int64_t piece = 512;

// Writes such values out, so that each operator has one loop.
template <class Bits>
__attribute__((noinline)) void for_each_run(const ElementRows& rows, int64_t out_size, Run run) {
  alignas(64) Bits repeated[2][piece];
  const bool repeats = rows.inputs[0].step == 0 || rows.inputs[1].step == 0;
  const int64_t width = repeats ? lesser(rows.columns, piece) : rows.columns;
  for (int64_t row = 0; row < rows.rows; ++row) {
    const Bits* starts[2];
    for (int i = 0; i < 2; ++i) {
      const RowOperand& input = rows.inputs[i];
      starts[i] = static_cast<const Bits*>(input.data) + row * input.stride;
      if (input.step != 0) continue;
      const Bits value = *starts[i];
      for (int64_t j = 0; j < width; ++j) repeated[i][j] = value;
      starts[i] = repeated[i];
    }
    for (int64_t column = 0; column < rows.columns; column += width) {
      run(starts[0] + column * rows.inputs[0].step, starts[1] + column * rows.inputs[1].step,
          static_cast<char*>(rows.out) + (row * rows.out_stride + column) * out_size,
          lesser(width, rows.columns - column));
    }
  }
}

template <class T, class Out, class Function>
void map_run(const void* a, const void* b, void* out, int64_t size) {
  FOVEAL_INDEPENDENT
  for (int64_t i = 0; i < size; ++i) {
    static_cast<Out*>(out)[i] =
        static_cast<Out>(Function{}(static_cast<const T*>(a)[i], static_cast<const T*>(b)[i]));
  }
}

template <class T, class Out = T, class Function>
RowsKernel loop(Function /*stateless*/) {
  return [](const ElementRows& rows) {
    for_each_run<std::make_unsigned_t<T>>(rows, sizeof(Out), map_run<T, Out, Function>);
  };
}

// Unsigned arithmetic wraps, unless C++ first promotes it to int.
template <class T>
HWY_INLINE auto wrapping(T value) {
  return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
}

template <class T>
HWY_INLINE bool is_negative(T value) {
  if constexpr (std::is_signed_v<T>) return value < 0;
  return false;
}

// Toward 0. Division would trap on 0, and on the lowest value over −1.
template <class T>
HWY_INLINE T quotient(T a, T b) {
  // Vectors divide only floats, whose quotients truncate rightly if they have bits to spare.
  using Real =
      std::conditional_t<sizeof(T) == 8, T, std::conditional_t<sizeof(T) == 4, double, float>>;
  const bool negates = is_negative(b) && b == T(-1);
  const T divisor = b == 0 || negates ? 1 : b;
  const auto whole = static_cast<T>(static_cast<Real>(a) / static_cast<Real>(divisor));
  return b == 0 ? 0 : negates ? T(-wrapping(a)) : whole;
}

template <class T>
HWY_INLINE T truncated_rest(T a, T b) {
  const auto rest = T(wrapping(a) - wrapping(quotient(a, b)) * wrapping(b));
  return b == 0 ? 0 : rest;
}

template <class T>
HWY_INLINE T floored_rest(T a, T b) {
  const T rest = truncated_rest(a, b);
  return rest != 0 && is_negative(rest) != is_negative(b) ? T(wrapping(rest) + wrapping(b)) : rest;
}

// A block takes the exponents' bits together, until none has more.
template <class T>
void power_run(const void* a, const void* b, void* out, int64_t size) {
  using Bits = std::make_unsigned_t<T>;
  for (int64_t first = 0; first < size; first += piece) {
    const int64_t count = lesser(piece, size - first);
    Bits factors[piece];
    Bits exponents[piece];
    Bits all = 0;
    Bits* results = static_cast<Bits*>(out) + first;
    FOVEAL_INDEPENDENT
    for (int64_t i = 0; i < count; ++i) {
      const T base = static_cast<const T*>(a)[first + i];
      const T exponent = static_cast<const T*>(b)[first + i];
      factors[i] = base;
      // Only 1 and −1 have whole reciprocals.
      exponents[i] = is_negative(exponent) ? exponent & 1 : exponent;
      results[i] = !is_negative(exponent) || base == 1 || base == T(-1);
      all |= exponents[i];
    }
    for (; all != 0; all /= 2) {
      for (int64_t i = 0; i < count; ++i) {
        results[i] = wrapping(results[i]) * (exponents[i] % 2 == 1 ? factors[i] : 1);
        factors[i] = wrapping(factors[i]) * factors[i];
        exponents[i] /= 2;
      }
    }
  }
}

// Those for which the sign does not matter.
template <class T>
RowsKernel of_bits(BinaryKind kind) {
  using K = BinaryKind;
  switch (kind) {
    case K::add: return loop<T>([](T a, T b) { return a + b; });
    case K::subtract: return loop<T>([](T a, T b) { return a - b; });
    case K::multiply: return loop<T>([](T a, T b) { return T(wrapping(a) * b); });
    case K::squared_difference:
      return loop<T>([](T a, T b) { return T(wrapping(a - b) * wrapping(a - b)); });
    case K::bitwise_and: return loop<T>([](T a, T b) { return a & b; });
    case K::bitwise_or: return loop<T>([](T a, T b) { return a | b; });
    case K::bitwise_xor: return loop<T>([](T a, T b) { return a ^ b; });
    case K::equal: return loop<T, uint8_t>([](T a, T b) { return a == b; });
    case K::not_equal: return loop<T, uint8_t>([](T a, T b) { return a != b; });
    default:
      return loop<T>([](T a, T b) {
        const auto shifted = wrapping(a) << (b % (8 * sizeof(T)));
        return b < 8 * sizeof(T) ? shifted : 0;
      });
  }
}

template <class T>
RowsKernel binary_of(BinaryKind kind) {
  using K = BinaryKind;
  using Bits = std::make_unsigned_t<T>;
  switch (kind) {
    case K::minimum: return loop<T>([](T a, T b) { return a < b ? a : b; });
    case K::maximum: return loop<T>([](T a, T b) { return a > b ? a : b; });
    case K::less: return loop<T, uint8_t>([](T a, T b) { return a < b; });
    case K::less_equal: return loop<T, uint8_t>([](T a, T b) { return a <= b; });
    case K::greater: return loop<T, uint8_t>([](T a, T b) { return a > b; });
    case K::greater_equal: return loop<T, uint8_t>([](T a, T b) { return a >= b; });
    case K::divide: return loop<T>([](T a, T b) { return quotient(a, b); });
    case K::fmod: return loop<T>([](T a, T b) { return truncated_rest(a, b); });
    case K::remainder: return loop<T>([](T a, T b) { return floored_rest(a, b); });
    case K::prelu:
      return loop<T>([](T a, T b) { return wrapping(a) * wrapping(is_negative(a) ? b : T{1}); });
    case K::power:
      return [](const ElementRows& rows) { for_each_run<Bits>(rows, sizeof(T), power_run<T>); };
    case K::shift_right:
      return loop<T>([](T a, T b) {
        constexpr Bits last = 8 * sizeof(T) - 1;
        const T shifted = a >> (Bits(b) < last ? Bits(b) : last);
        return Bits(b) <= last || std::is_signed_v<T> ? shifted : T{0};
      });
    default: return of_bits<Bits>(kind);
  }
}

template <class T, class Function>
RowsKernel unary_loop(Function /*stateless*/) {
  return [](const ElementRows& given) {
    ElementRows rows = given;
    rows.inputs[1] = rows.inputs[0];
    loop<T>([](T x, T /*again*/) { return Function{}(x); })(rows);
  };
}

template <class T>
RowsKernel unary_of(UnaryKind kind) {
  using K = UnaryKind;
  switch (kind) {
    case K::relu: return unary_loop<T>([](T x) { return is_negative(x) ? T{0} : x; });
    case K::abs: return unary_loop<T>([](T x) { return is_negative(x) ? T(-wrapping(x)) : x; });
    case K::negate: return unary_loop<T>([](T x) { return T(-wrapping(x)); });
    case K::sign: return unary_loop<T>([](T x) { return is_negative(x) ? T(-1) : T(x != 0); });
    case K::square: return unary_loop<T>([](T x) { return T(wrapping(x) * wrapping(x)); });
    default: return unary_loop<T>([](T x) { return x; });
  }
}

RowsKernel unary(UnaryKind kind, DataType type) {
  return with_integer(type, [&]<class T>(T) { return unary_of<T>(kind); });
}
RowsKernel binary(BinaryKind kind, DataType type) {
  return with_integer(type, [&]<class T>(T) { return binary_of<T>(kind); });
}

constexpr IntegerKernels table = {unary, binary};

}  // namespace

template <Isa isa>
const IntegerKernels& IntegerKernels::compiled() {
  return table;
}
template const IntegerKernels& IntegerKernels::compiled<this_isa>();

}  // namespace foveal::cpu
