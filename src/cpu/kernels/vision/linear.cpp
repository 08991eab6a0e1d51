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

__attribute__((noinline)) void put_last(Quad<Floats> q, const FloatFinish& finish, void* out,
                                        int64_t i, int64_t count) {
  put_finished(q, finish, out, i, count);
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

// Taps is 0 for any count, and otherwise lets addresses and weights stay in registers.
template <class T, int Taps>
void sum_as_floats(WeightedRows<float> in, const FloatFinish finish, void* out, int64_t size) {
  const void* rows[Taps + 1];
  float weights[Taps + 1];
  if constexpr (Taps > 0) {
    for (int t = 0; t < Taps; ++t) rows[t] = in.rows[t], weights[t] = in.weights[t];
    in = {rows, weights, Taps};
  }
  const auto block = [&](int64_t i, auto count, int64_t taps) FOVEAL_INLINE {
    const auto term = [&](int64_t t, int j) FOVEAL_INLINE {
      return widen<float>(static_cast<const T*>(in.rows[t]) + i + j * lanes, count - j * lanes) *
             splat(in.weights[t]);
    };
    put_finished(sum_taps(taps, term), finish, out, i, count);
  };
  if constexpr (Taps == 0) {
    if (size < quad_size) return block(0, size, in.count);
  }
  for (int64_t next = 0; next < size; next += quad_size) {
    const int64_t i = lesser(next, size - quad_size);
    fetch_ahead<sizeof(T)>(static_cast<const T*>(in.rows[in.count - 1]) + i);
    if (finish.type == DataType::f32) fetch_ahead<4>(static_cast<float*>(out) + i);
    block(i, Plenty{}, in.count);
  }
}

void sum_floats(const WeightedRows<float>& in, DataType type, const FloatFinish& finish, void* out,
                int64_t size) {
  with_any_pixel(type, [&]<class T>(T) {
    const int64_t taps = size < quad_size ? 0 : in.count;
    (taps == 2   ? sum_as_floats<T, 2>
     : taps == 3 ? sum_as_floats<T, 3>
                 : sum_as_floats<T, 0>)(in, finish, out, size);
  });
}

// A load serves several rows of the result, each of which takes its taps in order.
template <int Rows>
void filter_together(const void* const* lines, const float* taps, int64_t height, int64_t width,
                     int64_t step, const FloatFinish finish, void* const* out, int64_t size) {
  for (int64_t i = 0; i < size; i += quad_size) {
    Quad<Floats> sums[Rows];
    for (Quad<Floats>& sum : sums) sum = quad_of([](int) FOVEAL_INLINE { return zeros(); });
    const auto take = [&](int64_t line, int first, int last) FOVEAL_INLINE {
      const float* from = static_cast<const float*>(lines[line]) + i;
      for (int64_t x = 0; x < width; ++x, from += step) {
        const Quad<Floats> pixels = get_quad<float>(from, Plenty{});
        FOVEAL_UNROLL
        for (int row = 0; row < Rows; ++row) {
          if (row < first || row > last) continue;
          const Floats tap = splat(taps[(line - row) * width + x]);
          sums[row] =
              quad_of([&](int j) FOVEAL_INLINE { return sums[row].v[j] + pixels.v[j] * tap; });
        }
      }
    };
    FOVEAL_UNROLL
    for (int row = 0; row < Rows - 1; ++row) take(row, 0, row);
    for (int64_t line = Rows - 1; line < height; ++line) take(line, 0, Rows - 1);
    FOVEAL_UNROLL
    for (int row = 1; row < Rows; ++row) take(height - 1 + row, row, Rows - 1);
    FOVEAL_UNROLL
    for (int row = 0; row < Rows; ++row) {
      i + quad_size <= size ? put_finished(sums[row], finish, out[row], i, Plenty{})
                            : put_last(sums[row], finish, out[row], i, size - i);
    }
  }
}

void filter_rows(const void* const* lines, const float* taps, int64_t height, int64_t width,
                 int64_t step, const FloatFinish& finish, void* const (&out)[4], int64_t size) {
  // As many as have room in the registers.
  constexpr int rows = this_isa == Isa::avx512 || this_isa == Isa::neon ? 4 : 2;
  for (int first = 0; first < 4; first += rows) {
    filter_together<rows>(lines + first, taps, height, width, step, finish, out + first, size);
  }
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

template <class T, class Sum>
void slide(const void* entering, const void* leaving, void* line, int64_t size) {
  constexpr Tag<Sum> tag;
  constexpr int64_t step = lanes_for<Sum>;
  const auto* in = static_cast<const T*>(entering);
  const auto* out = static_cast<const T*>(leaving);
  auto* sums = static_cast<Sum*>(line);
  for_each_block<4 * step>(size, [&](int64_t first, auto count) FOVEAL_INLINE {
    fetch_ahead<4 * sizeof(T) / sizeof(Sum)>(in + first);
    FOVEAL_UNROLL
    for (int64_t j = 0; j < 4 * step; j += step) {
      const int64_t i = first + j;
      const auto sum = get(tag, sums + i) + widen<Sum>(in + i, count - j);
      put(out == nullptr ? sum : sum - widen<Sum>(out + i, count - j), tag, sums + i);
    }
  });
}

LinearKernels::Slide slide_for(DataType pixels, DataType sums) {
  if (sums == DataType::u16) return slide<uint8_t, uint16_t>;
  return with_pixel_type<uint8_t, uint16_t, int16_t>(
      pixels, []<class T>(T) -> LinearKernels::Slide { return slide<T, int32_t>; });
}

void mean(const void* const* rows, int64_t taps, DataType sums, int32_t area, DataType type,
          void* out, int64_t size) {
  if (sums == DataType::f64) {
    // A quarter more keeps whole quotients on their side of the rounding.
    const double bias = static_cast<int32_t>(area / 2) + 0.25;
    constexpr Tag<double> doubles;
    constexpr hn::Rebind<int32_t, Tag<double>> half;
    return cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      int32_t means[quad_size];
      for (int64_t j = 0; j < quad_size; j += lanes_for<double>) {
        auto sum = hn::Set(doubles, bias);
        for (int64_t t = 0; t < taps; ++t) {
          sum += get(doubles, static_cast<const double*>(rows[t]) + i + j, count - j);
        }
        put(hn::DemoteTo(half, hn::Floor(sum * hn::Set(doubles, 1.0 / area))), half, means + j);
      }
      put_quad(get_quad<int32_t>(means, Plenty{}), type, out, i, count);
    });
  }
  cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Quad<Ints> totals = sum_taps(taps, [&](int64_t t, int j) FOVEAL_INLINE {
      return get(ints, static_cast<const int32_t*>(rows[t]) + i + j * lanes, count - j * lanes);
    });
    const auto quotient = [&](int j) FOVEAL_INLINE {
      const Ints sum = totals.v[j] + hn::Set(ints, area / 2);
      // The estimate is the quotient or one more.
      const Ints guess =
          nearest(hn::ConvertTo(floats, sum) * splat(1.0f / static_cast<float>(area)));
      return guess + hn::BroadcastSignBit(sum - guess * hn::Set(ints, area));
    };
    put_quad(quad_of(quotient), type, out, i, count);
  });
}

template <class T>
void mean_of_squares_of(const T* upper, const T* lower, int64_t step, T* out, int64_t size) {
  constexpr Tag<T> tag;
  cover<lanes_for<T>>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    fetch_ahead<1>(upper + i);
    fetch_ahead<1>(lower + i);
    Quad<Vector<T>> q = quad_of([&](int j) FOVEAL_INLINE {
      return get(tag, (j % 2 == 0 ? upper : lower) + i + j / 2 * step, count);
    });
    if constexpr (std::is_same_v<T, float>) {
      const Floats quarter = splat(0.25f);
      put((q.v[0] * quarter + q.v[1] * quarter) + (q.v[2] * quarter + q.v[3] * quarter), tag,
          out + i, count);
    } else {
      // Averages round up, and the three together do so once too often where these bits say.
      constexpr hn::RebindToUnsigned<Tag<T>> bits;
      const auto sign = hn::Set(bits, std::is_signed_v<T> ? 0x8000 : 0);
      const auto at = [&](int j) FOVEAL_INLINE { return hn::Xor(hn::BitCast(bits, q.v[j]), sign); };
      const auto left = hn::AverageRound(at(0), at(1));
      const auto right = hn::AverageRound(at(2), at(3));
      const auto odd = hn::Or(hn::Xor(at(0), at(1)), hn::Xor(at(2), at(3)));
      const auto excess = hn::And(hn::And(odd, hn::Xor(left, right)), hn::Set(bits, 1));
      put(hn::BitCast(tag, hn::Xor(hn::AverageRound(left, right) - excess, sign)), tag, out + i,
          count);
    }
  });
}

void mean_of_squares(DataType type, const void* upper, const void* lower, int64_t step, void* out,
                     int64_t size) {
  with_any_pixel(type, [&]<class T>(T) {
    mean_of_squares_of(static_cast<const T*>(upper), static_cast<const T*>(lower), step,
                       static_cast<T*>(out), size);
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

enum class Reach { one_vector, one_window, windows, anywhere };

template <Reach reach, int Taps = 0>
void resample_with(ResampleTable table, const float* line, const FloatFinish finish, void* out,
                   int64_t size) {
  if (Taps > 0) table.taps = Taps;
  for (int64_t i = 0; i < size; i += quad_size) {
    const Quad<Ints> offsets = get_quad<int32_t>(table.offsets + i, Plenty{});
    const auto starts =
        quad_of([&](int j) FOVEAL_INLINE { return line + table.bases[i / lanes + j]; });
    const float* weights = table.weights + i * table.taps;
    const Quad<Floats> sum = sum_taps(table.taps, [&](int64_t t, int j) FOVEAL_INLINE {
      const float* from = starts.v[j] + t * table.step;
      Floats v = reach == Reach::anywhere ? hn::GatherIndex(floats, from, offsets.v[j])
                 : reach == Reach::one_vector
                     ? hn::TableLookupLanes(load(from), hn::IndicesFromVec(floats, offsets.v[j]))
                     : pick(from, offsets.v[j]);
      for (int32_t next = 2 * lanes; reach == Reach::windows && next < table.span;
           next += 2 * lanes) {
        v = hn::IfThenElse(hn::RebindMask(floats, offsets.v[j] < hn::Set(ints, next)), v,
                           pick(from + next, offsets.v[j]));
      }
      return v * load(weights + (j * table.taps + t) * lanes);
    });
    i + quad_size <= size ? put_finished(sum, finish, out, i, Plenty{})
                          : put_last(sum, finish, out, i, size - i);
  }
}

void resample(const ResampleTable& table, const float* line, const FloatFinish& finish, void* out,
              int64_t size) {
  // Permutes of a few windows beat a gather.
  (table.span <= lanes && table.taps == 2 ? resample_with<Reach::one_vector, 2>
   : table.span <= lanes                  ? resample_with<Reach::one_vector>
   : table.span <= 2 * lanes
       ? (table.taps == 2 ? resample_with<Reach::one_window, 2> : resample_with<Reach::one_window>)
   : table.span <= lanes / 2 * lanes
       ? resample_with<Reach::windows>
       : resample_with<Reach::anywhere>)(table, line, finish, out, size);
}

constexpr LinearKernels table = {sum_floats, sum_bytes, sum_words,       gradient3, filter_rows,
                                 slide_for,  mean,      mean_of_squares, resample};

}  // namespace

template <Isa isa>
const LinearKernels& LinearKernels::compiled() {
  return table;
}
template const LinearKernels& LinearKernels::compiled<this_isa>();

}  // namespace foveal::cpu
