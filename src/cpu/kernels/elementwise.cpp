#include "cpu/kernels/elementwise.hpp"

#include "cpu/kernels/wide_math.hpp"

namespace foveal::cpu {

namespace {

template <class Count>
HWY_INLINE Doubles load(const double* from, Count count) {
  return get(doubles, from, count);
}
template <class Count>
HWY_INLINE void store(Doubles v, double* to, Count count) {
  put(v, doubles, to, count);
}
template <class T, class Body>
HWY_INLINE void for_each_vector_of(int64_t size, const Body& body) {
  if constexpr (std::is_same_v<T, float>) {
    for_each_vector(size, body);
  } else {
    for_each_block<lanes_for<T>>(size, body);
  }
}

template <class V>
HWY_INLINE V softplus(V x) {
  return at_least(x, like(x, 0)) + log1p(exp(hn::Neg(hn::Abs(x))));
}

template <class V>
HWY_INLINE V mish(V x) {
  // tanh(log(1 + e)) = n / (n + 2), with n = e·(e + 2).
  const V e = exp(at_most(x, like(x, 20)));
  const V n = e * (e + like(x, 2));
  return x * (n / (n + like(x, 2)));
}

// These two keep the sign of a zero.
template <class V>
HWY_INLINE V any_expm1(V x) {
  return hn::CopySign(hn::IfThenElse(x > like(x, 88), exp(x), expm1(x)), x);
}

HWY_INLINE Doubles any_log1p(Doubles x) { return hn::CopySign(log1p(x), x); }
HWY_INLINE Floats any_log1p(Floats x) {
  const Mask is_inside = hn::And(x > splat(-1), x < splat(infinity));
  return hn::CopySign(hn::IfThenElse(is_inside, log1p(x), log(x + splat(1))), x);
}

template <UnaryKind Kind, class V>
HWY_INLINE V apply(V x, [[maybe_unused]] V alpha, [[maybe_unused]] V beta) {
  using K = UnaryKind;
  switch (Kind) {
    case K::identity: return x;
    case K::relu: return at_least(x, like(x, 0));
    case K::clip: return clamp(x, alpha, beta);
    case K::leaky_relu: return hn::IfThenElse(x < like(x, 0), x * alpha, x);
    case K::thresholded_relu: return hn::IfThenElseZero(x > alpha, x);
    case K::elu: return hn::IfThenElse(x < like(x, 0), alpha * expm1(x), x);
    case K::sigmoid: return sigmoid(x);
    case K::hard_sigmoid: return clamp(hn::MulAdd(x, alpha, beta), like(x, 0), like(x, 1));
    case K::tanh: return tanh(x);
    case K::silu: return silu(x);
    case K::hard_swish: return hard_swish(x);
    case K::gelu: return gelu(x);
    case K::gelu_tanh:
      return x * sigmoid(x * hn::MulAdd(like(x, 0.071354816272600249), x * x,
                                        like(x, 1.5957691216057307)));
    case K::softplus: return softplus(x);
    case K::softsign: return x / (like(x, 1) + hn::Abs(x));
    case K::mish: return mish(x);
    case K::linear: return hn::MulAdd(x, alpha, beta);
    case K::abs: return hn::Abs(x);
    case K::negate: return hn::Neg(x);
    case K::sign: return hn::IfThenElse(hn::Abs(x) > like(x, 0), hn::CopySign(like(x, 1), x), x);
    case K::square: return x * x;
    case K::sqrt: return hn::Sqrt(x);
    case K::rsqrt: return like(x, 1) / hn::Sqrt(x);
    case K::reciprocal: return like(x, 1) / x;
    case K::exp: return exp(x);
    case K::log: return log(x);
    case K::erf: return erf(x);
    case K::floor: return hn::Floor(x);
    case K::ceil: return hn::Ceil(x);
    case K::round: return hn::Round(x);
    case K::sin: return sin(x);
    case K::cos: return cos(x);
    case K::tan: return tan(x);
    case K::asin: return asin(x);
    case K::acos: return acos(x);
    case K::atan: return atan(x);
    case K::sinh: return sinh(x);
    case K::cosh: return cosh(x);
    case K::asinh: return asinh(x);
    case K::acosh: return acosh(x);
    case K::atanh: return atanh(x);
    case K::expm1: return any_expm1(x);
    case K::log1p: return any_log1p(x);
  }
  return x;
}

template <UnaryKind Kind, class T>
void unary_rows(const UnaryRowsOf<T>& given) {
  const UnaryRowsOf<T> rows = given;
  const auto alpha = hn::Set(Tag<T>(), rows.alpha);
  const auto beta = hn::Set(Tag<T>(), rows.beta);
  for (int64_t row = 0; row < rows.rows; ++row) {
    const T* x = rows.x + row * rows.x_stride;
    T* out = rows.out + row * rows.out_stride;
    for_each_vector_of<T>(rows.columns, [&](int64_t i, auto count) FOVEAL_INLINE {
      store(apply<Kind>(load(x + i, count), alpha, beta), out + i, count);
    });
  }
}

template <class T, size_t... Kinds>
UnaryKernelOf<T> pick_unary(UnaryKind kind, std::index_sequence<Kinds...> /*all*/) {
  static constexpr UnaryKernelOf<T> kernels[] = {unary_rows<static_cast<UnaryKind>(Kinds), T>...};
  return kernels[static_cast<size_t>(kind)];
}

template <class T>
UnaryKernelOf<T> unary(UnaryKind kind) {
  return pick_unary<T>(kind, std::make_index_sequence<static_cast<size_t>(UnaryKind::log1p) + 1>());
}

// One row of an input. A broadcast one is read once.
template <class T, bool Steps>
class Row {
 public:
  HWY_INLINE Row(const RowOperand& operand, int64_t row)
      : data_(static_cast<const T*>(operand.data) + row * operand.stride),
        value_(hn::Set(Tag<T>(), Steps ? 0 : *data_)) {}

  template <class Count>
  HWY_INLINE Vector<T> at(int64_t i, Count count) const {
    return Steps ? load(data_ + i, count) : value_;
  }

 private:
  const T* data_;
  Vector<T> value_;
};

template <class V, class Count>
HWY_INLINE void write(V v, void* out, int64_t at, Count count) {
  store(v, static_cast<Lane<V>*>(out) + at, count);
}

template <class Count>
HWY_INLINE void write(Mask mask, void* out, int64_t at, Count count) {
  const hn::Rebind<uint8_t, decltype(ints)> quarter;
  uint8_t flags[lanes];
  hn::StoreU(
      hn::DemoteTo(quarter, hn::IfThenElseZero(hn::RebindMask(ints, mask), hn::Set(ints, 1))),
      quarter, flags);
  std::memcpy(static_cast<uint8_t*>(out) + at, flags, count);
}

template <class Count>
HWY_INLINE void write(hn::Mask<Tag<double>> mask, void* out, int64_t at, Count count) {
  // Each byte keeps one bit of a copy, which the sum carries to its top.
  const uint64_t apart = mask_bits(doubles, mask) * 0x0101010101010101 & 0x8040201008040201;
  const uint64_t flags = (apart + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101;
  if constexpr (std::is_same_v<Count, Plenty>) {
    std::memcpy(static_cast<uint8_t*>(out) + at, &flags, lanes_for<double>);
  } else {
    copy_up_to(static_cast<uint8_t*>(out) + at, &flags, count, lanes_for<double>);
  }
}

// Function takes two inputs, or three.
template <class T, class Function, bool FirstSteps, bool OthersStep>
void combine_rows(const ElementRows rows) {
  constexpr bool binary = std::is_invocable_v<Function, Vector<T>, Vector<T>>;
  for (int64_t row = 0; row < rows.rows; ++row) {
    const Row<T, FirstSteps> a(rows.inputs[0], row);
    const Row<T, OthersStep> b(rows.inputs[1], row);
    const Row<T, OthersStep> c(rows.inputs[binary ? 1 : 2], row);
    for_each_vector_of<T>(rows.columns, [&](int64_t i, auto count) FOVEAL_INLINE {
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

template <class T = float, class Function>
constexpr RowsKernel combine(Function /*stateless*/) {
  return [](const ElementRows& rows) {
    const bool others = rows.inputs[1].step != 0;
    if (rows.inputs[0].step != 0) {
      return (others ? combine_rows<T, Function, true, true>
                     : combine_rows<T, Function, true, false>)(rows);
    }
    (others ? combine_rows<T, Function, false, true>
            : combine_rows<T, Function, false, false>)(rows);
  };
}

// With the divisor's sign.
template <class V>
HWY_INLINE V floored_rest(V a, V b) {
  const V rest = fmod(a, b);
  const V zero = like(a, 0);
  const auto opposed = hn::Or(hn::And(rest<zero, b> zero), hn::And(rest > zero, b < zero));
  return hn::CopySign(hn::IfThenElse(opposed, rest + b, rest), b);
}

template <class T>
RowsKernel binary(BinaryKind kind) {
  using K = BinaryKind;
  using V = Vector<T>;
  switch (kind) {
    case K::add: return combine<T>([](V a, V b) { return a + b; });
    case K::subtract: return combine<T>([](V a, V b) { return a - b; });
    case K::multiply: return combine<T>([](V a, V b) { return a * b; });
    case K::divide: return combine<T>([](V a, V b) { return a / b; });
    case K::minimum: return combine<T>([](V a, V b) { return minimum(a, b); });
    case K::maximum: return combine<T>([](V a, V b) { return maximum(a, b); });
    case K::squared_difference: return combine<T>([](V a, V b) { return (a - b) * (a - b); });
    case K::prelu:
      return combine<T>([](V a, V b) { return hn::IfThenElse(a < like(a, 0), a * b, a); });
    case K::power:
      return combine<T>([](V a, V b) __attribute__((noinline)) { return power(a, b); });
    case K::fmod: return combine<T>([](V a, V b) { return fmod(a, b); });
    case K::remainder: return combine<T>([](V a, V b) { return floored_rest(a, b); });
    case K::equal: return combine<T>([](V a, V b) { return a == b; });
    case K::not_equal: return combine<T>([](V a, V b) { return hn::Not(a == b); });
    case K::less: return combine<T>([](V a, V b) { return a < b; });
    case K::less_equal: return combine<T>([](V a, V b) { return a <= b; });
    case K::greater: return combine<T>([](V a, V b) { return a > b; });
    default: return combine<T>([](V a, V b) { return a >= b; });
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

constexpr ElementwiseKernels table = {unary<float>,   binary<float>, unary<double>,
                                      binary<double>, multiply_add,  select};

}  // namespace

template <Isa isa>
const ElementwiseKernels& ElementwiseKernels::compiled() {
  return table;
}
template const ElementwiseKernels& ElementwiseKernels::compiled<this_isa>();

}  // namespace foveal::cpu
