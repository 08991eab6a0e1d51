#include "cpu/kernels/blocks.hpp"

#include "cpu/kernels/halves.hpp"

namespace foveal::cpu {

namespace {

constexpr hn::RebindToUnsigned<decltype(ints)> unsigned_ints;

template <int Bits>
struct Packed {
  static constexpr int per_word = 32 / Bits;
  static constexpr float middle = 1 << (Bits - 1);

  // Number i of each word.
  static HWY_INLINE Floats at(Floats words_of, int i) {
    const auto shifted = hn::ShiftRightSame(hn::BitCast(unsigned_ints, words_of), i * Bits);
    return hn::ConvertTo(floats, hn::BitCast(ints, shifted) & constant((1 << Bits) - 1));
  }
  // The same times 1 / factor(i), which saves the shift.
  static HWY_INLINE Floats in_place(Floats words_of, int i) {
    if (i == per_word - 1) return at(words_of, i);
    return hn::ConvertTo(floats,
                         hn::BitCast(ints, words_of) & constant(((1 << Bits) - 1) << (i * Bits)));
  }
  static constexpr float factor(int i) {
    return i == per_word - 1 ? 1 : 1 / static_cast<float>(1 << (i * Bits));
  }
};

HWY_INLINE const float* words_of(const BlockColumns& b, int64_t column, int64_t words_per_column) {
  return reinterpret_cast<const float*>(b.values) + column * words_per_column;
}

// Each column's entry in a list that has `blocks` for each.
HWY_INLINE Floats entries_of(const float* list, int64_t blocks, Ints offsets) {
  return hn::GatherIndex(floats, list, offsets * constant(static_cast<int32_t>(blocks)));
}

template <int Bits>
void gather_of(const BlockColumns& given, int64_t begin, int64_t end, float* to, int64_t width) {
  using P = Packed<Bits>;
  const BlockColumns b = given;
  const int shift = __builtin_ctzll(b.block / P::per_word);
  const int64_t size = b.blocks << shift;
  const int64_t last_word = (end + P::per_word - 1) / P::per_word;
  for (int64_t column = 0; column < width; column += lanes) {
    // Columns past the last repeat it, and their sums are never stored.
    const int64_t first_column = lesser(column, b.columns - 1);
    const int64_t last = lesser(b.columns - 1 - first_column, lanes - 1);
    const Ints own_column = hn::Min(hn::Iota(ints, 0), constant(static_cast<int32_t>(last)));
    Floats scale = zeros();
    Floats zero_point = splat(P::middle);
    for (int64_t first_word = begin / P::per_word; first_word < last_word; first_word += lanes) {
      Floats stored[lanes];
      FOVEAL_UNROLL
      for (int64_t n = 0; n < lanes; ++n) {
        stored[n] = load(words_of(b, first_column + lesser(n, last), size) + first_word,
                         lesser(size - first_word, lanes));
      }
      transpose(stored);
      for (int64_t word = first_word; word < lesser(first_word + lanes, last_word); ++word) {
        if (word == first_word || (word >> shift << shift) == word) {
          const int64_t at = first_column * b.blocks + (word >> shift);
          scale = entries_of(b.scales + at, b.blocks, own_column);
          if (b.zero_points != nullptr) {
            zero_point = entries_of(b.zero_points + at, b.blocks, own_column);
          }
        }
        float* row = to + (word * P::per_word - begin) * width + column;
        const int64_t count = end - word * P::per_word;
        FOVEAL_UNROLL
        for (int i = 0; i < P::per_word; ++i) {
          if (HWY_LIKELY(i < count)) {
            store((P::at(stored[word - first_word], i) - zero_point) * scale, row + i * width);
          }
        }
      }
    }
  }
}

// For each vector of a column's words: the elements of the row that meet each of their numbers, and
// then the sum of those.
template <int Bits>
HWY_INLINE void deal_out(const float* a, int64_t depth, int64_t size, float* dealt) {
  using P = Packed<Bits>;
  for (int64_t word = 0; word < size; word += lanes, dealt += (P::per_word + 1) * lanes) {
    Floats v[P::per_word];
    FOVEAL_UNROLL
    for (int i = 0; i < P::per_word; ++i) {
      const int64_t k = word * P::per_word + i * lanes;
      v[i] = k < depth ? load(a + k, lesser(depth - k, lanes)) : zeros();
    }
    deal(v);
    Floats sum = zeros();
    FOVEAL_UNROLL
    for (int i = 0; i < P::per_word; ++i) {
      store(v[i] * splat(P::factor(i)), dealt + i * lanes);
      sum += v[i];
    }
    store(sum, dealt + P::per_word * lanes);
  }
}

template <int Bits, int Count>
HWY_INLINE void add_dot_products(const BlockColumns& b, int64_t column, const float* dealt,
                                 float* out) {
  using P = Packed<Bits>;
  const int shift = __builtin_ctzll(b.block / P::per_word);
  const int64_t size = b.blocks << shift;
  const auto block_of_lane =
      hn::IndicesFromVec(floats, hn::ShiftRightSame(hn::Iota(ints, 0), shift));
  Floats totals[Count];
  FOVEAL_UNROLL
  for (Floats& total : totals) total = zeros();
  for_each_vector(size, [&](int64_t word, auto count) FOVEAL_INLINE {
    const int64_t block = word >> shift;
    FOVEAL_UNROLL
    for (int n = 0; n < Count; ++n) {
      const auto per_lane = [&](const float* list) FOVEAL_INLINE {
        const int64_t at = (column + n) * b.blocks + block;
        // The next column's entries do no harm.
        const Floats own = load(list + at, lesser(b.columns * b.blocks - at, lanes));
        return first(hn::TableLookupLanes(own, block_of_lane), count, zeros());
      };
      const float* from = words_of(b, column + n, size) + word;
      const Floats stored = load(from, count);
      __builtin_prefetch(from + 2 * Count * size);
      const Floats zero_point =
          b.zero_points != nullptr ? per_lane(b.zero_points) : splat(P::middle);
      Floats sum = hn::Neg(zero_point) * load(dealt + P::per_word * lanes);
      FOVEAL_UNROLL
      for (int i = 0; i < P::per_word; ++i) {
        sum = hn::MulAdd(P::in_place(stored, i), load(dealt + i * lanes), sum);
      }
      totals[n] = hn::MulAdd(sum, per_lane(b.scales), totals[n]);
    }
    dealt += (P::per_word + 1) * lanes;
  });
  FOVEAL_UNROLL
  for (int n = 0; n < Count; ++n) out[column + n] += hn::GetLane(hn::SumOfLanes(floats, totals[n]));
}

template <int Bits>
void multiply_row_of(const BlockColumns& given, const float* a, float* workspace, float* out) {
  const BlockColumns b = given;
  deal_out<Bits>(a, b.depth, b.blocks * b.block / Packed<Bits>::per_word, workspace);
  constexpr int streams = 4;
  int64_t column = 0;
  for (; column + streams <= b.columns; column += streams) {
    add_dot_products<Bits, streams>(b, column, workspace, out);
  }
  for (; column < b.columns; ++column) add_dot_products<Bits, 1>(b, column, workspace, out);
}

void gather(const BlockColumns& b, int64_t begin, int64_t end, float* to, int64_t width) {
  (b.bits == 4 ? gather_of<4> : gather_of<8>)(b, begin, end, to, width);
}

void multiply_row(const BlockColumns& b, const float* a, float* workspace, float* out) {
  (b.bits == 4 ? multiply_row_of<4> : multiply_row_of<8>)(b, a, workspace, out);
}

constexpr BlockKernels table = {gather, multiply_row};

}  // namespace

template <Isa isa>
const BlockKernels& BlockKernels::compiled() {
  return table;
}
template const BlockKernels& BlockKernels::compiled<this_isa>();

}  // namespace foveal::cpu
