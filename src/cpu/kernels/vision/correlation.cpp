#include "cpu/kernels/vision/correlation.hpp"
#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

constexpr Tag<double> doubles;
constexpr hn::Rebind<float, Tag<double>> half_floats;
using Doubles = Vector<double>;

void pair(const float* const (&lines)[2], const float (&constants)[2], float* out, int64_t size) {
  const Floats first = splat(constants[0]);
  const Floats second = splat(constants[1]);
  for (int64_t i = 0; i < size; i += lanes) {
    hn::StoreInterleaved2(load(lines[0] + i) - first, load(lines[1] + i) - second, floats,
                          out + 2 * i);
  }
}

void multiply(const float* a, const float* b, float* sum, bool adds, int64_t size) {
  const Floats signs = hn::OddEven(splat(1), splat(-1));
  for (int64_t i = 0; i < size; i += lanes) {
    const Floats x = load(a + i);
    const Floats y = load(b + i);
    const Floats product =
        hn::MulAdd(hn::Reverse2(floats, x) * signs, hn::DupOdd(y), x * hn::DupEven(y));
    store(adds ? load(sum + i) + product : product, sum + i);
  }
}

void slide(const float* entering, const float* leaving, double* sums, double* squares,
           int64_t size) {
  for (int64_t i = 0; i < size; i += lanes / 2) {
    const Doubles in = widen<double>(entering + i);
    const Doubles out = leaving != nullptr ? widen<double>(leaving + i) : hn::Zero(doubles);
    put(get(doubles, sums + i) + (in - out), doubles, sums + i);
    put(hn::MulAdd(in - out, in + out, get(doubles, squares + i)), doubles, squares + i);
  }
}

void score(const ScoreTerms& given, const float* covariances, int part, const double* const* sums,
           float* out, int64_t size) {
  using Kind = ScoreTerms::Kind;
  const ScoreTerms terms = given;
  const auto number = [](double value) FOVEAL_INLINE { return hn::Set(doubles, value); };
  const bool is_covariance = terms.kind == Kind::covariance;
  const Doubles if_flat = number(
      terms.kind == Kind::squared_difference || (is_covariance && terms.squares == 0) ? 1 : 0);
  const Doubles noise = number(terms.squares == 0 ? __builtin_inf() : terms.noise);
  const Doubles share = number(1 / terms.area);
  for_each_block<lanes / 2>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Floats both = load(covariances + 2 * i);
    Doubles value = hn::PromoteTo(
        doubles, hn::LowerHalf(half_floats, part == 0 ? hn::ConcatEven(floats, both, both)
                                                      : hn::ConcatOdd(floats, both, both)));
    Doubles squares = get(doubles, sums[terms.channels] + i);
    for (int64_t c = 0; c < terms.channels; ++c) {
      const Doubles sum = get(doubles, sums[c] + i);
      if (is_covariance) {
        squares -= sum * sum * share;
      } else {
        value += sum * number(terms.means[c]);
      }
    }
    // These comparisons let a NaN through.
    if (terms.kind == Kind::squared_difference) {
      value = squares + number(terms.squares) - value - value;
      value = hn::IfThenZeroElse(value < hn::Zero(doubles), value);
    }
    if (terms.is_normalized) {
      value /= hn::Sqrt(squares * number(terms.squares));
      value = hn::IfThenElse(hn::Abs(value) > number(1), hn::CopySign(number(1), value), value);
      value = hn::IfThenElse(squares <= noise, if_flat, value);
    }
    put(hn::DemoteTo(half_floats, value), half_floats, out + i, count);
  });
}

constexpr CorrelationKernels table = {pair, multiply, slide, score};

}  // namespace

template <Isa isa>
const CorrelationKernels& CorrelationKernels::compiled() {
  return table;
}
template const CorrelationKernels& CorrelationKernels::compiled<this_isa>();

}  // namespace foveal::cpu
