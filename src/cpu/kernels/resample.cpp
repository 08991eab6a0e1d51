#include "cpu/kernels/resample.hpp"

#include "cpu/kernels/simd.hpp"

namespace foveal::cpu {

namespace {

template <bool Max, int Vectors, class Count>
HWY_INLINE void roi_bin(const RoiBins& roi, int64_t i, int64_t j, int64_t channel, Count count) {
  const Tap* x_begin = roi.x.taps + roi.x.bounds[j];
  const Tap* x_end = roi.x.taps + roi.x.bounds[j + 1];
  const bool empty = x_begin == x_end || roi.y.bounds[i] == roi.y.bounds[i + 1];
  Floats total[Vectors];
  FOVEAL_UNROLL
  for (int v = 0; v < Vectors; ++v) total[v] = Max && !empty ? splat(-infinity) : zeros();
  for (int64_t t = roi.y.bounds[i]; t < roi.y.bounds[i + 1]; ++t) {
    const Tap y = roi.y.taps[t];
    const int64_t row = roi.origin + y.index * roi.row_stride + channel;
    for (const Tap* x = x_begin; x != x_end; ++x) {
      const float* pixel = roi.map + (row + x->index * roi.pixel_stride);
      const Floats weight = splat(y.weight) * splat(x->weight);
      FOVEAL_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Floats value = load(pixel + v * lanes, count);
        total[v] = Max ? maximum(total[v], hn::IfThenZeroElse(weight == zeros(), value * weight))
                       : hn::MulAdd(value, weight, total[v]);
      }
    }
  }
  float* out = roi.out + i * roi.out_row_stride + j * roi.out_pixel_stride + channel;
  FOVEAL_UNROLL
  for (int v = 0; v < Vectors; ++v) store(total[v], out + v * lanes, count);
}

template <bool Max>
void roi(const RoiBins& given) {
  const RoiBins bins = given;
  constexpr int wide = this_isa == Isa::avx512 ? 4 : 8;
  for (int64_t i = 0; i < bins.y.bins; ++i) {
    for (int64_t j = 0; j < bins.x.bins; ++j) {
      for_each_group<wide>(
          bins.channels, [&](auto vectors, int64_t channel, auto count)
                             FOVEAL_INLINE { roi_bin<Max, vectors>(bins, i, j, channel, count); });
    }
  }
}

void blend_runs(const BlendTable& given, int64_t begin, int64_t end, int64_t inner, const float* x,
                float* out) {
  const BlendTable table = given;
  for (int64_t i = begin; i < end; ++i) {
    for_each_group<4>(inner, [&](auto vectors, int64_t at, auto count) FOVEAL_INLINE {
      Floats total[vectors];
      FOVEAL_UNROLL
      for (int v = 0; v < vectors.value; ++v) total[v] = splat(table.base[i]);
      for (int64_t t = i; t < table.taps * table.size; t += table.size) {
        const float* run = x + table.index[t] * inner + at;
        FOVEAL_UNROLL
        for (int v = 0; v < vectors.value; ++v) {
          total[v] += load(run + v * lanes, count) * splat(table.weight[t]);
        }
      }
      FOVEAL_UNROLL
      for (int v = 0; v < vectors.value; ++v) {
        store(total[v], out + (i - begin) * inner + at + v * lanes, count);
      }
    });
  }
}

void blend_values(const BlendTable& given, int64_t begin, int64_t end, const float* x, float* out) {
  const BlendTable table = given;
  for_each_vector(end - begin, [&](int64_t i, auto count) FOVEAL_INLINE {
    Floats total = load(table.base + begin + i, count);
    for (int64_t t = begin + i; t < table.taps * table.size; t += table.size) {
      const Ints index =
          hn::BitCast(ints, load(reinterpret_cast<const float*>(table.index + t), count));
      total += hn::GatherIndex(floats, x, index) * load(table.weight + t, count);
    }
    store(total, out + i, count);
  });
}

constexpr ResampleKernels table = {roi<false>, roi<true>, blend_runs, blend_values};

}  // namespace

template <Isa isa>
const ResampleKernels& ResampleKernels::compiled() {
  return table;
}
template const ResampleKernels& ResampleKernels::compiled<this_isa>();

}  // namespace foveal::cpu
