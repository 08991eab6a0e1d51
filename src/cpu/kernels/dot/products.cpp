#include "cpu/kernels/dot/products.hpp"

#include "cpu/kernels/narrow.hpp"

#if HWY_TARGET == HWY_NEON
#include "cpu/kernels/dot/neon_tile.hpp"
#endif

namespace foveal::cpu {

namespace {

constexpr bool has_dot = Isa::FOVEAL_ISA != this_isa;
constexpr int panel_vectors = this_isa == Isa::avx512 || this_isa == Isa::neon ? 4 : 2;
constexpr uint8_t input_offset = Isa::FOVEAL_ISA == Isa::neon_dot ? 128 : 0;

// In assembly, since around the intrinsics GCC copies every accumulator to another register and
// back.
#if defined(__AVX512VNNI__)
#define FOVEAL_VNNI(name, sum, a, b) \
  asm(name " %2, %1, %0" : "+v"((sum).raw) : "v"((a).raw), "vm"((b).raw))
#elif defined(__AVXVNNI__)
#define FOVEAL_VNNI(name, sum, a, b) \
  asm("%{vex%} " name " %2, %1, %0" : "+x"((sum).raw) : "x"((a).raw), "xm"((b).raw))
#endif

HWY_INLINE void add_pairs(Ints& sum, Ints a, Ints b) {
#ifdef FOVEAL_VNNI
  FOVEAL_VNNI("vpdpwssd", sum, a, b);
#else
  sum += multiply_pairs(hn::BitCast(shorts, a), hn::BitCast(shorts, b));
#endif
}

// Four bytes in each lane, ready to be multiplied. Without a dot product they are widened,
// because x86's instruction that multiplies bytes saturates.
template <bool Signed>
struct Fours {
  Ints parts[has_dot ? 1 : 2];

  Fours() = default;
  HWY_INLINE explicit Fours(Ints v) {
    if constexpr (has_dot) {
      parts[0] = v;
    } else {
      const auto halves = hn::BitCast(Tag<std::conditional_t<Signed, int16_t, uint16_t>>(), v);
      parts[0] = Signed ? hn::BitCast(ints, hn::ShiftRight<8>(hn::ShiftLeft<8>(halves)))
                        : hn::And(v, hn::Set(ints, 0x00FF00FF));
      parts[has_dot ? 0 : 1] = hn::BitCast(ints, hn::ShiftRight<8>(halves));
    }
  }
};

HWY_INLINE void add_fours(Ints& sum, const Fours<false>& a, const Fours<true>& b) {
#ifdef FOVEAL_VNNI
  FOVEAL_VNNI("vpdpbusd", sum, a.parts[0], b.parts[0]);
#elif defined(__ARM_FEATURE_MATMUL_INT8)
  asm("usdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.parts[0].raw), "w"(b.parts[0].raw));
#elif defined(__ARM_FEATURE_DOTPROD)
  asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.parts[0].raw), "w"(b.parts[0].raw));
#else
  add_pairs(sum, a.parts[0], b.parts[0]);
  add_pairs(sum, a.parts[1], b.parts[1]);
#endif
}

class Requantizer {
 public:
  explicit Requantizer(const Requantization& to)
      : zero_point_(hn::Set(shorts, to.zero_point)),
        low_(hn::Set(bytes, to.low)),
        high_(hn::Set(bytes, to.high)),
        flip_(hn::Set(bytes, to.flip)) {}

  static HWY_INLINE Ints scaled(Ints sum, Floats multiplier) {
    return nearest(hn::Min(hn::ConvertTo(floats, sum) * multiplier, splat(512)));
  }

  HWY_INLINE Bytes operator()(const Quad<Ints>& steps) const {
    return hn::Xor(hn::Min(hn::Max(to_bytes<uint8_t>(steps, zero_point_), low_), high_), flip_);
  }

 private:
  Shorts zero_point_;
  Bytes low_;
  Bytes high_;
  Bytes flip_;
};

// Writes up to `count` bytes from each of Parts equal parts of a vector, to `rows` rows.
template <int Parts>
HWY_INLINE void put_parts(Bytes v, uint8_t* out, int64_t stride, int64_t rows, int64_t count) {
  constexpr int64_t size = quad_size / Parts;
  constexpr hn::CappedTag<uint8_t, size> part;
  alignas(64) uint8_t all[quad_size];
  put(v, bytes, all);
  FOVEAL_UNROLL
  for (int i = 0; i < Parts; ++i) {
    if (i >= rows) break;
    const auto piece = hn::LoadU(part, all + i * size);
    count >= size ? put(piece, part, out + i * stride) : put(piece, part, out + i * stride, count);
  }
}

template <int Rows, int Vectors>
HWY_INLINE void finish_tile(const ByteBlock& block, int64_t first, Ints (&sums)[Rows][Vectors]) {
  if (block.row_sums != nullptr) {
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) {
      FOVEAL_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        sums[r][v] +=
            hn::Set(ints, block.row_sums[first + r]) * get(ints, block.row_factors + v * lanes);
      }
    }
  }
  const int64_t stride = block.out_stride;
  const int64_t columns = block.columns;
  if (block.terms.multipliers == nullptr) {
    int32_t* out = static_cast<int32_t*>(block.out) + first * stride;
    FOVEAL_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      const int64_t column = i % Vectors * lanes;
      store(hn::BitCast(floats, sums[i / Vectors][i % Vectors]),
            reinterpret_cast<float*>(out + i / Vectors * stride + column),
            i % Vectors + 1 < Vectors ? lanes : columns - column);
    }
    return;
  }
  // A vector of bytes holds a row, or several narrow ones.
  constexpr int parts = Vectors > 2 ? 1 : 4 / Vectors;
  const Requantizer requantize(block.terms.requantization);
  const auto multipliers = quad_of(
      [&](int v) FOVEAL_INLINE { return load(block.terms.multipliers + v % Vectors * lanes); });
  uint8_t* out = static_cast<uint8_t*>(block.out) + first * stride;
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; r += parts) {
    const auto steps = quad_of([&](int j) FOVEAL_INLINE {
      const int v = lesser(j % (4 / parts), Vectors - 1);
      return Requantizer::scaled(sums[lesser(r + j / (4 / parts), Rows - 1)][v], multipliers.v[v]);
    });
    put_parts<parts>(requantize(steps), out + r * stride, stride, Rows - r, columns);
  }
}

#if HWY_TARGET == HWY_NEON

template <int Rows, int Vectors>
HWY_INLINE void multiply_tile(const ByteBlock& block, int64_t first, uintptr_t& ahead,
                              int64_t ahead_step) {
  const uint8_t* rows[Rows];
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) rows[r] = block.a + block.row_offsets[first + r];
  NeonSums<Rows, Vectors> totals(block.terms.bias);
  const int8_t* b = block.b;
  for (const ByteSegment* segment = block.segments; segment < block.segments + block.segment_count;
       ++segment) {
    totals.add(rows, segment->offset, segment->fours, b, [&](int fours) FOVEAL_INLINE {
      __builtin_prefetch(reinterpret_cast<const void*>(ahead += fours * ahead_step), 0, 2);
    });
  }
  Ints sums[Rows][Vectors];
  FOVEAL_UNROLL
  for (int i = 0; i < Rows * Vectors; ++i) {
    sums[i / Vectors][i % Vectors] = totals.at(i / Vectors, i % Vectors);
  }
  finish_tile(block, first, sums);
}

constexpr int tile_rows(int vectors) {
  return vectors <= 2 ? 8 : vectors == 3 ? 6 : neon_tile_rows;
}

#else

constexpr void (*arrange)(int8_t*, int64_t, int64_t) = nullptr;

template <int Rows, int Vectors>
HWY_INLINE void multiply_tile(const ByteBlock& block, int64_t first, uintptr_t& ahead,
                              int64_t ahead_step) {
  Ints sums[Rows][Vectors];
  const uint8_t* rows[Rows];
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) {
    rows[r] = block.a + block.row_offsets[first + r];
    FOVEAL_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::LoadU(ints, block.terms.bias + v * lanes);
  }
  const auto* b = reinterpret_cast<const int32_t*>(block.b);
  for (const ByteSegment* segment = block.segments; segment < block.segments + block.segment_count;
       ++segment) {
    for (int64_t k = segment->offset, end = k + 4 * segment->fours; k < end;
         k += 4, b += Vectors * lanes) {
      __builtin_prefetch(reinterpret_cast<const void*>(ahead += ahead_step), 0, 2);
      Fours<true> weights[Vectors];
      FOVEAL_UNROLL
      for (int v = 0; v < Vectors; ++v) weights[v] = Fours<true>(get(ints, b + v * lanes));
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) {
        int32_t four = 0;
        std::memcpy(&four, rows[r] + k, sizeof four);
        const Fours<false> a(hn::Set(ints, four));
        FOVEAL_UNROLL
        for (int v = 0; v < Vectors; ++v) add_fours(sums[r][v], a, weights[v]);
      }
    }
  }
  finish_tile(block, first, sums);
}

constexpr int tile_rows(int vectors) {
  if (this_isa == Isa::avx512) return vectors <= 2 ? 8 : vectors == 3 || has_dot ? 6 : 4;
  return vectors == 1 ? 8 : has_dot ? 6 : 4;
}

#endif

// As many rows as the registers allow, and then ever fewer.
template <int Rows, int Vectors>
__attribute__((noinline)) void multiply_rows(const ByteBlock& given, int64_t first, uintptr_t ahead,
                                             int64_t ahead_step) {
  const ByteBlock block = given;
  for (; first + Rows <= block.rows; first += Rows) {
    multiply_tile<Rows, Vectors>(block, first, ahead, ahead_step);
  }
  if constexpr (Rows > 1) {
    if (first < block.rows) {
      multiply_rows<(Rows > 4 ? 4 : Rows / 2), Vectors>(given, first, ahead, ahead_step);
    }
  }
}

template <int Vectors>
void multiply_panel(const ByteBlock& block) {
  if constexpr (Vectors > 1) {
    if (block.columns <= (Vectors - 1) * lanes) return multiply_panel<Vectors - 1>(block);
  }
  int64_t steps = 0;
  for (int64_t i = 0; i < block.segment_count; ++i) steps += block.segments[i].fours;
  steps *= (block.rows + tile_rows(Vectors) - 1) / tile_rows(Vectors);
  multiply_rows<tile_rows(Vectors), Vectors>(
      block, 0, reinterpret_cast<uintptr_t>(block.next),
      steps == 0 ? 0 : lesser((block.next_bytes + steps - 1) / steps, 64));
}

void interleave(const uint8_t* const (&rows)[4], const uint8_t (&flips)[4], int32_t* out,
                int64_t size) {
  const auto from = quad_of([&](int r) FOVEAL_INLINE { return rows[r]; });
  const auto masks = quad_of([&](int r) FOVEAL_INLINE { return hn::Set(bytes, flips[r]); });
  // Unpacking works within each 128 bits, so their words are first dealt out among those.
  const Ints lane = hn::Iota(ints, 0);
  const auto order = hn::IndicesFromVec(
      ints, hn::And(lane, hn::Set(ints, 3)) * hn::Set(ints, lanes / 4) + hn::ShiftRight<2>(lane));
  for_each_block<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Quad<Bytes> v = quad_of([&](int r) FOVEAL_INLINE {
      const Bytes row = hn::Xor(get(bytes, from.v[r] + i, count), masks.v[r]);
      return lanes == 4 ? row
                        : hn::BitCast(bytes, hn::TableLookupLanes(hn::BitCast(ints, row), order));
    });
    FOVEAL_UNROLL
    for (int half = 0; half < 2; ++half) {
      const auto pair = [&](int r) FOVEAL_INLINE {
        return hn::BitCast(words, half == 0 ? hn::InterleaveLower(bytes, v.v[r], v.v[r + 1])
                                            : hn::InterleaveUpper(bytes, v.v[r], v.v[r + 1]));
      };
      put(hn::BitCast(ints, hn::InterleaveLower(words, pair(0), pair(2))), ints,
          out + i + 2 * half * lanes);
      put(hn::BitCast(ints, hn::InterleaveUpper(words, pair(0), pair(2))), ints,
          out + i + (2 * half + 1) * lanes);
    }
  });
}

struct FourSum {
  Ints sum;

  HWY_INLINE explicit FourSum(Ints bias) : sum(bias) {}
  HWY_INLINE void add(Ints pixels, Ints weights) {
    add_fours(sum, Fours<false>(pixels), Fours<true>(weights));
  }
  HWY_INLINE Ints total() const { return sum; }
};

#if HWY_TARGET == HWY_NEON
// NEON widens as it multiplies and adds, so the two products of a pair meet only at the end.
struct PairSum {
  Ints bias;
  int32x4_t low = vdupq_n_s32(0);
  int32x4_t high = vdupq_n_s32(0);

  HWY_INLINE explicit PairSum(Ints first) : bias(first) {}
  HWY_INLINE void add(Ints pixels, Ints weights) {
    const int16x8_t a = vreinterpretq_s16_s32(pixels.raw);
    const int16x8_t b = vreinterpretq_s16_s32(weights.raw);
    low = vmlal_s16(low, vget_low_s16(a), vget_low_s16(b));
    high = vmlal_high_s16(high, a, b);
  }
  HWY_INLINE Ints total() const { return bias + Ints(vpaddq_s32(low, high)); }
};
#else
struct PairSum : FourSum {
  using FourSum::FourSum;
  HWY_INLINE void add(Ints pixels, Ints weights) { add_pairs(sum, weights, pixels); }
};
#endif

// Four pixels of one vector of channels at a time. With Taps, the weights stay in registers.
template <bool InPairs, int Taps>
void depthwise_with(const DepthwiseLine& given) {
  const DepthwiseLine row = given;
  const int64_t taps = Taps > 0 ? Taps : row.taps;
  const Requantizer requantize(row.terms.requantization);
  for (int64_t c = 0; c < row.channels; c += lanes) {
    const Ints bias = get(ints, row.terms.bias + c);
    const Floats multiplier = load(row.terms.multipliers + c);
    Ints held[Taps > 0 ? Taps : 1];
    int64_t offsets[Taps > 0 ? Taps : 1];
    FOVEAL_UNROLL
    for (int t = 0; t < Taps; ++t) {
      held[t] = get(ints, row.weights + c * taps + t * lanes);
      offsets[t] = row.tap_offsets[t];
    }
    for (int64_t x = 0; x < row.pixels; x += 4) {
      auto sums = quad_of(
          [&](int) FOVEAL_INLINE { return std::conditional_t<InPairs, PairSum, FourSum>(bias); });
      const auto add_tap = [&](int64_t offset, Ints weights) FOVEAL_INLINE {
        FOVEAL_UNROLL
        for (int j = 0; j < 4; ++j) {
          sums.v[j].add(hn::LoadU(ints, row.line + c + (x + j) * row.step + offset), weights);
        }
      };
      FOVEAL_UNROLL
      for (int t = 0; t < Taps; ++t) add_tap(offsets[t], held[t]);
      for (int64_t t = Taps; t < taps; ++t) {
        add_tap(row.tap_offsets[t], get(ints, row.weights + c * taps + t * lanes));
      }
      put_parts<4>(requantize(quad_of([&](int j) FOVEAL_INLINE {
                     return Requantizer::scaled(sums.v[j].total(), multiplier);
                   })),
                   static_cast<uint8_t*>(row.out) + x * row.out_stride + c, row.out_stride,
                   row.pixels - x, row.channels - c);
    }
  }
}

void depthwise(const DepthwiseLine& row) {
  if constexpr (has_dot) {
    if (!row.in_pairs) {
      return (row.taps == 3 ? depthwise_with<false, 3> : depthwise_with<false, 0>)(row);
    }
  }
  (row.taps == 6 ? depthwise_with<true, 6> : depthwise_with<true, 0>)(row);
}

double spin(int64_t rounds) {
  constexpr int chains = 12;
  Ints sums[chains];
  FOVEAL_UNROLL
  for (Ints& sum : sums) sum = hn::Zero(ints);
  const int32_t values[lanes] = {1};
  for (int64_t i = 0; i < rounds; ++i) {
    Fours<false> a(get(ints, values));
    const Fours<true> b(get(ints, values));
    FOVEAL_UNROLL
    for (Ints& sum : sums) {
#if defined(__x86_64__)
      // Or the compiler would multiply once for all chains and rounds.
      for (Ints& part : a.parts) asm volatile("" : "+v"(part.raw));
#else
      for (Ints& part : a.parts) asm volatile("" : "+w"(part.raw));
#endif
      add_fours(sum, a, b);
    }
  }
  Ints total = hn::Zero(ints);
  FOVEAL_UNROLL
  for (const Ints& sum : sums) total += sum;
  // Each chain counted the rounds.
  return 8.0 * lanes * hn::GetLane(total);
}

constexpr ProductKernels table = {
    panel_vectors, has_dot,   input_offset, arrange, multiply_panel<panel_vectors>,
    interleave,    depthwise, spin};

}  // namespace

template <Isa isa>
const ProductKernels& ProductKernels::compiled() {
  return table;
}
template const ProductKernels& ProductKernels::compiled<Isa::FOVEAL_ISA>();

}  // namespace foveal::cpu
