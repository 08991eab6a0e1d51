#include "cpu/kernels/vision/sampling.hpp"

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

void project(const float (&start)[3], const float (&slope)[3], float* x, float* y, int64_t size) {
  const Floats starts[] = {splat(start[0]), splat(start[1]), splat(start[2])};
  const Floats slopes[] = {splat(slope[0]), splat(slope[1]), splat(slope[2])};
  const bool affine = start[2] == 1 && slope[2] == 0;
  Floats steps = hn::Iota(floats, 0);
  for (int64_t i = 0; i < size; i += lanes, steps += splat(lanes)) {
    const auto along = [&](int axis) FOVEAL_INLINE { return starts[axis] + steps * slopes[axis]; };
    if (affine) {
      store(along(0), x + i);
      store(along(1), y + i);
    } else {
      const Floats scale = splat(1) / along(2);
      store(along(0) * scale, x + i);
      store(along(1) * scale, y + i);
    }
  }
}

// Whole numbers up to 2^22, brought inside an axis.
HWY_INLINE Ints brought_inside(Floats place, int32_t size, Outside outside) {
  const auto last = static_cast<float>(size - 1);
  if (outside >= Outside::reflect && size > 1) {
    const float repeated = outside == Outside::symmetric ? 1 : 0;
    const Floats period = splat(2 * (last + repeated));
    place -= hn::Floor(place / period) * period;
    place = hn::Min(place, period - splat(repeated) - place);
  }
  return nearest(clamp(place, zeros(), splat(last)));
}

template <class T>
class Sampler {
 public:
  Sampler(const SampledImage& image, const float* xs, const float* ys, void* const* planes,
          int64_t size)
      : image_(image), planes_(planes) {
    const auto travel = [&](const float* places) {
      const float distance = places[size - 1] - places[0];
      return __builtin_fabsf(distance) < 1e5f ? static_cast<int64_t>(distance) : 0;
    };
    ahead_ = (travel(ys) * image.stride + travel(xs) * image.channels) * sizeof(T);
  }

  // Loading the corners one by one, in a pass of its own, is faster than gathers are on AMD's
  // cores, and needs no more of NEON than it has.
  template <int Channels>
  void run(const float* xs, const float* ys, int64_t size) const {
    int32_t offsets[max_samples];
    float fractions[2][max_samples];
    bool is_inner[max_samples / lanes];
    bool is_picked[max_samples / lanes];
    int32_t corners[sizeof(T) == 1 ? 4 : Channels * sizeof(T)][max_samples];
    const Floats right = splat(static_cast<float>(image_.width - 1));
    const Floats bottom = splat(static_cast<float>(image_.height - 1));
    for_each_block<lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const Floats x = get(floats, xs + i, count);
      const Floats y = get(floats, ys + i, count);
      const Floats left = image_.nearest ? hn::Round(x) : hn::Floor(x);
      const Floats top = image_.nearest ? hn::Round(y) : hn::Floor(y);
      store(x - left, fractions[0] + i);
      store(y - top, fractions[1] + i);
      is_picked[i / lanes] = false;
#if HWY_TARGET == HWY_AVX3
      if constexpr (Channels == 1 && sizeof(T) == 1 && std::is_same_v<decltype(count), Plenty>) {
        is_inner[i / lanes] = is_picked[i / lanes] =
            pick(xs + i, ys + i, left, top, corners[0] + i);
        if (is_picked[i / lanes]) return;
      }
#endif
      is_inner[i / lanes] = hn::AllTrue(floats, hn::And(hn::And(left >= zeros(), left < right),
                                                        hn::And(top >= zeros(), top < bottom)));
      if (!is_inner[i / lanes]) return near_border(x, y, i);
      put(nearest(top) * hn::Set(ints, image_.stride) + nearest(left) * hn::Set(ints, Channels),
          ints, offsets + i);
    });
    const T* const rows[] = {pixels(), pixels() + image_.stride};
    for (int64_t first = 0; first < size; first += lanes) {
      if (!is_inner[first / lanes] || is_picked[first / lanes]) continue;
      fetch_next_tile(rows[0] + offsets[first]);
      FOVEAL_UNROLL
      for (int64_t lane = 0; lane < lanes; ++lane) {
        const int64_t offset = offsets[first + lane];
        fetch<Channels>(rows[0] + offset, rows[1] + offset, corners, first + lane);
      }
    }
    for (int64_t i = 0; i < size; i += lanes) {
      if (!is_inner[i / lanes]) continue;
      FOVEAL_UNROLL
      for (int c = 0; c < Channels; ++c) {
        emit(c, i, load(fractions[0] + i), load(fractions[1] + i),
             [&](int row, int column) FOVEAL_INLINE {
               return fetched<Channels>(corners, i, row, column * Channels + c);
             });
      }
    }
  }

 private:
  const T* pixels() const { return static_cast<const T*>(image_.pixels); }

  // A slanted line enters a new row at every few pixels, which the hardware does not foresee. The
  // next tile's pixels lie as far on again as this line is long.
  HWY_INLINE void fetch_next_tile(const T* place) const {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(place) + ahead_),
                       0, 2);
  }

  template <class Corner>
  HWY_INLINE void emit(int channel, int64_t i, Floats across, Floats down,
                       const Corner& corner) const {
    const auto blend = [](Floats a, Floats b, Floats share)
                           FOVEAL_INLINE { return a + (b - a) * share; };
    Floats v = corner(0, 0);
    if (!image_.nearest) {
      v = blend(blend(v, corner(0, 1), across), blend(corner(1, 0), corner(1, 1), across), down);
    }
    write(channel, i, v);
  }

  HWY_INLINE void write(int channel, int64_t i, Floats v) const {
    T* to = static_cast<T*>(planes_[channel]) + i;
    if constexpr (sizeof(T) == 1) {
      constexpr hn::Rebind<uint8_t, Tag<int32_t>> quarter;
      put(hn::U8FromU32(hn::BitCast(Tag<uint32_t>(), nearest(v))), quarter, to);
    } else {
      store(v, to);
    }
  }

#if HWY_TARGET == HWY_AVX3
  // Samples along a line mostly lie in a few rows of 32 bytes, which AVX-512 can pick their corners
  // from. False if these do not.
  HWY_INLINE bool pick(const float* xs, const float* ys, Floats left, Floats top,
                       int32_t* corners) const {
    const auto least = [](const float* ends) FOVEAL_INLINE {
      return _mm_cvtt_ss2si(_mm_min_ss(_mm_load_ss(ends), _mm_load_ss(ends + lanes - 1)));
    };
    const int32_t column = least(xs);
    const int32_t row = least(ys);
    const int32_t rows = _mm_cvtt_ss2si(_mm_set_ss(__builtin_fabsf(ys[lanes - 1] - ys[0]) + 2));
    if (column < 0 || column > image_.width - 32 || row < 0 || rows < 0 || rows > 12 ||
        row >= image_.height - rows) {
      return false;
    }
    const Ints across = nearest(left) - hn::Set(ints, column);
    const Ints down = nearest(top) - hn::Set(ints, row);
    if ((_mm512_cmplt_epu32_mask(across.raw, _mm512_set1_epi32(31)) &
         _mm512_cmplt_epu32_mask(down.raw, _mm512_set1_epi32(rows))) != 0xFFFF) {
      return false;
    }
    // A lane's low half is for its upper row, and its high half for the lower.
    const Words one = hn::Set(words, 1);
    const Words places = hn::BitCast(words, across | hn::ShiftLeft<16>(across));
    Words rows_left = hn::BitCast(words, down | hn::ShiftLeft<16>(down + hn::Set(ints, 1)));
    Words sides[2] = {hn::Zero(words), hn::Zero(words)};
    const T* line = pixels() + int64_t{row} * image_.stride + column;
    fetch_next_tile(line);
    for (int64_t r = 0; r <= rows; ++r, rows_left -= one) {
      const Words values = widen<uint16_t>(line + r * image_.stride);
      const __mmask32 here = _mm512_testn_epi16_mask(rows_left.raw, rows_left.raw);
      sides[0].raw = _mm512_mask_permutexvar_epi16(sides[0].raw, here, places.raw, values.raw);
      sides[1].raw =
          _mm512_mask_permutexvar_epi16(sides[1].raw, here, (places + one).raw, values.raw);
    }
    put(hn::BitCast(ints, sides[0] | hn::ShiftLeft<8>(sides[1])), ints, corners);
    return true;
  }
#endif

  // Copies two pixels of each row into words: one word for both rows, or some for each.
  template <int Channels>
  static HWY_INLINE void fetch(const T* upper, const T* lower, int32_t (*corners)[max_samples],
                               int64_t i) {
    constexpr int64_t size = 2 * Channels * sizeof(T);
    constexpr int64_t per_row = (size + 3) / 4;
    if constexpr (size == 2) {
      uint16_t pairs[2];
      std::memcpy(pairs, upper, 2);
      std::memcpy(pairs + 1, lower, 2);
      corners[0][i] = static_cast<int32_t>(pairs[0] | uint32_t{pairs[1]} << 16);
    } else {
      FOVEAL_UNROLL
      for (int64_t word = 0; word < 2 * per_row; ++word) {
        const auto* from = reinterpret_cast<const uint8_t*>(word < per_row ? upper : lower);
        std::memcpy(corners[word] + i, from + lesser(word % per_row * 4, size - 4), 4);
      }
    }
  }

  // An element of one of those pairs of pixels.
  template <int Channels>
  static HWY_INLINE Floats fetched(const int32_t (*corners)[max_samples], int64_t i, int row,
                                   int element) {
    if constexpr (sizeof(T) == 4) {
      return hn::BitCast(floats, get(ints, corners[row * 2 * Channels + element] + i));
    }
    // Of six bytes, the second word starts at the third.
    const int byte = row * (Channels == 3 ? 8 : 2 * Channels) + element +
                     (Channels == 3 && element >= 4 ? 2 : 0);
    return hn::ConvertTo(
        floats, hn::And(hn::ShiftRightSame(get(ints, corners[byte / 4] + i), 8 * (byte % 4)),
                        hn::Set(ints, 255)));
  }

  __attribute__((noinline)) void near_border(Floats x, Floats y, int64_t i) const {
    // NaN goes to the lower limit.
    const auto limited = [](Floats v) FOVEAL_INLINE {
      return hn::IfThenElse(v > splat(-0x1p22f), hn::Min(v, splat(0x1p22f)), splat(-0x1p22f));
    };
    x = limited(x);
    y = limited(y);
    const Mask touches =
        hn::And(hn::And(x > splat(-1), x < splat(static_cast<float>(image_.width))),
                hn::And(y > splat(-1), y < splat(static_cast<float>(image_.height))));
    if (image_.outside == Outside::constant && hn::AllFalse(floats, touches)) {
      for (int c = 0; c < image_.channels; ++c) write(c, i, splat(image_.outside_value));
      return;
    }
    const Floats left = image_.nearest ? hn::Round(x) : hn::Floor(x);
    const Floats top = image_.nearest ? hn::Round(y) : hn::Floor(y);
    int32_t offsets[2][2][lanes];
    Mask inside[2][2];
    for (int k = 0; k < 4; ++k) {
      const Floats row = top + splat(static_cast<float>(k >> 1));
      const Floats column = left + splat(static_cast<float>(k & 1));
      const Ints v = brought_inside(row, image_.height, image_.outside);
      const Ints u = brought_inside(column, image_.width, image_.outside);
      inside[k >> 1][k & 1] =
          image_.outside == Outside::constant
              ? hn::And(hn::ConvertTo(floats, v) == row, hn::ConvertTo(floats, u) == column)
              : hn::FirstN(floats, lanes);
      put(v * hn::Set(ints, image_.stride) + u * hn::Set(ints, image_.channels), ints,
          offsets[k >> 1][k & 1]);
    }
    for (int c = 0; c < image_.channels; ++c) {
      emit(c, i, x - left, y - top, [&](int row, int column) FOVEAL_INLINE {
        T values[lanes];
        for (int64_t lane = 0; lane < lanes; ++lane) {
          values[lane] = pixels()[offsets[row][column][lane] + c];
        }
        return hn::IfThenElse(inside[row][column], widen<float>(values),
                              splat(image_.outside_value));
      });
    }
  }

  const SampledImage image_;
  void* const* planes_;
  uintptr_t ahead_;
};

template <class T>
void sample(const SampledImage& image, const float* x, const float* y, void* const* planes,
            int64_t size) {
  using Self = Sampler<T>;
  static constexpr void (Self::*runs[])(const float*, const float*, int64_t)
      const = {&Self::template run<1>, &Self::template run<2>, &Self::template run<3>,
               &Self::template run<4>};
  (Self(image, x, y, planes, size).*runs[image.channels - 1])(x, y, size);
}

constexpr SamplingKernels table = {project, sample<uint8_t>, sample<float>};

}  // namespace

template <Isa isa>
const SamplingKernels& SamplingKernels::compiled() {
  return table;
}
template const SamplingKernels& SamplingKernels::compiled<this_isa>();

}  // namespace foveal::cpu
