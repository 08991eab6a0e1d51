#include "cpu/kernels/vision/features.hpp"

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

// T is the strength's type.
template <class T>
struct Canny {
  using V = Vector<T>;
  static constexpr Tag<T> tag{};
  static constexpr int64_t step = lanes_for<T>;

  static void measure(const EdgeRow& given, int64_t size) {
    const EdgeRow row = given;
    T* strength = static_cast<T*>(row.strength);
    for (int64_t i = 0; i < size; i += step) {
      const V dx = widen<T>(row.dx + i);
      const V dy = widen<T>(row.dy + i);
      put(sizeof(T) == 2 ? hn::Abs(dx) + hn::Abs(dy) : dx * dx + dy * dy, tag, strength + i);
    }
  }

  static void keep_stronger(const EdgeRow& row, const EdgeRow& other, int64_t size) {
    for (int64_t i = 0; i < size; i += step) {
      T* strength = static_cast<T*>(row.strength) + i;
      const V rival = get(tag, static_cast<const T*>(other.strength) + i);
      const auto better = rival > get(tag, strength);
      const auto take = [&](int16_t* to, const int16_t* from) FOVEAL_INLINE {
        const V chosen = hn::IfThenElse(better, widen<T>(from), widen<T>(to));
        if constexpr (sizeof(T) == 2) {
          put(chosen, tag, to);
        } else {
          constexpr hn::Rebind<int16_t, Tag<T>> half;
          put(hn::DemoteTo(half, chosen), half, to);
        }
      };
      take(row.dx + i, other.dx + i);
      take(row.dy + i, other.dy + i);
      put(hn::Max(rival, get(tag, strength)), tag, strength);
    }
  }

  // x·tan(22.5°), rounded down.
  static HWY_INLINE V times_tangent(V x) {
    constexpr T tangent = 13573;
    if constexpr (sizeof(T) == 2) {
      return hn::MulHigh(x + x, hn::Set(tag, tangent));
    } else {
      return hn::ShiftRight<15>(x * hn::Set(tag, tangent));
    }
  }

  static void find_ridges(const EdgeRow (&given)[3], int32_t low, int32_t high, uint64_t* weak,
                          uint64_t* strong, int64_t size) {
    const EdgeRow rows[] = {given[0], given[1], given[2]};
    for (int64_t first = 0; first < size; first += 64) {
      uint64_t weak_bits = 0;
      uint64_t strong_bits = 0;
      for (int64_t i = first; i < first + 64; i += step) {
        const auto at = [&](int y, int x) FOVEAL_INLINE {
          return get(tag, static_cast<const T*>(rows[y + 1].strength) + i + x);
        };
        const V own = at(0, 0);
        const V dx = widen<T>(rows[1].dx + i);
        const V dy = widen<T>(rows[1].dy + i);
        const V flat = times_tangent(hn::Abs(dx));
        const V steep = flat + hn::Abs(dx) + hn::Abs(dx);
        // What the pixel must exceed. Of two equal neighbours in line, the first stays.
        const V one = hn::Set(tag, 1);
        const V diagonal =
            hn::IfThenElse(hn::Xor(dx, dy) < hn::Zero(tag), hn::Max(at(-1, 1), at(1, -1)),
                           hn::Max(at(-1, -1), at(1, 1)));
        const V slanted =
            hn::IfThenElse(hn::Abs(dy) > steep, hn::Max(at(-1, 0), at(1, 0) - one), diagonal);
        const V bar =
            hn::IfThenElse(hn::Abs(dy) > flat, slanted, hn::Max(at(0, -1), at(0, 1) - one));
        const auto above = [&](int32_t threshold) FOVEAL_INLINE {
          return mask_bits(tag, own > hn::Max(bar, hn::Set(tag, static_cast<T>(threshold))))
                 << (i - first);
        };
        weak_bits |= above(low);
        strong_bits |= above(high);
      }
      weak[first / 64] = weak_bits & low_bits(size - first);
      strong[first / 64] = strong_bits & low_bits(size - first);
    }
  }

  static constexpr CannyFunctions table = {measure, keep_stronger, find_ridges};
};

void expand_bits(const uint64_t* bits, uint8_t* out, int64_t size) {
  for_each_block<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const auto set = hn::LoadMaskBits(bytes, reinterpret_cast<const uint8_t*>(bits) + i / 8);
    put(hn::VecFromMask(bytes, set), bytes, out + i, count);
  });
}

void sum_products(const void* const* lines, int64_t count, int64_t half, float* const (&sums)[3],
                  int64_t size) {
  for (int64_t i = 0; i < size; i += lanes) {
    Floats xx = zeros();
    Floats xy = zeros();
    Floats yy = zeros();
    for (int64_t row = 0; row < count; ++row) {
      const Floats x = load(static_cast<const float*>(lines[row]) + i);
      const Floats y = load(static_cast<const float*>(lines[row]) + half + i);
      xx += x * x;
      xy += x * y;
      yy += y * y;
    }
    store(xx, sums[0] + i);
    store(xy, sums[1] + i);
    store(yy, sums[2] + i);
  }
}

template <class Response>
HWY_INLINE void respond(float* const (&sums)[3], int64_t count, float* out, int64_t size,
                        const Response& response) {
  const float* const lines[] = {sums[0], sums[1], sums[2]};
  cover<lanes>(size, [&](int64_t i, auto left) FOVEAL_INLINE {
    Floats xx = load(lines[0] + i);
    Floats xy = load(lines[1] + i);
    Floats yy = load(lines[2] + i);
    for (int64_t x = i + 1; x < i + count; ++x) {
      xx += load(lines[0] + x);
      xy += load(lines[1] + x);
      yy += load(lines[2] + x);
    }
    put(response(xx, xy, yy), floats, out + i, left);
  });
}

void harris_response(float* const (&sums)[3], int64_t count, float k, float* out, int64_t size) {
  respond(sums, count, out, size, [k](Floats xx, Floats xy, Floats yy) FOVEAL_INLINE {
    return xx * yy - xy * xy - splat(k) * (xx + yy) * (xx + yy);
  });
}

void min_eigenvalue(float* const (&sums)[3], int64_t count, float* out, int64_t size) {
  respond(sums, count, out, size, [](Floats xx, Floats xy, Floats yy) FOVEAL_INLINE {
    const Floats apart = (xx - yy) * splat(0.5f);
    return (xx + yy) * splat(0.5f) - hn::Sqrt(apart * apart + xy * xy);
  });
}

// The best, over all arcs of nine, of the worst pixel in the arc. Two arcs share each run of eight.
template <class Worse, class Better>
HWY_INLINE Bytes best_arc(const Bytes (&ring)[16], const Worse& worse, const Better& better) {
  Bytes twos[8];
  Bytes fours[8];
  FOVEAL_UNROLL
  for (int i = 0; i < 8; ++i) twos[i] = worse(ring[2 * i + 1], ring[(2 * i + 2) % 16]);
  FOVEAL_UNROLL
  for (int i = 0; i < 8; ++i) fours[i] = worse(twos[i], twos[(i + 1) % 8]);
  const auto arc = [&](int i) FOVEAL_INLINE {
    return worse(worse(fours[i], fours[(i + 2) % 8]), better(ring[2 * i], ring[(2 * i + 9) % 16]));
  };
  Bytes best = arc(0);
  FOVEAL_UNROLL
  for (int i = 1; i < 8; ++i) best = better(best, arc(i));
  return best;
}

void fast_contrast(const uint8_t* const (&rows)[7], uint8_t threshold, uint8_t* out, int64_t size) {
  // A quarter turn on gives the circle's x.
  static constexpr int circle[] = {3, 4, 5, 6, 6, 6, 5, 4, 3, 2, 1, 0, 0, 0, 1, 2};
  const auto low = [](Bytes a, Bytes b) FOVEAL_INLINE { return hn::Min(a, b); };
  const auto high = [](Bytes a, Bytes b) FOVEAL_INLINE { return hn::Max(a, b); };
  const Bytes limit = hn::Set(bytes, threshold);
  cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const auto at = [&](int k) FOVEAL_INLINE {
      return get(bytes, rows[circle[k]] + i + circle[(k + 4) % 16], count);
    };
    const Bytes centre = get(bytes, rows[3] + i + 3, count);
    const auto contrast = [&](Bytes bright, Bytes dark) FOVEAL_INLINE {
      return high(hn::SaturatedSub(bright, centre), hn::SaturatedSub(centre, dark));
    };
    // Every arc holds one of each two opposite pixels, which clears flat regions quickly.
    const Bytes bound = contrast(low(high(at(0), at(8)), high(at(4), at(12))),
                                 high(low(at(0), at(8)), low(at(4), at(12))));
    Bytes result = hn::Zero(bytes);
    if (!hn::AllFalse(bytes, bound > limit)) {
      Bytes ring[16];
      FOVEAL_UNROLL
      for (int k = 0; k < 16; ++k) ring[k] = at(k);
      result = contrast(best_arc(ring, low, high), best_arc(ring, high, low));
    }
    put(hn::IfThenElseZero(result > limit, result), bytes, out + i, count);
  });
}

template <class Neighbour>
HWY_INLINE auto greatest_around(const Neighbour& at) {
  return hn::Max(hn::Max(hn::Max(at(0, 0), at(0, 1)), hn::Max(at(0, 2), at(1, 0))),
                 hn::Max(hn::Max(at(1, 2), at(2, 0)), hn::Max(at(2, 1), at(2, 2))));
}

HWY_INLINE int32_t* list_places(uint64_t bits, int64_t first, int32_t* next) {
  for (; bits != 0; bits &= bits - 1) *next++ = static_cast<int32_t>(first) + __builtin_ctzll(bits);
  return next;
}

int64_t find_corners(const uint8_t* const (&rows)[3], uint8_t least, bool suppress, int32_t* places,
                     int64_t size) {
  int32_t* next = places;
  for (int64_t i = 0; i < size; i += quad_size) {
    const auto at = [&](int y, int x) FOVEAL_INLINE { return get(bytes, rows[y] + i + x); };
    Bytes bar = hn::Set(bytes, least - 1);
    if (suppress) bar = hn::Max(bar, greatest_around(at));
    next = list_places(mask_bits(bytes, at(1, 1) > bar) & low_bits(size - i), i, next);
  }
  return next - places;
}

int64_t find_peaks(const float* const (&rows)[3], float threshold, int32_t* places, int64_t size) {
  int32_t* next = places;
  for_each_block<lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const auto at = [&](int y, int x) FOVEAL_INLINE { return get(floats, rows[y] + i + x, count); };
    const Mask peak = hn::And(at(1, 1) > splat(threshold), at(1, 1) >= greatest_around(at));
    next = list_places(mask_bits(floats, peak) & low_bits(size - i), i, next);
  });
  return next - places;
}

float masked_greatest(const float* row, const uint8_t* mask, int64_t size) {
  Floats greatest = zeros();
  cover<lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Floats value = get(floats, row + i, count);
    const Mask wins = hn::And(widen<float>(mask + i, count) > zeros(), value > greatest);
    greatest = hn::IfThenElse(wins, value, greatest);
  });
  return hn::GetLane(hn::MaxOfLanes(floats, greatest));
}

constexpr FeatureKernels table = {
    Canny<int16_t>::table, Canny<int32_t>::table, expand_bits,  sum_products, harris_response,
    min_eigenvalue,        fast_contrast,         find_corners, find_peaks,   masked_greatest};

}  // namespace

template <Isa isa>
const FeatureKernels& FeatureKernels::compiled() {
  return table;
}
template const FeatureKernels& FeatureKernels::compiled<this_isa>();

}  // namespace foveal::cpu
