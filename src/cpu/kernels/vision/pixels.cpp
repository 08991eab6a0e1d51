#include "cpu/kernels/vision/pixels.hpp"

#include "cpu/kernels/narrow.hpp"
#include "cpu/kernels/vision/angle.hpp"

namespace foveal::cpu {

namespace {

using Function = PixelMap::Function;

// Calls `body(a, b, out)` with each row's start.
template <class Body>
HWY_INLINE void for_each_row(const PixelRows& rows, const Body& body) {
  for (int64_t y = 0; y < rows.rows; ++y) {
    body(static_cast<const char*>(rows.a) + y * rows.strides[0],
         static_cast<const char*>(rows.b) + y * rows.strides[1],
         static_cast<char*>(rows.out) + y * rows.strides[2]);
  }
}

template <class T, class Body>
void map_lanes(const PixelRows run, const Body body) {
  constexpr Tag<T> tag;
  constexpr int64_t step = lanes_for<T>;
  for_each_row(run, [&](const void* left, const void* right, void* results) FOVEAL_INLINE {
    const auto* a = static_cast<const T*>(left);
    const auto* b = static_cast<const T*>(right);
    auto* out = static_cast<T*>(results);
    if (run.size < step) {
      return put(body(get(tag, a, run.size), get(tag, b, run.size)), tag, out, run.size);
    }
    // A function of one pixel leaves its second load for the compiler to drop.
    const auto at = [&](int64_t i) FOVEAL_INLINE {
      return body(hn::LoadU(tag, a + i), hn::LoadU(tag, b + i));
    };
    // Stores that straddle cache lines would halve the speed of so little work. The vectors at the
    // ends overlap the aligned ones, and are read first in case the work is in place.
    const int64_t last = run.size - step;
    const Vector<T> head = at(0);
    const Vector<T> tail = at(last);
    int64_t i = step - reinterpret_cast<uintptr_t>(out) / sizeof(T) % step;
    for (; i + step < last; i += 2 * step) {
      put(at(i), tag, out + i);
      put(at(i + step), tag, out + i + step);
    }
    if (i < last) put(at(i), tag, out + i);
    put(head, tag, out);
    put(tail, tag, out + last);
  });
}

template <Function function>
HWY_INLINE Floats of_floats(Floats a, Floats b, const float (&p)[4]) {
  if constexpr (function == Function::scale) return splat(p[0]) * a + splat(p[1]);
  if constexpr (function == Function::weighted_sum) {
    return splat(p[0]) * a + splat(p[1]) * b + splat(p[2]);
  }
  if constexpr (function == Function::product) return a * b * splat(p[0]);
  if constexpr (function == Function::add_square) {
    const Floats square = a * a * splat(p[0]);
    return b + (p[1] == 1 ? hn::Floor(square) : square);
  }
  if constexpr (function == Function::absolute_difference) return hn::Abs(a - b);
  if constexpr (function == Function::minimum) return minimum(a, b);
  if constexpr (function == Function::maximum) return maximum(a, b);
  if constexpr (function == Function::l1) return hn::Abs(a) + hn::Abs(b);
  if constexpr (function == Function::l2) return hn::Sqrt(a * a + b * b);
  if constexpr (function == Function::phase) {
    Floats angle = turns_of(b, a) * splat(p[0]);
    if (p[2] == 1) angle = hn::Round(angle);
    angle -= hn::IfThenElseZero(angle >= splat(p[1]), splat(p[1]));
    return angle - hn::IfThenElseZero(angle >= splat(p[1]), splat(p[1]));
  }
  if constexpr (function == Function::stretch) {
    return (a - splat(p[0])) / splat(p[1]) * splat(p[2]) + splat(p[3]);
  }
  const auto value = [&](float given)
                         FOVEAL_INLINE { return __builtin_isnan(given) ? a : splat(given); };
  return hn::IfThenElse(hn::And(a >= splat(p[0]), a <= splat(p[1])), value(p[2]), value(p[3]));
}

// A last block's are out of line, since each function would repeat them for every type.
HWY_INLINE Quad<Floats> get_floats(DataType type, const void* from, int64_t i, Plenty count) {
  return get_quad<float>(type, from, i, count);
}
HWY_NOINLINE Quad<Floats> get_floats(DataType type, const void* from, int64_t i, int64_t count) {
  return get_quad<float>(type, from, i, count);
}
HWY_INLINE void put_floats(const Quad<Floats>& q, DataType type, void* to, int64_t i,
                           Plenty count) {
  put_quad(q, type, to, i, count);
}
HWY_NOINLINE void put_floats(Quad<Floats> q, DataType type, void* to, int64_t i, int64_t count) {
  put_quad(q, type, to, i, count);
}

template <Function function>
__attribute__((noinline)) void float_blocks(const PixelMap map, const PixelRows run) {
  constexpr bool unary = function == Function::scale || function >= Function::stretch;
  for_each_row(run, [&](const void* left, const void* right, void* out) FOVEAL_INLINE {
    for_each_block<quad_size>(run.size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const Quad<Floats> a = get_floats(map.a, left, i, count);
      const Quad<Floats> b = unary ? a : get_floats(map.b, right, i, count);
      put_floats(
          quad_of([&](int j) FOVEAL_INLINE { return of_floats<function>(a.v[j], b.v[j], map.p); }),
          map.out, out, i, count);
    });
  });
}

__attribute__((noinline)) void shift_blocks(const PixelMap map, const PixelRows run) {
  const int left = map.p[0] > 0 ? static_cast<int>(map.p[0]) : 0;
  const int right = map.p[0] < 0 ? static_cast<int>(-map.p[0]) : 0;
  const int unused = map.out == DataType::u8 ? 24 : map.out == DataType::i32 ? 0 : 16;
  const auto shifted = [&](Ints x) FOVEAL_INLINE {
    const Ints moved = hn::ShiftRightSame(hn::ShiftLeftSame(x, left), right);
    if (map.p[1] != 1) {
      const Ints limit = hn::Xor(hn::BroadcastSignBit(x), hn::Set(ints, INT32_MAX));
      return left == 0 ? moved : hn::IfThenElse(hn::ShiftRightSame(moved, left) == x, moved, limit);
    }
    if (map.out == DataType::i16) return hn::ShiftRight<16>(hn::ShiftLeft<16>(moved));
    return hn::And(moved, hn::Set(ints, static_cast<int32_t>(~0U >> unused)));
  };
  for_each_row(run, [&](const void* in, const void* /*other*/, void* out) FOVEAL_INLINE {
    for_each_block<quad_size>(run.size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const Quad<Ints> x = get_quad<int32_t>(map.a, in, i, count);
      put_quad(quad_of([&](int j) FOVEAL_INLINE { return shifted(x.v[j]); }), map.out, out, i,
               count);
    });
  });
}

template <class T>
void choose(const float (&p)[4], const PixelRows& run) {
  using V = Vector<T>;
  constexpr Tag<T> tag;
  constexpr bool is_float = std::is_same_v<T, float>;
  constexpr float lowest = is_float ? -infinity : hwy::LowestValue<T>();
  constexpr float highest = is_float ? infinity : hwy::HighestValue<T>();
  const auto stored = [&](float value) {
    if (__builtin_isnan(value)) return hn::Zero(tag);
    return hn::Set(tag, static_cast<T>(value < lowest    ? lowest
                                       : value > highest ? highest
                                                         : value));
  };
  const bool never = p[0] > highest || p[1] < lowest || p[0] > p[1];
  const float inside = never ? p[3] : p[2];
  // Each outcome is (pixel & mask) | constant.
  const auto mask = [&](float value) {
    return hn::BitCast(tag, hn::Set(bytes, __builtin_isnan(value) ? 255 : 0));
  };
  if (p[1] >= highest && p[3] == 0) {
    return map_lanes<T>(run, [low = stored(p[0]), kept = mask(inside), value = stored(inside)](
                                 V x, V /*again*/) FOVEAL_INLINE {
      return hn::IfThenElseZero(is_at_least(x, low), hn::OrAnd(value, x, kept));
    });
  }
  map_lanes<T>(
      run, [low = stored(p[0]), high = stored(p[1]), mask_in = mask(inside), mask_out = mask(p[3]),
            value_in = stored(inside), value_out = stored(p[3])](V x, V /*again*/) FOVEAL_INLINE {
        return hn::IfThenElse(hn::And(is_at_least(x, low), is_at_least(high, x)),
                              hn::OrAnd(value_in, x, mask_in), hn::OrAnd(value_out, x, mask_out));
      });
}

// Returns whether the function has a form in the pixels' own type.
template <class T>
bool map_in_own_type(const PixelMap& map, const PixelRows& run) {
  using V = Vector<T>;
  const auto with = [&](const auto& body) { return map_lanes<T>(run, body), true; };
  if (map.function == Function::choose) return choose<T>(map.p, run), true;
  if constexpr (std::is_same_v<T, float>) {
    const auto direct = [&]<Function function>() {
      return with([map](V a, V b) FOVEAL_INLINE { return of_floats<function>(a, b, map.p); });
    };
    switch (map.function) {
      case Function::scale: return direct.template operator()<Function::scale>();
      case Function::weighted_sum: return direct.template operator()<Function::weighted_sum>();
      case Function::product: return direct.template operator()<Function::product>();
      case Function::minimum: return direct.template operator()<Function::minimum>();
      case Function::maximum: return direct.template operator()<Function::maximum>();
      case Function::absolute_difference:
        return direct.template operator()<Function::absolute_difference>();
      default: return false;
    }
  } else {
    switch (map.function) {
      case Function::minimum: return with([](V a, V b) { return hn::Min(a, b); });
      case Function::maximum: return with([](V a, V b) { return hn::Max(a, b); });
      case Function::absolute_difference:
        return with([](V a, V b) { return hn::SaturatedSub(hn::Max(a, b), hn::Min(a, b)); });
      case Function::weighted_sum:
        if (map.p[0] != 1 || map.p[2] != 0) return false;
        if (map.p[1] == 1) return with([](V a, V b) { return hn::SaturatedAdd(a, b); });
        return map.p[1] == -1 && with([](V a, V b) { return hn::SaturatedSub(a, b); });
      default: return false;
    }
  }
}

bool map_directly(const PixelMap& map, const PixelRows& run) {
  const auto with = [&](const auto& body) { return map_lanes<uint8_t>(run, body), true; };
  switch (map.function) {
    case Function::bitwise_and: return with([](Bytes a, Bytes b) { return hn::And(a, b); });
    case Function::bitwise_or: return with([](Bytes a, Bytes b) { return hn::Or(a, b); });
    case Function::bitwise_xor: return with([](Bytes a, Bytes b) { return hn::Xor(a, b); });
    case Function::bitwise_not: return with([](Bytes a, Bytes) { return hn::Not(a); });
    default:
      return map.a == map.out && map.b == map.out && map.out != DataType::i32 &&
             with_any_pixel(map.out, [&]<class T>(T) { return map_in_own_type<T>(map, run); });
  }
}

void map_pixels(const PixelMap& map, const PixelRows& run) {
  static constexpr void (*blocks[])(PixelMap, PixelRows) = {
      float_blocks<Function::scale>,
      float_blocks<Function::weighted_sum>,
      float_blocks<Function::product>,
      float_blocks<Function::add_square>,
      float_blocks<Function::absolute_difference>,
      float_blocks<Function::minimum>,
      float_blocks<Function::maximum>,
      float_blocks<Function::l1>,
      float_blocks<Function::l2>,
      float_blocks<Function::phase>,
      float_blocks<Function::stretch>,
      float_blocks<Function::choose>,
      shift_blocks};
  if (!map_directly(map, run)) blocks[static_cast<int>(map.function)](map, run);
}

HWY_INLINE Bytes look_up_bytes(const uint8_t* table, Bytes x) {
#if HWY_TARGET == HWY_AVX3
  // The table as 128 words, each of which holds an even and an odd entry.
  const auto word_at = [&](Words index) FOVEAL_INLINE {
    const __m512i pair = _mm512_srli_epi16(index.raw, 1);
    const auto half = [&](const uint8_t* from) FOVEAL_INLINE {
      return _mm512_permutex2var_epi16(_mm512_loadu_si512(from), pair,
                                       _mm512_loadu_si512(from + 64));
    };
    return Words{_mm512_mask_blend_epi16(_mm512_test_epi16_mask(index.raw, _mm512_set1_epi16(128)),
                                         half(table), half(table + 128))};
  };
  const Words even = word_at(hn::BitCast(words, x));
  const Words odd = word_at(hn::ShiftRight<8>(hn::BitCast(words, x)));
  const auto as_bytes = [](Words v) FOVEAL_INLINE { return hn::BitCast(bytes, v); };
  return hn::IfThenElse(hn::TestBit(x, hn::Set(bytes, 1)),
                        hn::OddEven(as_bytes(odd), as_bytes(hn::ShiftRight<8>(even))),
                        hn::OddEven(as_bytes(hn::ShiftLeft<8>(odd)), as_bytes(even)));
#elif HWY_TARGET == HWY_NEON
  uint8x16_t result = vqtbl4q_u8(vld1q_u8_x4(table), x.raw);
  FOVEAL_UNROLL
  for (int first = 64; first < 256; first += 64) {
    result = vqtbx4q_u8(result, vld1q_u8_x4(table + first), vsubq_u8(x.raw, vdupq_n_u8(first)));
  }
  return Bytes(result);
#else
  // Adding 112 with saturation sets the top bit, which yields 0, unless the index is below 16.
  Bytes result = hn::Zero(bytes);
  FOVEAL_UNROLL
  for (int first = 0; first < 256; first += 16) {
    result = hn::Or(result, hn::TableLookupBytesOr0(hn::LoadDup128(bytes, table + first),
                                                    hn::SaturatedAdd(x, hn::Set(bytes, 112))));
    x -= hn::Set(bytes, 16);
  }
  return result;
#endif
}

void look_up(const uint8_t* table, const ByteRows& given) {
  // Copies that no store can alias stay in registers.
  const ByteRows rows = given;
  alignas(64) uint8_t own[256];
  std::memcpy(own, table, sizeof own);
  for (int64_t y = 0; y < rows.rows; ++y) {
    const uint8_t* x = rows.x + y * rows.x_stride;
    uint8_t* out = rows.out + y * rows.out_stride;
    for_each_block<quad_size>(rows.size, [&](int64_t i, auto count) FOVEAL_INLINE {
      fetch_ahead<1>(x + i);
      put(look_up_bytes(own, get(bytes, x + i, count)), bytes, out + i, count);
    });
  }
}

void blend_tables(const uint8_t* const (&tables)[4], const float* across, float down,
                  const uint8_t* pixels, uint8_t* out, int64_t size) {
  cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    alignas(64) uint8_t found[4][quad_size];
    for (int t = 0; t < 4; ++t) {
      put(look_up_bytes(tables[t], get(bytes, pixels + i, count)), bytes, found[t]);
    }
    const auto blended = [&](int j) FOVEAL_INLINE {
      const Floats right = get(floats, across + i + j * lanes, count - j * lanes);
      const auto row = [&](int t) FOVEAL_INLINE {
        return widen<float>(found[t] + j * lanes) * (splat(1) - right) +
               widen<float>(found[t + 1] + j * lanes) * right;
      };
      return nearest(row(0) * splat(1 - down) + row(2) * splat(down));
    };
    put_quad(quad_of(blended), out + i, count);
  });
}

void in_range(DataType type, const void* const* planes, int64_t channels, const float (*bounds)[2],
              uint8_t* out, int64_t size) {
  // A channel at a time, since the row stays in the cache.
  for (int64_t c = 0; c < channels; ++c) {
    const auto keep = [&](Bytes marks, int64_t i, auto count) FOVEAL_INLINE {
      put(c == 0 ? marks : marks & get(bytes, out + i, count), bytes, out + i, count);
    };
    const void* const plane = planes[c];
    const Floats low = splat(bounds[c][0]);
    const Floats high = splat(bounds[c][1]);
    if (type == DataType::u8 && bounds[c][0] <= bounds[c][1]) {
      const Bytes least = hn::Set(bytes, static_cast<uint8_t>(bounds[c][0]));
      const Bytes span = hn::Set(bytes, static_cast<uint8_t>(bounds[c][1] - bounds[c][0]));
      for_each_block<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
        const Bytes x = get(bytes, static_cast<const uint8_t*>(plane) + i, count);
        keep(hn::VecFromMask(bytes, is_at_least(span, x - least)), i, count);
      });
      continue;
    }
    for_each_block<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const Quad<Floats> x = get_floats(type, plane, i, count);
      const auto marks = quad_of([&](int j) FOVEAL_INLINE {
        return hn::BitCast(ints, hn::VecFromMask(floats, hn::And(x.v[j] >= low, x.v[j] <= high)));
      });
      keep(hn::BitCast(bytes, to_bytes<int8_t>(marks)), i, count);
    });
  }
}

constexpr PixelKernels table = {map_pixels, look_up, blend_tables, in_range};

}  // namespace

template <Isa isa>
const PixelKernels& PixelKernels::compiled() {
  return table;
}
template const PixelKernels& PixelKernels::compiled<this_isa>();

}  // namespace foveal::cpu
