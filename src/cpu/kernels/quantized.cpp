#include "cpu/kernels/quantized.hpp"

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

template <class T, bool Product, bool Repeats>
void blend_as(const IntegerBlend blend, const ElementRows rows) {
  const Floats factors[] = {splat(blend.factors[0]), splat(blend.factors[1]),
                            splat(blend.factors[2])};
  const auto clamped = [&](auto v) FOVEAL_INLINE {
    return hn::Min(hn::Max(v, hn::Set(hn::DFromV<decltype(v)>(), blend.low)),
                   hn::Set(hn::DFromV<decltype(v)>(), blend.high));
  };
  for (int64_t row = 0; row < rows.rows; ++row) {
    T* out = static_cast<T*>(rows.out) + row * rows.out_stride;
    for_each_block<quad_size>(rows.columns, [&](int64_t i, auto count) FOVEAL_INLINE {
      const auto steps = quad_of([&](int j) FOVEAL_INLINE {
        const auto operand = [&](const RowOperand& input) FOVEAL_INLINE {
          const T* from = static_cast<const T*>(input.data) + row * input.stride;
          return Repeats && input.step == 0 ? splat(*from)
                                            : widen<float>(from + i + j * lanes, count - j * lanes);
        };
        const Floats a = operand(rows.inputs[0]);
        const Floats b = operand(rows.inputs[1]);
        const Floats value = Product ? (a - factors[0]) * (b - factors[1]) * factors[2]
                                     : a * factors[0] + b * factors[1] + factors[2];
        return nearest(sizeof(T) == 1 ? hn::Min(value, splat(512))
                                      : clamp(value, splat(-0x1p17f), splat(0x1p17f)));
      });
      if constexpr (sizeof(T) == 1) {
        put(clamped(to_bytes<T>(steps, hn::Set(shorts, static_cast<int16_t>(blend.zero_point)))),
            Tag<T>(), out + i, count);
      } else {
        put_quad(quad_of([&](int j) FOVEAL_INLINE {
                   return clamped(steps.v[j] + hn::Set(ints, blend.zero_point));
                 }),
                 out + i, count);
      }
    });
  }
}

template <class T>
void blend_of(const IntegerBlend& blend, const ElementRows& rows) {
  if constexpr (sizeof(T) == 1) {
    if (rows.inputs[0].step != 0 && rows.inputs[1].step != 0) {
      return (blend.is_product ? blend_as<T, true, false> : blend_as<T, false, false>)(blend, rows);
    }
  }
  (blend.is_product ? blend_as<T, true, true> : blend_as<T, false, true>)(blend, rows);
}

void blend(DataType type, const IntegerBlend& how, const ElementRows& rows) {
  (type == DataType::u8    ? blend_of<uint8_t>
   : type == DataType::i8  ? blend_of<int8_t>
   : type == DataType::u16 ? blend_of<uint16_t>
                           : blend_of<int16_t>)(how, rows);
}

void maximum_of_runs(const ByteRuns& given, int64_t pixels, int64_t step, uint8_t* out,
                     int64_t out_stride, int64_t size) {
  const ByteRuns runs = given;
  const Bytes flip = hn::Set(bytes, runs.flip);
  for (int64_t x = 0; x < pixels; ++x) {
    cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      Bytes best = hn::Zero(bytes);
      for (int64_t run = 0; run < runs.count; ++run) {
        best = hn::Max(
            best, hn::Xor(get(bytes, runs.first + x * step + run * runs.stride + i, count), flip));
      }
      put(hn::Xor(best, flip), bytes, out + x * out_stride + i, count);
    });
  }
}

void copy_flipped(const ByteRuns& given, uint8_t* out, int64_t out_stride, int64_t size) {
  const ByteRuns runs = given;
  for (int64_t run = 0; run < runs.count; ++run) {
    cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      put(hn::Xor(get(bytes, runs.first + run * runs.stride + i, count), hn::Set(bytes, runs.flip)),
          bytes, out + run * out_stride + i, count);
    });
  }
}

// Even and odd bytes are summed in 16 bits, for as many runs as those hold.
void accumulate(const ByteRuns& given, int32_t* sums, int64_t size) {
  const ByteRuns runs = given;
  for_each_block<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    // The sums past the end gain 0.
    const Bytes flip = hn::IfThenElseZero(hn::FirstN(bytes, lesser(size - i, quad_size)),
                                          hn::Set(bytes, runs.flip));
    for (int64_t first = 0; first < runs.count; first += 256) {
      Words both = hn::Zero(words);
      Words odd = hn::Zero(words);
      for (int64_t run = first; run < lesser(first + 256, runs.count); ++run) {
        const Words v = hn::BitCast(
            words, hn::Xor(get(bytes, runs.first + run * runs.stride + i, count), flip));
        both += v;
        odd += hn::ShiftRight<8>(v);
      }
      uint16_t ordered[quad_size];
      hn::StoreInterleaved2(both - hn::ShiftLeft<8>(odd), odd, words, ordered);
      FOVEAL_UNROLL
      for (int64_t j = 0; j < quad_size; j += lanes) {
        put(get(ints, sums + i + j) + widen<int32_t>(ordered + j), ints, sums + i + j);
      }
    }
  });
}

void average(const int32_t* sums, int64_t stride, int64_t runs, int32_t bias, float multiplier,
             int32_t zero_point, uint8_t flip, uint8_t* out, int64_t size) {
  for_each_block<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const auto steps = quad_of([&](int j) FOVEAL_INLINE {
      Ints sum = hn::Set(ints, bias);
      for (int64_t run = 0; run < runs; ++run) {
        sum += get(ints, sums + run * stride + i + j * lanes);
      }
      return nearest(hn::Min(hn::ConvertTo(floats, sum) * splat(multiplier), splat(512)));
    });
    put(hn::Xor(to_bytes<uint8_t>(steps, hn::Set(shorts, static_cast<int16_t>(zero_point))),
                hn::Set(bytes, flip)),
        bytes, out + i, count);
  });
}

// The least of (255 − byte, place) in each 8 bytes is one instruction on x86 and on NEON.
void arg_max(const ByteRuns& given, int64_t size, int64_t* out) {
  const ByteRuns runs = given;
  constexpr hn::Full128<uint16_t> eight;
  constexpr hn::Full64<uint8_t> narrow_eight;
  const auto invert = hn::Set(narrow_eight, static_cast<uint8_t>(~runs.flip));
  for (int64_t run = 0; run < runs.count; ++run) {
    const uint8_t* row = runs.first + run * runs.stride;
    int64_t best = 256;
    for (int64_t first = 0; first < size; first += 248) {
      const int64_t part = lesser(size - first, 248);
      auto least = hn::Set(eight, UINT16_MAX);
      for (int64_t i = 0; part >= 8 && i < part; i += 8) {
        const int64_t at = lesser(i, part - 8);
        const auto keys = hn::ShiftLeft<8>(
            hn::PromoteTo(eight, hn::Xor(hn::LoadU(narrow_eight, row + first + at), invert)));
        least =
            hn::Min(least, keys + hn::Iota(eight, 0) + hn::Set(eight, static_cast<uint16_t>(at)));
      }
#ifdef FOVEAL_X86
      int64_t key = _mm_extract_epi16(_mm_minpos_epu16(least.raw), 0);
#else
      int64_t key = vminvq_u16(least.raw);
#endif
      for (int64_t i = 0; part < 8 && i < part; ++i) {
        key = lesser(key, (255 - (row[first + i] ^ runs.flip)) << 8 | i);
      }
      if (key >> 8 >= best) continue;
      best = key >> 8;
      out[run] = first + (key & 255);
    }
  }
}

// In 64-bit lanes, on the even 32-bit ones.
HWY_INLINE Ints fixed_point(StageKind kind, Ints sum, Ints multiplier, Ints shift) {
  constexpr Tag<int64_t> longs;
  const auto constant = [&](int64_t value) FOVEAL_INLINE { return hn::Set(longs, value); };
  const auto limited = [&](Vector<int64_t> v) FOVEAL_INLINE {
    return hn::Min(hn::Max(v, constant(-(1 << 20))), constant(1 << 20));
  };
  const auto shifts = hn::MulEven(shift, hn::Set(ints, 1));
  const auto right = hn::Max(hn::Neg(shifts), constant(0));
  auto v = hn::MulEven(sum, multiplier);
  if (kind == StageKind::integer) {
    return hn::BitCast(ints, limited(limited(v >> right) << (shifts + right)));
  }
  const auto rounded = [&](Vector<int64_t> bits, Vector<int64_t> nudge) FOVEAL_INLINE {
    return (v + hn::ShiftRight<1>((constant(1) << bits) + nudge)) >> bits;
  };
  if (kind == StageKind::fixed_point) {
    return hn::BitCast(ints, limited(rounded(constant(31) - shifts, constant(0))));
  }
  v = rounded(constant(31) - shifts - right, constant(0));
  return hn::BitCast(
      ints,
      limited(rounded(right, hn::IfThenZeroElse(right == constant(0), hn::BroadcastSignBit(v)))));
}

void output_stage(const StageColumns& stage, const int32_t* sums, const int32_t* bias, void* out,
                  int64_t size) {
  for (int64_t i = 0; i < size; i += quad_size) {
    Quad<Ints> steps;
    for (int j = 0; j < 4; ++j) {
      const int64_t at = i + j * lanes;
      const auto own = [&](const int32_t* list) FOVEAL_INLINE {
        return at + lanes <= size ? get(ints, list + at) : get(ints, list + at, size - at);
      };
      const Ints before = hn::Set(ints, stage.kind == StageKind::integer ? stage.offset : 0);
      const Ints sum = own(sums) + (bias != nullptr ? own(bias) + before : before);
      Ints value;
      if (stage.kind == StageKind::real) {
        value = nearest(clamp(hn::ConvertTo(floats, sum) * load(stage.scales + at), splat(-0x1p20f),
                              splat(0x1p20f)));
      } else {
        const Ints multiplier = get(ints, stage.multipliers + at);
        const Ints shift = get(ints, stage.shifts + at);
        const Ints odd =
            fixed_point(stage.kind, hn::DupOdd(sum), hn::DupOdd(multiplier), hn::DupOdd(shift));
        value = hn::OddEven(hn::DupEven(odd), fixed_point(stage.kind, sum, multiplier, shift));
      }
      value += hn::Set(ints, stage.offset) - before;
      steps.v[j] = hn::Min(hn::Max(value, hn::Set(ints, stage.low)), hn::Set(ints, stage.high));
    }
    const auto write = [&](auto count) FOVEAL_INLINE {
      stage.type == DataType::i8 ? put_quad(steps, static_cast<int8_t*>(out) + i, count)
                                 : put_quad(steps, stage.type, out, i, count);
    };
    i + quad_size <= size ? write(Plenty{}) : write(size - i);
  }
}

void quantize_columns(const ColumnQuantization& given) {
  const ColumnQuantization job = given;
  for (int64_t row = 0; row < job.rows; ++row) {
    const float* from = job.from + row * job.from_stride;
    for_each_block<quad_size>(job.columns, [&](int64_t i, auto count) FOVEAL_INLINE {
      const auto steps = quad_of([&](int j) FOVEAL_INLINE {
        const int64_t at = i + j * lanes;
        if (at >= job.columns) return hn::Zero(ints);
        const Floats x = widen<float>(from + at, count - j * lanes);
        const Floats scaled = hn::IfThenZeroElse(hn::IsNaN(x), x / load(job.scales + at));
        return nearest(clamp(scaled, splat(-512), splat(512))) + get(ints, job.zero_points + at);
      });
      put(hn::Xor(to_bytes<uint8_t>(steps, hn::Zero(shorts)), hn::Set(bytes, job.flip)), bytes,
          job.to + row * job.to_stride + i, count);
    });
  }
}

constexpr QuantizedKernels table = {blend,   copy_flipped, maximum_of_runs, accumulate,
                                    average, arg_max,      output_stage,    quantize_columns};

}  // namespace

template <Isa isa>
const QuantizedKernels& QuantizedKernels::compiled() {
  return table;
}
template const QuantizedKernels& QuantizedKernels::compiled<this_isa>();

}  // namespace foveal::cpu
