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
      for (int t = 1; t < Taps; ++t)
        moved[slot] += hn::IfThenElseZero(pixels[t] == pixel, weights[t]);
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
    if (maps.rank > 2)
      extend<Taps, Run, runs * Taps>(maps, maps.axes[2], points[2], offsets, weights);
  }
}

void locate(const GridMaps& maps, const float* grid, const GridTaps& taps) {
  if (maps.taps == 1) return locate_taps<1, 1>(maps, grid, taps);
  if (maps.taps == 2)
    return (maps.run == 1 ? locate_taps<2, 1> : locate_taps<2, 2>)(maps, grid, taps);
  (maps.run == 1 ? locate_taps<4, 1> : locate_taps<4, 4>)(maps, grid, taps);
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

constexpr int64_t line_floats = 16;

// Where in a plane the taps are, and how many cache lines of that there are to each vector of
// points.
struct Reach {
  int64_t first = 0;
  int64_t last = 0;
  int64_t lines = 0;
};

// It has no lines if the taps would use too few of them to be worth fetching.
Reach reach_of(const GridTaps& taps) {
  const int64_t vectors = (taps.points + lanes - 1) / lanes;
  Ints low = hn::LoadU(ints, taps.offsets);
  Ints high = low;
  for (int64_t i = 1; i < vectors * taps.runs; ++i) {
    low = hn::Min(low, hn::LoadU(ints, taps.offsets + i * lanes));
    high = hn::Max(high, hn::LoadU(ints, taps.offsets + i * lanes));
  }
  const int64_t first = hn::GetLane(hn::MinOfLanes(ints, low));
  const int64_t last = hn::GetLane(hn::MaxOfLanes(ints, high));
  const int64_t lines = (last - first) / line_floats / vectors + 1;
  return {first, last, lines <= taps.runs * lanes ? lines : 0};
}

// Meanwhile it fetches the `next` plane, since the hardware cannot foresee scattered reads.
template <int Run>
HWY_NOINLINE void blend_plane(const GridTaps taps, const float* x, float* out, const float* next,
                              Reach reach) {
  const int32_t* offsets = taps.offsets;
  const float* weights = taps.weights;
  for (int64_t i = 0; i < taps.points; i += lanes) {
    for (int64_t line = 0; line < reach.lines && reach.first <= reach.last; ++line) {
      __builtin_prefetch(next + reach.first, 0, 2);
      reach.first += line_floats;
    }
    Floats total = zeros();
    for (int64_t run = 0; run < taps.runs; ++run, offsets += lanes) {
      Floats values[Run];
      FOVEAL_UNROLL
      for (int t = 0; t < Run; ++t)
        values[t] = load_runs<Run>(floats, x, offsets + t * lanes / Run);
      if constexpr (Run > 1) deal(values);
      FOVEAL_UNROLL
      for (int t = 0; t < Run; ++t, weights += lanes) {
        const Floats weight = load(weights);
        total = hn::MulAdd(hn::IfThenZeroElse(weight == zeros(), values[t]), weight, total);
      }
    }
    store(total, out + i, lesser(taps.points - i, lanes));
  }
}

void blend_planes(const GridMaps& maps, const GridTaps& taps, const float* x, float* out,
                  int64_t stride) {
  const auto blend = maps.run == 1   ? blend_plane<1>
                     : maps.run == 2 ? blend_plane<2>
                                     : blend_plane<4>;
  const Reach reach = maps.channels > 1 ? reach_of(taps) : Reach();
  for (int64_t channel = 0; channel < maps.channels; ++channel) {
    const int64_t next = lesser(channel + 1, maps.channels - 1);
    blend(taps, x + channel * maps.channel_stride, out + channel * stride,
          x + next * maps.channel_stride, next > channel ? reach : Reach());
  }
}

template <int Vectors, class Count>
HWY_INLINE void blend_pixel(const GridTaps& taps, int64_t first, const float* x, float* out,
                            Count count) {
  Floats total[Vectors];
  FOVEAL_UNROLL
  for (int v = 0; v < Vectors; ++v) total[v] = zeros();
  for (int64_t t = first; t < first + taps.runs * lanes; t += lanes) {
    const float* pixel = x + taps.offsets[t];
    const Floats weight = splat(taps.weights[t]);
    FOVEAL_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Floats value = hn::IfThenZeroElse(weight == zeros(), load(pixel + v * lanes, count));
      total[v] = hn::MulAdd(value, weight, total[v]);
    }
  }
  FOVEAL_UNROLL
  for (int v = 0; v < Vectors; ++v) store(total[v], out + v * lanes, count);
}

void blend_pixels(const GridMaps& maps, const GridTaps& given, const float* x, float* out,
                  int64_t stride) {
  const GridTaps taps = given;
  const int64_t channels = maps.channels;
  for (int64_t start = 0; start < taps.points; start += lanes) {
    const int64_t points = lesser(taps.points - start, lanes);
    const auto blend = [&](auto vectors, int64_t channel, auto count) FOVEAL_INLINE {
      for (int64_t i = 0; i < points; ++i) {
        blend_pixel<vectors>(taps, start * taps.runs + i, x + channel,
                             out + (start + i) * stride + channel, count);
      }
    };
    channels < 4 * lanes ? for_each_group<2>(channels, blend) : for_each_group<4>(channels, blend);
  }
}

constexpr GridSampleKernels table = {locate, blend_planes, blend_pixels};

}  // namespace

template <Isa isa>
const GridSampleKernels& GridSampleKernels::compiled() {
  return table;
}
template const GridSampleKernels& GridSampleKernels::compiled<this_isa>();

}  // namespace foveal::cpu
