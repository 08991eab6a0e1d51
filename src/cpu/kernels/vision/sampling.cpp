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

// How far each sample is past its pixel, across and down.
using Shares = float[2][max_samples + lanes];
using CubicWeights = float[2][4][max_samples + lanes];

__attribute__((noinline)) void weigh_cubic(const Shares& shares, CubicWeights& weights,
                                           int64_t size) {
  for (int axis = 0; axis < 2; ++axis) {
    for (int64_t i = 0; i < size; i += lanes) {
      const auto pair = [&](Floats t, int outer, int inner) FOVEAL_INLINE {
        const Floats rest = splat(1) - t;
        store(splat(-0.75f) * t * (rest * rest), weights[axis][outer] + i);
        store((splat(1.25f) * t - splat(2.25f)) * (t * t) + splat(1), weights[axis][inner] + i);
      };
      pair(load(shares[axis] + i), 0, 1);
      pair(splat(1) - load(shares[axis] + i), 3, 2);
    }
  }
}

// Copies each sample's corners, as whole pixels, into four lines. Blending those is then the same
// for any number of channels. Loads one by one are faster than gathers on AMD's cores, and need no
// more of NEON than it has.
template <class T, int Channels>
class Sampler {
 public:
  static void nearest_pixels(const SampledImage& image, const float* xs, const float* ys, void* out,
                             int64_t size) {
    const Sampler self(image, xs, ys, size);
    for_each_block<lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const Floats x = hn::Round(limited(get(floats, xs + i, count)));
      const Floats y = hn::Round(limited(get(floats, ys + i, count)));
      T* to = static_cast<T*>(out) + i * Channels;
      int32_t offsets[lanes];
      const bool has_room = i + lanes + (slot - Channels) <= size;
      if (has_room && self.are_inner(x, y, 0)) {
        self.place(x, y, offsets);
        self.fetch_next_tile(self.pixels() + offsets[0]);
        FOVEAL_UNROLL
        for (int64_t lane = 0; lane < lanes; ++lane) {
          std::memcpy(to + lane * Channels, self.pixels() + offsets[lane], slot_bytes);
        }
        return;
      }
      const Ints all = offsets_of(self.row_at(y), self.column_at(x));
      if (i + lanes <= size && hn::AllTrue(ints, all == hn::Set(ints, outside))) {
        return self.template fill<Channels>(to);
      }
      put(all, ints, offsets);
      for (int64_t lane = 0; lane < lesser(size - i, lanes); ++lane) {
        std::memcpy(to + lane * Channels, self.pixel_or_constant(offsets[lane]), pixel_bytes);
      }
    });
  }

  static void bilinear(const SampledImage& image, const float* xs, const float* ys, void* out,
                       int64_t size) {
    const Sampler self(image, xs, ys, size);
    alignas(64) Corners corners;
    alignas(64) Shares shares;
    self.gather(xs, ys, 0, 0, corners, shares, size);
    T* const blended = Channels == slot ? static_cast<T*>(out) : corners[0];
    blend(corners, shares, blended, size);
    close_slots(blended, static_cast<T*>(out), size);
  }

  // Its 4×4 pixels are four squares of corners.
  static void bicubic(const SampledImage& image, const float* xs, const float* ys, void* out,
                      int64_t size) {
    const Sampler self(image, xs, ys, size);
    alignas(64) Corners corners;
    alignas(64) Shares shares;
    alignas(64) CubicWeights weights;
    alignas(64) float sums[max_samples * slot + quad_size];
    for (int square = 0; square < 4; ++square) {
      self.gather(xs, ys, square % 2 * 2 - 1, square / 2 * 2 - 1, corners, shares, size);
      if (square == 0) weigh_cubic(shares, weights, size);
      const float* const own[] = {weights[0][square % 2 * 2], weights[0][square % 2 * 2 + 1],
                                  weights[1][square / 2 * 2], weights[1][square / 2 * 2 + 1]};
      for (int64_t i = 0; i < size * slot; i += lanes) {
        const auto row = [&](int k) FOVEAL_INLINE {
          return widen<float>(corners[k] + i) * per_slot(own[0], i) +
                 widen<float>(corners[k + 1] + i) * per_slot(own[1], i);
        };
        store((square == 0 ? zeros() : load(sums + i)) +
                  (row(0) * per_slot(own[2], i) + row(2) * per_slot(own[3], i)),
              sums + i);
      }
    }
    T* const blended = Channels == slot ? static_cast<T*>(out) : corners[0];
    for_each_block<quad_size>(size * slot, [&](int64_t i, auto count) FOVEAL_INLINE {
      put_quad(get_quad<float>(sums + i, count), data_type_of<T>, blended, i, count);
    });
    close_slots(blended, static_cast<T*>(out), size);
  }

 private:
  // Three channels move as four.
  static constexpr int64_t slot = Channels + (Channels == 3 ? 1 : 0);
  static constexpr int64_t slot_bytes = slot * sizeof(T);
  static constexpr int64_t pixel_bytes = Channels * sizeof(T);
  // The gap keeps the lines out of each other's cache sets.
  using Corners = T[4][max_samples * slot + quad_size];

  Sampler(const SampledImage& image, const float* xs, const float* ys, int64_t size)
      : image_(image) {
    const auto travel = [&](const float* places) {
      const float distance = places[size - 1] - places[0];
      return __builtin_fabsf(distance) < 1e5f ? static_cast<int64_t>(distance) : 0;
    };
    ahead_ = (travel(ys) * image.stride + travel(xs) * Channels) * sizeof(T);
    for (T& channel : constant_) channel = static_cast<T>(image.outside_value);
  }

  // The corners of the square that lies so far from the one around each sample.
  __attribute__((noinline)) void gather(const float* xs, const float* ys, int across, int down,
                                        Corners& corners, Shares& shares, int64_t size) const {
    // A copy that no store can alias stays in registers.
    const Sampler self = *this;
    for_each_block<lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const Floats x = limited(get(floats, xs + i, count));
      const Floats y = limited(get(floats, ys + i, count));
      store(x - hn::Floor(x), shares[0] + i);
      store(y - hn::Floor(y), shares[1] + i);
      const Floats left = hn::Floor(x) + splat(static_cast<float>(across));
      const Floats top = hn::Floor(y) + splat(static_cast<float>(down));
      if (!self.are_inner(left, top, 1)) return fetch_near_border(left, top, corners, i);
#if HWY_TARGET == HWY_AVX3
      if constexpr (slot_bytes == 1) {
        if (self.pick(left, top, corners, i)) return;
      }
#endif
      self.fetch(left, top, corners, i);
    });
  }

  static HWY_INLINE void close_slots(const T* slots, T* out, int64_t size) {
    if constexpr (Channels == slot) return;
    for (int64_t i = 0; i + 1 < size; ++i) {
      std::memcpy(out + i * Channels, slots + i * slot, slot_bytes);
    }
    std::memcpy(out + (size - 1) * Channels, slots + (size - 1) * slot, pixel_bytes);
  }

  // From a value for each sample, those of a vector of slots from element `i` on.
  static HWY_INLINE Floats per_slot(const float* values, int64_t i) {
    const Floats own = load(values + static_cast<uint64_t>(i) / slot);
    if constexpr (slot == 1) return own;
    return hn::TableLookupLanes(
        own, hn::IndicesFromVec(floats, hn::ShiftRight<slot / 2>(hn::Iota(ints, 0))));
  }

  // NaN goes to the lower limit.
  static HWY_INLINE Floats limited(Floats v) {
    return hn::IfThenElse(v > splat(-0x1p22f), hn::Min(v, splat(0x1p22f)), splat(-0x1p22f));
  }

  const T* pixels() const { return static_cast<const T*>(image_.pixels); }
  const T* pixel_or_constant(int32_t offset) const {
    return offset == outside ? constant_ : pixels() + offset;
  }

  // A vector of pixels that have so many channels, with the constant.
  template <int Depth>
  HWY_INLINE void fill(T* to) const {
    constexpr hn::CappedTag<T, lanes> tag;
    FOVEAL_UNROLL
    for (int i = 0; i < Depth; ++i) hn::StoreU(hn::Set(tag, constant_[0]), tag, to + i * lanes);
  }

  // Whether so many more rows and columns lie inside too, and a slot's last channel.
  HWY_INLINE bool are_inner(Floats x, Floats y, int32_t more) const {
    const Floats right = splat(static_cast<float>(image_.width - more - (slot - Channels)));
    const Floats bottom = splat(static_cast<float>(image_.height - more));
    return hn::AllTrue(floats, hn::And(hn::Min(x, y) >= zeros(), hn::And(x < right, y < bottom)));
  }

  HWY_INLINE void place(Floats x, Floats y, int32_t* offsets) const {
    put(nearest(y) * hn::Set(ints, image_.stride) + nearest(x) * hn::Set(ints, Channels), ints,
        offsets);
    // GCC would take each lane out of the register, which is slower than loading it.
    asm("" : "+m"(*reinterpret_cast<int32_t(*)[lanes]>(offsets)));
  }

  // Along one axis, or `outside`.
  HWY_INLINE Ints offsets_along(Floats places, int32_t size, int32_t stride) const {
    const Ints inside = brought_inside(places, size, image_.outside);
    const Ints offsets = inside * hn::Set(ints, stride);
    if (image_.outside != Outside::constant) return offsets;
    return hn::IfThenElse(inside == nearest(places), offsets, hn::Set(ints, outside));
  }
  HWY_INLINE Ints row_at(Floats y) const { return offsets_along(y, image_.height, image_.stride); }
  HWY_INLINE Ints column_at(Floats x) const { return offsets_along(x, image_.width, Channels); }
  static HWY_INLINE Ints offsets_of(Ints row, Ints column) {
    const Ints none = hn::Set(ints, outside);
    return hn::IfThenElse(hn::Min(row, column) == none, none, row + column);
  }

  // A slanted line enters a new row at every few pixels, which the hardware does not foresee. The
  // next tile's pixels lie as far on again as this line is long.
  HWY_INLINE void fetch_next_tile(const T* place) const {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(place) + ahead_),
                       0, 2);
  }

  HWY_INLINE void fetch(Floats left, Floats top, Corners& corners, int64_t first) const {
    int32_t offsets[lanes];
    place(left, top, offsets);
    const T* const rows[] = {pixels(), pixels() + image_.stride};
    FOVEAL_UNROLL
    for (int64_t lane = 0; lane < lanes; ++lane) {
      if (lane * slot_bytes % 64 == 0) fetch_next_tile(rows[1] + offsets[lane]);
      FOVEAL_UNROLL
      for (int k = 0; k < 4; ++k) {
        std::memcpy(corners[k] + (first + lane) * slot,
                    rows[k / 2] + offsets[lane] + k % 2 * Channels, slot_bytes);
      }
    }
  }

  __attribute__((noinline)) void fetch_near_border(Floats left, Floats top, Corners& corners,
                                                   int64_t first) const {
    const Ints rows[] = {row_at(top), row_at(top + splat(1))};
    const Ints columns[] = {column_at(left), column_at(left + splat(1))};
    for (int k = 0; k < 4; ++k) {
      const Ints all = offsets_of(rows[k / 2], columns[k % 2]);
      T* to = corners[k] + first * slot;
      const bool is_constant = hn::AllTrue(ints, all == hn::Set(ints, outside));
      // A slot's spare channel is blended too, so it must be a plain number.
      if (is_constant || slot > Channels) fill<slot>(to);
      int32_t offsets[lanes];
      put(all, ints, offsets);
      for (int64_t lane = 0; !is_constant && lane < lanes; ++lane) {
        std::memcpy(to + lane * slot, pixel_or_constant(offsets[lane]), pixel_bytes);
      }
    }
  }

#if HWY_TARGET == HWY_AVX3
  // Samples along a line mostly lie in a few rows of 32 bytes, which AVX-512 can pick their corners
  // from. False if these do not.
  HWY_INLINE bool pick(Floats left, Floats top, Corners& corners, int64_t first) const {
    const auto ends = [](Floats v) FOVEAL_INLINE {
      const Ints whole = nearest(v);
      return hn::Min(whole, hn::Reverse(ints, whole));
    };
    const int32_t column = hn::GetLane(ends(left));
    const int32_t row = hn::GetLane(ends(top));
    const int32_t rows = 1 - hn::GetLane(ends(hn::Neg(top))) - row;
    if (column > image_.width - 32 || rows > 12) return false;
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
    FOVEAL_UNROLL
    for (int k = 0; k < 4; ++k) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(corners[k] + first),
                       _mm512_cvtepi32_epi8(_mm512_srli_epi32(sides[k % 2].raw, 16 * (k / 2))));
    }
    return true;
  }
#endif

  static HWY_INLINE void blend(const Corners& corners, const Shares& shares, T* out, int64_t size) {
    const auto between = [](Floats a, Floats b, Floats share)
                             FOVEAL_INLINE { return a + (b - a) * share; };
    for_each_block<quad_size>(size * slot, [&](int64_t first, auto count) FOVEAL_INLINE {
      const auto blended = [&](int j) FOVEAL_INLINE {
        const int64_t i = first + j * lanes;
        const auto at = [&](int k) FOVEAL_INLINE { return widen<float>(corners[k] + i); };
        const Floats across = per_slot(shares[0], i);
        const Floats result = between(between(at(0), at(1), across), between(at(2), at(3), across),
                                      per_slot(shares[1], i));
        if constexpr (std::is_same_v<T, float>) {
          return result;
        } else {
          return nearest(result);
        }
      };
      put_quad(quad_of(blended), out + first, count);
    });
  }

  static constexpr int32_t outside = INT32_MIN;

  const SampledImage image_;
  uintptr_t ahead_;
  T constant_[Channels];
};

template <class T, int Channels = 4>
SamplingKernels::Sample sampler_of(int64_t channels, SampleKind kind) {
  if constexpr (Channels > 1) {
    if (channels < Channels) return sampler_of<T, Channels - 1>(channels, kind);
  }
  using Own = Sampler<T, Channels>;
  return kind == SampleKind::nearest    ? Own::nearest_pixels
         : kind == SampleKind::bilinear ? Own::bilinear
                                        : Own::bicubic;
}

SamplingKernels::Sample sampler(DataType type, int64_t channels, SampleKind kind) {
  return with_any_pixel(type, [&]<class T>(T) { return sampler_of<T>(channels, kind); });
}

constexpr SamplingKernels table = {project, sampler};

}  // namespace

template <Isa isa>
const SamplingKernels& SamplingKernels::compiled() {
  return table;
}
template const SamplingKernels& SamplingKernels::compiled<this_isa>();

}  // namespace foveal::cpu
