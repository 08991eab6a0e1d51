#include "cpu/kernels/vision/linear.hpp"

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

template <class Count>
HWY_INLINE void put_finished(Quad<Floats> q, const FloatFinish& finish, void* out, int64_t i,
                             Count count) {
  if (finish.divisor != 1) {
    q = quad_of([&](int j) FOVEAL_INLINE { return q.v[j] / splat(finish.divisor); });
  }
  if (finish.factor != 1 || finish.offset != 0) {
    q = quad_of([&](int j)
                    FOVEAL_INLINE { return q.v[j] * splat(finish.factor) + splat(finish.offset); });
  }
  put_quad(q, finish.type, out, i, count);
}

// Σ term(t, j) over the taps, for each of four vectors j.
template <class Term>
HWY_INLINE auto sum_taps(int64_t taps, const Term& term) {
  auto sum = quad_of([&](int j) FOVEAL_INLINE { return term(0, j); });
  for (int64_t t = 1; t < taps; ++t) {
    sum = quad_of([&](int j) FOVEAL_INLINE { return sum.v[j] + term(t, j); });
  }
  return sum;
}

template <class T>
void sum_as_floats(const WeightedRows<float> in, const FloatFinish finish, void* out,
                   int64_t size) {
  cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    fetch_ahead<sizeof(T)>(static_cast<const T*>(in.rows[in.count - 1]) + i);
    if (finish.type == DataType::f32) fetch_ahead<4>(static_cast<float*>(out) + i);
    const auto term = [&](int64_t t, int j) FOVEAL_INLINE {
      return widen<float>(static_cast<const T*>(in.rows[t]) + i + j * lanes, count - j * lanes) *
             splat(in.weights[t]);
    };
    put_finished(sum_taps(in.count, term), finish, out, i, count);
  });
}

void sum_floats(const WeightedRows<float>& in, DataType type, const FloatFinish& finish, void* out,
                int64_t size) {
  (type == DataType::u8    ? sum_as_floats<uint8_t>
   : type == DataType::u16 ? sum_as_floats<uint16_t>
   : type == DataType::i16 ? sum_as_floats<int16_t>
                           : sum_as_floats<float>)(in, finish, out, size);
}

template <class T, WordProduct product>
void sum_as_words(const WeightedRows<uint16_t> in, const WordFinish finish, void* out,
                  int64_t size) {
  constexpr int64_t step = lanes_for<uint16_t>;
  cover<4 * step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    fetch_ahead<2>(static_cast<const uint8_t*>(sizeof(T) == 1 ? in.rows[in.count - 1] : out) + i);
    const Quad<Words> sum = sum_taps(in.count, [&](int64_t t, int j) FOVEAL_INLINE {
      const Words v =
          widen<uint16_t>(static_cast<const T*>(in.rows[t]) + i + j * step, count - j * step);
      if constexpr (product == WordProduct::ones) return v;
      const Words weight = hn::Set(words, in.weights[t]);
      return product == WordProduct::low ? v * weight : hn::MulHigh(v, weight);
    });
    const auto scaled = [&](int j) FOVEAL_INLINE {
      const Words high = hn::MulHigh(hn::SaturatedAdd(sum.v[j], hn::Set(words, finish.bias)),
                                     hn::Set(words, finish.multiplier));
      return hn::BitCast(shorts, finish.shift == 0 ? high : hn::ShiftRightSame(high, finish.shift));
    };
    FOVEAL_UNROLL
    for (int j = 0; j < 4; ++j) {
      if (sizeof(T) == 1 || finish.multiplier == 0) {
        put(sum.v[j], words, static_cast<uint16_t*>(out) + i + j * step, count - j * step);
      } else if (j % 2 == 0) {
        put(narrow<uint8_t>(scaled(j), scaled(j + 1)), bytes,
            static_cast<uint8_t*>(out) + i + j * step, count - j * step);
      }
    }
  });
}

void sum_bytes(const WeightedRows<uint16_t>& in, WordProduct product, uint16_t* out, int64_t size) {
  (product == WordProduct::ones ? sum_as_words<uint8_t, WordProduct::ones>
                                : sum_as_words<uint8_t, WordProduct::low>)(in, {}, out, size);
}

void sum_words(const WeightedRows<uint16_t>& in, WordProduct product, const WordFinish& finish,
               void* out, int64_t size) {
  (product == WordProduct::ones ? sum_as_words<uint16_t, WordProduct::ones>
   : product == WordProduct::low
       ? sum_as_words<uint16_t, WordProduct::low>
       : sum_as_words<uint16_t, WordProduct::high>)(in, finish, out, size);
}

void gradient3(const uint8_t* const (&rows)[3], int64_t step, int16_t side, int16_t middle,
               int16_t* dx, int16_t* dy, int64_t size) {
  const uint8_t* const own[] = {rows[0], rows[1], rows[2]};
  cover<lanes_for<int16_t>>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const auto at = [&](int y, int x)
                        FOVEAL_INLINE { return widen<int16_t>(own[y] + i + x * step); };
    const Shorts falling = at(2, 2) - at(0, 0);
    const Shorts rising = at(0, 2) - at(2, 0);
    const auto smooth = [&](Shorts sides, Shorts centre) FOVEAL_INLINE {
      return sides * hn::Set(shorts, side) + centre * hn::Set(shorts, middle);
    };
    const Shorts across = smooth(falling + rising, at(1, 2) - at(1, 0));
    const Shorts down = smooth(falling - rising, at(2, 1) - at(0, 1));
    put(across, shorts, dx + i, count);
    put(down, shorts, dy + i, count);
  });
}

template <class Sum>
void slide(const uint8_t* entering, const uint8_t* leaving, Sum* sums, int64_t size) {
  constexpr Tag<Sum> tag;
  constexpr int64_t step = lanes_for<Sum>;
  for_each_block<4 * step>(size, [&](int64_t first, auto count) FOVEAL_INLINE {
    fetch_ahead<4 / sizeof(Sum)>(entering + first);
    FOVEAL_UNROLL
    for (int64_t j = 0; j < 4 * step; j += step) {
      const int64_t i = first + j;
      const auto sum = get(tag, sums + i) + widen<Sum>(entering + i, count - j);
      put(leaving == nullptr ? sum : sum - widen<Sum>(leaving + i, count - j), tag, sums + i);
    }
  });
}

// The line holds sums of 1, 2, 4 and more elements in turn, and each set bit of the count adds one.
void mean_across(int32_t* line, int64_t step, int64_t count, int32_t area, int32_t* spare,
                 uint8_t* out, int64_t size) {
  int64_t done = 0;
  for (int64_t run = 1;; run *= 2) {
    if ((count & run) != 0) {
      for (int64_t i = 0; i < size; i += lanes) {
        const Ints before = done == 0 ? hn::Set(ints, area / 2) : get(ints, spare + i);
        put(before + get(ints, line + i + done * step), ints, spare + i);
      }
      done += run;
    }
    if (done == count) break;
    for (int64_t i = 0; i < size + (count - 2 * run) * step; i += lanes) {
      put(get(ints, line + i) + get(ints, line + i + run * step), ints, line + i);
    }
  }
  cover<quad_size>(size, [&](int64_t i, auto left) FOVEAL_INLINE {
    const auto quotient = [&](int j) FOVEAL_INLINE {
      const Ints sum = get(ints, spare + i + j * lanes);
      // The estimate is the quotient or one more.
      const Ints guess =
          nearest(hn::ConvertTo(floats, sum) * splat(1.0f / static_cast<float>(area)));
      return guess + hn::BroadcastSignBit(sum - guess * hn::Set(ints, area));
    };
    put_quad(quad_of(quotient), out + i, left);
  });
}

// from[offset] for offsets below two vectors' length. The others give anything.
HWY_INLINE Floats pick(const float* from, Ints offsets) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_permutex2var_ps(load(from).raw, offsets.raw, load(from + lanes).raw)};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_blendv_ps(_mm256_permutevar8x32_ps(load(from).raw, offsets.raw),
                           _mm256_permutevar8x32_ps(load(from + lanes).raw, offsets.raw),
                           _mm256_castsi256_ps(_mm256_slli_epi32(offsets.raw, 28)))};
#else
  const Ints order =
      hn::And(offsets, hn::Set(ints, 3)) * hn::Set(ints, 0x04040404) + hn::Set(ints, 0x03020100);
  const auto half = [&](const float* p) FOVEAL_INLINE {
    return hn::BitCast(floats, hn::TableLookupBytes(hn::BitCast(ints, load(p)), order));
  };
  return hn::IfThenElse(hn::RebindMask(floats, hn::TestBit(offsets, hn::Set(ints, 4))),
                        half(from + lanes), half(from));
#endif
}

enum class Reach { one_window, windows, anywhere };

template <Reach reach>
void resample_with(const ResampleTable table, const float* line, const FloatFinish finish,
                   void* out, int64_t size) {
  for (int64_t i = 0; i < size; i += quad_size) {
    const Quad<Ints> offsets = get_quad<int32_t>(table.offsets + i, Plenty{});
    const auto starts =
        quad_of([&](int j) FOVEAL_INLINE { return line + table.bases[i / lanes + j]; });
    const float* weights = table.weights + i * table.taps;
    const Quad<Floats> sum = sum_taps(table.taps, [&](int64_t t, int j) FOVEAL_INLINE {
      const float* from = starts.v[j] + t * table.step;
      Floats v = reach == Reach::anywhere ? hn::GatherIndex(floats, from, offsets.v[j])
                                          : pick(from, offsets.v[j]);
      for (int32_t next = 2 * lanes; reach == Reach::windows && next < table.span;
           next += 2 * lanes) {
        v = hn::IfThenElse(hn::RebindMask(floats, offsets.v[j] < hn::Set(ints, next)), v,
                           pick(from + next, offsets.v[j]));
      }
      return v * load(weights + (j * table.taps + t) * lanes);
    });
    i + quad_size <= size ? put_finished(sum, finish, out, i, Plenty{})
                          : put_finished(sum, finish, out, i, size - i);
  }
}

void resample(const ResampleTable& table, const float* line, const FloatFinish& finish, void* out,
              int64_t size) {
  // Permutes of a few windows beat a gather.
  (table.span <= 2 * lanes ? resample_with<Reach::one_window>
   : table.span <= lanes / 2 * lanes
       ? resample_with<Reach::windows>
       : resample_with<Reach::anywhere>)(table, line, finish, out, size);
}

constexpr LinearKernels table = {sum_floats,     sum_bytes,       sum_words,   gradient3,
                                 slide<int32_t>, slide<uint16_t>, mean_across, resample};

}  // namespace

template <Isa isa>
const LinearKernels& LinearKernels::compiled() {
  return table;
}
template const LinearKernels& LinearKernels::compiled<this_isa>();

}  // namespace foveal::cpu
