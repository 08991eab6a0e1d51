#include "cpu/kernels/grid_sample.hpp"

#include "cpu/kernels/simd.hpp"

namespace foveal::cpu {

namespace {

HWY_INLINE void load_points(const float* grid, int64_t rank, int64_t count, Floats (&points)[3]) {
  if (rank == 1) {
    points[0] = load(grid, count);
    return;
  }
  float padded[3 * lanes];
  if (count < lanes) {
    for (int64_t i = 0; i < rank * lanes; i += lanes) {
      store(i < rank * count ? load(grid + i, lesser(rank * count - i, lanes)) : zeros(),
            padded + i);
    }
    grid = padded;
  }
  if (rank == 2) return hn::LoadInterleaved2(floats, grid, points[0], points[1]);
  hn::LoadInterleaved3(floats, grid, points[0], points[1], points[2]);
}

// The pixels that a vector of points reads along one axis, all within the map.
template <int Taps>
struct AxisTaps {
  HWY_INLINE AxisTaps(const GridMaps& maps, const GridAxis& axis, Floats coordinate) {
    const Floats given =
        ((coordinate + splat(axis.shift)) * splat(axis.factor) - splat(axis.back)) *
        splat(axis.scale);
    const Floats lowest = splat(-maps.max_position);
    const Floats position =
        hn::IfThenElse(given > lowest, hn::Min(given, splat(maps.max_position)), lowest);
    const Floats whole = Taps == 1 ? hn::Round(position) : hn::Floor(position);
    weigh(position - whole);
    const Floats last = splat(static_cast<float>(axis.size - 1));
    FOVEAL_UNROLL
    for (int t = 0; t < Taps; ++t) {
      Floats pixel = whole + splat(static_cast<float>(Taps == 4 ? t - 1 : t));
      if (maps.reflects) pixel = reflected(pixel, last, splat(maps.mirror));
      pixels[t] = hn::Min(hn::Max(pixel, zeros()), last);
      if (maps.has_zeros) weights[t] = hn::IfThenElseZero(pixels[t] == pixel, weights[t]);
    }
  }

  HWY_INLINE void weigh(Floats fraction) {
    const Floats rest = splat(1) - fraction;
    if constexpr (Taps == 1) {
      weights[0] = splat(1);
    } else if constexpr (Taps == 2) {
      weights[0] = rest;
      weights[1] = fraction;
    } else {
      const auto inner = [](Floats d) FOVEAL_INLINE {
        return hn::MulAdd(hn::MulAdd(d, splat(1.25f), splat(-2.25f)), d * d, splat(1));
      };
      const Floats outer = splat(-0.75f) * fraction * rest;
      weights[0] = outer * rest;
      weights[1] = inner(fraction);
      weights[2] = inner(rest);
      weights[3] = outer * fraction;
    }
  }

  static HWY_INLINE Floats reflected(Floats pixel, Floats last, Floats mirror) {
    const Floats period = hn::Max(splat(2) * (last + mirror + mirror), splat(1));
    const Floats place = pixel + mirror;
    const Floats distance = hn::Abs(place - hn::Round(place / period) * period);
    return hn::Min(distance, period - distance) - mirror;
  }

  // Restates the taps as a run of adjacent pixels, from pixels[0] on. Padding keeps them that
  // close.
  HWY_INLINE void make_run(const GridAxis& axis) {
    Floats start = splat(static_cast<float>(axis.size - Taps));
    FOVEAL_UNROLL
    for (int t = 0; t < Taps; ++t) start = hn::Min(start, pixels[t]);
    Floats moved[Taps];
    FOVEAL_UNROLL
    for (int slot = 0; slot < Taps; ++slot) {
      const Floats pixel = start + splat(static_cast<float>(slot));
      moved[slot] = hn::IfThenElseZero(pixels[0] == pixel, weights[0]);
      FOVEAL_UNROLL
      for (int t = 1; t < Taps; ++t) {
        moved[slot] += hn::IfThenElseZero(pixels[t] == pixel, weights[t]);
      }
    }
    FOVEAL_UNROLL
    for (int t = 0; t < Taps; ++t) weights[t] = moved[t];
    pixels[0] = start;
  }

  HWY_INLINE Ints offset(int t, const GridAxis& axis) const {
    return hn::ConvertTo(ints, pixels[t]) * hn::Set(ints, axis.stride);
  }

  Floats pixels[Taps];
  Floats weights[Taps];
};

// Multiplies the taps that are there by those of one more axis.
template <int Taps, int Run, int Runs>
HWY_INLINE void extend(const GridMaps& maps, const GridAxis& axis, Floats coordinate,
                       int32_t* offsets, float* weights) {
  const AxisTaps<Taps> along(maps, axis, coordinate);
  FOVEAL_UNROLL
  for (int t = Taps - 1; t >= 0; --t) {
    const Ints offset = along.offset(t, axis);
    for (int64_t i = 0; i < Runs * lanes; i += lanes) {
      hn::StoreU(hn::LoadU(ints, offsets + i) + offset, ints, offsets + t * Runs * lanes + i);
    }
    for (int64_t i = 0; i < Runs * Run * lanes; i += lanes) {
      store(load(weights + i) * along.weights[t], weights + t * Runs * Run * lanes + i);
    }
  }
}

template <int Taps, int Run>
HWY_NOINLINE void locate_taps(const GridMaps maps, const float* grid, const GridTaps taps) {
  constexpr int runs = Taps / Run;
  for (int64_t i = 0; i < taps.points; i += lanes) {
    Floats points[3] = {zeros(), zeros(), zeros()};
    load_points(grid + i * maps.rank, maps.rank, lesser(taps.points - i, lanes), points);
    int32_t* offsets = taps.offsets + i * taps.runs;
    float* weights = taps.weights + i * taps.runs * Run;
    AxisTaps<Taps> along(maps, maps.axes[0], points[0]);
    if constexpr (Run > 1) along.make_run(maps.axes[0]);
    FOVEAL_UNROLL
    for (int t = 0; t < Taps; ++t) {
      if (t < runs) hn::StoreU(along.offset(t, maps.axes[0]), ints, offsets + t * lanes);
      store(along.weights[t], weights + t * lanes);
    }
    if (maps.rank > 1) extend<Taps, Run, runs>(maps, maps.axes[1], points[1], offsets, weights);
    if (maps.rank > 2) {
      extend<Taps, Run, runs * Taps>(maps, maps.axes[2], points[2], offsets, weights);
    }
  }
}

void locate(const GridMaps& maps, const float* grid, const GridTaps& taps) {
  if (maps.taps == 1) return locate_taps<1, 1>(maps, grid, taps);
  if (maps.taps == 2) {
    return (taps.run == 1 ? locate_taps<2, 1> : locate_taps<2, 2>)(maps, grid, taps);
  }
  (taps.run == 1 ? locate_taps<4, 1> : locate_taps<4, 4>)(maps, grid, taps);
}

HWY_INLINE Floats add_weighted(Floats total, Floats value, Floats weight) {
  return hn::MulAdd(hn::IfThenZeroElse(weight == zeros(), value), weight, total);
}

// Fills a vector with runs. That takes fewer loads than gathers, which fetch one number each.
template <int Run, class Tag>
HWY_INLINE hn::Vec<Tag> load_runs(Tag tag, const float* x, const int32_t* offsets) {
  constexpr int64_t size = hn::MaxLanes(Tag());
  if constexpr (size == Run) {
    return hn::LoadU(tag, x + offsets[0]);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_runs<Run>(half, x, offsets + size / Run / 2),
                       load_runs<Run>(half, x, offsets));
  }
}

template <int Run>
HWY_NOINLINE void blend_runs(const GridTaps taps, const float* x, float* out) {
  const int32_t* offsets = taps.offsets;
  const float* weights = taps.weights;
  for (int64_t i = 0; i < taps.points; i += lanes) {
    Floats total = zeros();
    for (int64_t run = 0; run < taps.runs; ++run, offsets += lanes) {
      Floats values[Run];
      FOVEAL_UNROLL
      for (int t = 0; t < Run; ++t) {
        values[t] = load_runs<Run>(floats, x, offsets + t * lanes / Run);
      }
      if constexpr (Run > 1) deal(values);
      FOVEAL_UNROLL
      for (int t = 0; t < Run; ++t, weights += lanes) {
        total = add_weighted(total, values[t], load(weights));
      }
    }
    store(total, out + i, lesser(taps.points - i, lanes));
  }
}

void blend_plane(const GridTaps& taps, const float* x, float* out) {
  (taps.run == 1 ? blend_runs<1> : taps.run == 2 ? blend_runs<2> : blend_runs<4>)(taps, x, out);
}

// Of the points from `start` on in one vector. `Runs` is their number of taps, or 0 for any.
template <int Vectors, int64_t Runs, class Count>
HWY_INLINE void blend_channels(const GridTaps& taps, int64_t start, const float* x, float* out,
                               int64_t stride, Count count) {
  const int64_t runs = Runs == 0 ? taps.runs : Runs;
  const int32_t* offsets = taps.offsets + start * runs;
  const float* weights = taps.weights + start * runs;
  for (int64_t i = 0; i < lesser(taps.points - start, lanes); ++i) {
    Floats total[Vectors];
    FOVEAL_UNROLL
    for (int v = 0; v < Vectors; ++v) total[v] = zeros();
    for (int64_t run = 0; run < runs; ++run) {
      const float* pixel = x + offsets[run * lanes + i];
      const Floats weight = splat(weights[run * lanes + i]);
      FOVEAL_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        total[v] = add_weighted(total[v], load(pixel + v * lanes, count), weight);
      }
    }
    FOVEAL_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      store(total[v], out + (start + i) * stride + v * lanes, count);
    }
  }
}

template <int64_t Runs>
HWY_NOINLINE void blend_taps(const GridTaps taps, const float* x, int64_t channels, float* out) {
  for (int64_t start = 0; start < taps.points; start += lanes) {
    int64_t channel = 0;
    for (; channel + 4 * lanes <= channels; channel += 4 * lanes) {
      blend_channels<4, Runs>(taps, start, x + channel, out + channel, channels, Whole{});
    }
    for_each_vector(channels - channel, [&](int64_t i, auto count) FOVEAL_INLINE {
      blend_channels<1, Runs>(taps, start, x + channel + i, out + channel + i, channels, count);
    });
  }
}

void blend_pixels(const GridTaps& taps, const float* x, int64_t channels, float* out) {
  (taps.runs == 4 ? blend_taps<4> : blend_taps<0>)(taps, x, channels, out);
}

constexpr GridSampleKernels table = {locate, blend_plane, blend_pixels};

}  // namespace

template <Isa isa>
const GridSampleKernels& GridSampleKernels::compiled() {
  return table;
}
template const GridSampleKernels& GridSampleKernels::compiled<this_isa>();

}  // namespace foveal::cpu
