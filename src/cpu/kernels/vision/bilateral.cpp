#include "cpu/kernels/vision/bilateral.hpp"
#include "cpu/kernels/simd.hpp"

namespace foveal::cpu {

namespace {

// 2^x for x up to 0, within 1e-4 of itself. Below 2^−60 it is 0. It has no fused products, so that
// every device gives the same bits.
HWY_INLINE Floats rough_exp2(Floats x) {
  // This leaves the nearest whole number in the low bits.
  const Floats shifted = x + splat(0x1.8p23f);
  const Floats f = x - (shifted - splat(0x1.8p23f));
  const Floats power =
      ((splat(0.05517167f) * f + splat(0.24261114f)) * f + splat(0.69326099f)) * f +
      splat(0.99992807f);
  const Ints bits = hn::BitCast(ints, power) + hn::ShiftLeft<23>(hn::BitCast(ints, shifted));
  return hn::IfThenElseZero(x > splat(-60), hn::BitCast(floats, bits));
}

template <int Channels>
void smooth(const BilateralWindow& given, void* const* out, int64_t size) {
  const BilateralWindow window = given;
  // Two vectors at once hide the length of the chain to a weight.
  constexpr int wide = 2;
  for (int64_t x = 0; x < size; x += wide * lanes) {
    const auto at = [&](int c, int64_t row, int64_t column, int v) FOVEAL_INLINE {
      return load(static_cast<const float*>(window.lines[c][row]) + x + column + v * lanes);
    };
    Floats own[wide][Channels];
    Floats sums[wide][Channels];
    Floats totals[wide];
    FOVEAL_UNROLL
    for (int i = 0; i < wide * Channels; ++i) {
      own[i % wide][i / wide] = at(i / wide, window.radius, window.radius, i % wide);
      sums[i % wide][i / wide] = zeros();
      totals[i % wide] = splat(1);
    }
    for (const BilateralTap* tap = window.taps; tap < window.taps + window.count; ++tap) {
      FOVEAL_UNROLL
      for (int v = 0; v < wide; ++v) {
        Floats steps[Channels];
        Floats gap = zeros();
        FOVEAL_UNROLL
        for (int c = 0; c < Channels; ++c) {
          steps[c] = at(c, tap->row, tap->column, v) - own[v][c];
          gap = Channels == 1 ? steps[c] : c == 0 ? hn::Abs(steps[c]) : gap + hn::Abs(steps[c]);
        }
        const Floats weight = rough_exp2(gap * gap * splat(window.factor) + splat(tap->exponent));
        FOVEAL_UNROLL
        for (int c = 0; c < Channels; ++c) sums[v][c] += steps[c] * weight;
        totals[v] += weight;
      }
    }
    FOVEAL_UNROLL
    for (int i = 0; i < wide * Channels; ++i) {
      const int v = i % wide;
      store(own[v][i / wide] + sums[v][i / wide] * (splat(1) / totals[v]),
            static_cast<float*>(out[i / wide]) + x + v * lanes);
    }
  }
}

constexpr BilateralKernels table = {{smooth<1>, smooth<2>, smooth<3>, smooth<4>}};

}  // namespace

template <Isa isa>
const BilateralKernels& BilateralKernels::compiled() {
  return table;
}
template const BilateralKernels& BilateralKernels::compiled<this_isa>();

}  // namespace foveal::cpu
