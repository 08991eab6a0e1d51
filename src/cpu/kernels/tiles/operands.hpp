#pragma once

// Bringing rows and weights into the forms that tile kernels multiply.

#include "cpu/kernels/halves.hpp"
#include "cpu/kernels/tiles/tiles.hpp"

namespace foveal::cpu {
namespace {

// Calls `write(a, b, row, i, count)` for each two vectors of each padded row of floats.
template <class Write>
HWY_INLINE void for_each_pair(const RowCopy& given, const Write& write) {
  const RowCopy copy = given;
  visit_floats(copy.type, [&]<class T>(const T* /*type*/) FOVEAL_INLINE {
    for (int64_t row = 0; row < copy.rows; ++row) {
      const T* from = reinterpret_cast<const T*>(copy.from + row * copy.from_stride);
      std::byte* to = copy.to + row * copy.to_stride;
      int64_t i = 0;
      for (; i + 2 * lanes <= copy.count; i += 2 * lanes) {
        write(load(from + i), load(from + i + lanes), to, i, Plenty{});
      }
      for (; i < copy.padded; i += 2 * lanes) {
        const auto part = [&](int64_t at) FOVEAL_INLINE {
          return at < copy.count ? load(from + at, lesser(copy.count - at, lanes)) : zeros();
        };
        write(part(i), part(i + lanes), to, i, copy.padded - i);
      }
    }
  });
}

[[maybe_unused]] void copy_as_f32(const RowCopy& copy) {
  for_each_pair(copy, [](Floats a, Floats b, std::byte* row, int64_t i, auto count) FOVEAL_INLINE {
    float* to = reinterpret_cast<float*>(row) + i;
    if constexpr (std::is_same_v<decltype(count), Plenty>) {
      store(a, to);
      store(b, to + lanes);
    } else {
      store(a, to, lesser(count, lanes));
      if (count > lanes) store(b, to + lanes, lesser(count - lanes, lanes));
    }
  });
}

[[maybe_unused]] void copy_as_bf16(const RowCopy& copy) {
  for_each_pair(copy, [](Floats a, Floats b, std::byte* row, int64_t i, auto count) FOVEAL_INLINE {
    put(to_bf16(a, b), words, reinterpret_cast<uint16_t*>(row) + i, count);
  });
}

struct SplitPair {
  Words high;
  Words low;
};

// An ∞ goes into the low part, beside a high part of ±1. It then meets only the other operand's
// high part, whose sign is right, and never its low part, which may have either sign or be 0.
HWY_INLINE SplitPair split(Floats a, Floats b) {
  const Floats largest = splat(0x1.fep127f);
  const auto finite = [&](Floats x) FOVEAL_INLINE {
    return hn::IfThenElse(hn::Abs(x) < splat(infinity), clamp(x, hn::Neg(largest), largest),
                          hn::CopySign(splat(1), x));
  };
  const bool is_usual = hn::AllTrue(floats, hn::Abs(a) + hn::Abs(b) < largest);
  const Words high = HWY_LIKELY(is_usual) ? to_bf16(a, b) : to_bf16(finite(a), finite(b));
  return {high, to_bf16(a - from_bf16(hn::LowerHalf(halves, high)),
                        b - from_bf16(hn::UpperHalf(halves, high)))};
}

[[maybe_unused]] void copy_split(const RowCopy& copy) {
  for_each_pair(copy, [low_parts = copy.low_parts](Floats a, Floats b, std::byte* row, int64_t i,
                                                   auto count) FOVEAL_INLINE {
    const SplitPair parts = split(a, b);
    put(parts.high, words, reinterpret_cast<uint16_t*>(row) + i, count);
    put(parts.low, words, reinterpret_cast<uint16_t*>(row + low_parts) + i, count);
  });
}

// From the words of two vectors, one after the other, to each lane's two side by side.
HWY_INLINE Ints interleaved(Words pair) {
#if HWY_TARGET == HWY_AVX3
  const Ints lane = hn::Iota(ints, 0);
  const Ints order = lane | hn::ShiftLeft<16>(lane + constant(lanes));
  return {_mm512_permutexvar_epi16(order.raw, pair.raw)};
#else
  return hn::PromoteTo(ints, hn::LowerHalf(halves, pair)) |
         hn::ShiftLeft<16>(hn::PromoteTo(ints, hn::UpperHalf(halves, pair)));
#endif
}

// Calls `write(weights, to)` for each vector of each step of Group rows, where `weights(i)` loads
// it from row i. A column takes ColumnBytes in a step, and as much again after each of Planes.
template <int Group, int ColumnBytes, int Planes = 1, class Write>
HWY_INLINE void for_each_step(const float* from, int64_t depth, int64_t width, std::byte* panel,
                              const Write& write) {
  for (int64_t k = 0; k < depth; k += Group, panel += Planes * ColumnBytes * width) {
    for (int64_t column = 0; column < width; column += lanes) {
      write([&](int i) FOVEAL_INLINE { return load(from + (k + i) * width + column); },
            panel + column * ColumnBytes);
    }
  }
}

HWY_INLINE void store_words(Ints v, std::byte* to) {
  hn::StoreU(v, ints, reinterpret_cast<int32_t*>(to));
}

[[maybe_unused]] void encode_bf16(const float* from, int64_t depth, int64_t width, std::byte* to) {
  for_each_step<2, 4>(from, depth, width, to, [](const auto& at, std::byte* step) FOVEAL_INLINE {
    store_words(interleaved(to_bf16(at(0), at(1))), step);
  });
}

// Each step has the columns' high parts, and then their low ones.
[[maybe_unused]] void encode_split(const float* from, int64_t depth, int64_t width, std::byte* to) {
  for_each_step<2, 4, 2>(from, depth, width, to,
                         [&](const auto& at, std::byte* step) FOVEAL_INLINE {
                           const SplitPair parts = split(at(0), at(1));
                           store_words(interleaved(parts.high), step);
                           store_words(interleaved(parts.low), step + 4 * width);
                         });
}

// Count whole numbers from row `first` on, side by side in each lane.
template <int Bits, int Count = 32 / Bits, class Weights>
HWY_INLINE Ints joined(const Weights& at, int first = 0) {
  const Ints last = nearest(at(first + Count - 1));
  if constexpr (Count == 1) {
    return last & constant((1 << Bits) - 1);
  } else {
    return joined<Bits, Count - 1>(at, first) |
           hn::ShiftLeft<(Count - 1) * Bits>(last & constant((1 << Bits) - 1));
  }
}

template <int Bits>
void encode_integers(const float* from, int64_t depth, int64_t width, std::byte* to) {
  for_each_step<32 / Bits, 4>(from, depth, width, to,
                              [](const auto& at, std::byte* step)
                                  FOVEAL_INLINE { store_words(joined<Bits>(at), step); });
}

// Unsigned bytes, or those widened to T.
template <class T>
void copy_as_unsigned(const RowCopy& given) {
  const RowCopy copy = given;
  const auto write = [](Bytes v, T* to, auto count) FOVEAL_INLINE {
    if constexpr (sizeof(T) == 1) {
      put(v, bytes, to, count);
    } else {
      constexpr hn::Half<decltype(bytes)> half;
      put(hn::PromoteTo(words, hn::LowerHalf(half, v)), words, to, count);
      put(hn::PromoteTo(words, hn::UpperHalf(half, v)), words, to + 2 * lanes, count - 2 * lanes);
    }
  };
  const Bytes flip = hn::Set(bytes, copy.type == DataType::i8 ? 128 : 0);
  for (int64_t row = 0; row < copy.rows; ++row) {
    const std::byte* from = copy.from + row * copy.from_stride;
    T* to = reinterpret_cast<T*>(copy.to + row * copy.to_stride);
    if (copy.scales == nullptr) {
      cover<quad_size>(copy.count, [&](int64_t i, auto count) FOVEAL_INLINE {
        write(hn::Xor(get(bytes, reinterpret_cast<const uint8_t*>(from) + i, count), flip), to + i,
              count);
      });
      continue;
    }
    const RowScale& own = copy.scales[row * copy.scale_step];
    const Floats scale = splat(own.scale);
    const Shorts zero_point = hn::Set(shorts, static_cast<int16_t>(own.zero_point));
    cover<quad_size>(copy.count, [&](int64_t i, auto count) FOVEAL_INLINE {
      const Quad<Floats> real = get_quad<float>(reinterpret_cast<const float*>(from) + i, count);
      const auto steps = quad_of([&](int j) FOVEAL_INLINE { return nearest(real.v[j] / scale); });
      write(to_bytes<uint8_t>(steps, zero_point), to + i, count);
    });
  }
}

}  // namespace
}  // namespace foveal::cpu
