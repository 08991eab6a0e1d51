#pragma once

// Epilogues, on a tile of sums in registers.

#include "cpu/kernels/dot/bytes.hpp"
#include "cpu/kernels/halves.hpp"
#include "cpu/kernels/math.hpp"
#include "cpu/kernels/tiles/tiles.hpp"

namespace foveal::cpu {
namespace {

// Of a tile, within its block.
struct Place {
  int64_t row;
  int64_t column;
  // The columns of its last vector.
  int64_t last_count;
  const PanelTerms* terms = nullptr;
};

template <int Vectors, class Visit>
HWY_INLINE void for_each_column_vector(const Place& at, const Visit& visit) {
  FOVEAL_UNROLL
  for (int v = 0; v < Vectors - 1; ++v) visit(v, Whole{});
  visit(Vectors - 1, at.last_count);
}

// Calls `visit(sum, r, v)`.
template <class Sum, int Rows, int Vectors, class Visit>
HWY_INLINE void for_each_sum(Sum (&sums)[Rows][Vectors], const Visit& visit) {
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) {
    FOVEAL_UNROLL
    for (int v = 0; v < Vectors; ++v) visit(sums[r][v], r, v);
  }
}

// Calls `visit(r, v, elements, count)` for the tile's part of rows of T.
template <class T, int Rows, int Vectors, class Byte, class Visit>
HWY_INLINE void for_each_place(Byte* rows, int64_t stride, const Place& at, const Visit& visit) {
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) {
    T* row = reinterpret_cast<T*>(rows + (at.row + r) * stride) + at.column;
    for_each_column_vector<Vectors>(
        at, [&](int v, auto count) FOVEAL_INLINE { visit(r, v, row + v * lanes, count); });
  }
}

template <int Rows, int Vectors>
HWY_INLINE void add_bias(const Block& block, const Place& at, Floats (&sums)[Rows][Vectors]) {
  if (block.bias == nullptr) return;
  for_each_column_vector<Vectors>(at, [&](int v, auto count) FOVEAL_INLINE {
    const Floats bias = load(block.bias + at.column + v * lanes, count);
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) sums[r][v] += bias;
  });
}

template <int Rows, int Vectors>
HWY_INLINE void add_bias(const Block& /*block*/, const Place& at, Ints (&sums)[Rows][Vectors]) {
  for_each_sum(sums, [&](Ints& sum, int /*r*/, int v)
                         FOVEAL_INLINE { sum += hn::LoadU(ints, at.terms->bias + v * lanes); });
}

template <class T, int Rows, int Vectors>
HWY_INLINE void store_tile(const Block& block, const Place& at, Floats (&sums)[Rows][Vectors]) {
  for_each_place<T, Rows, Vectors>(
      block.out, block.out_stride, at, [&](int r, int v, T* out, auto count) FOVEAL_INLINE {
        if constexpr (!std::is_same_v<T, float>) {
          if (v % 2 == 1) return store_pair(sums[r][v - v % 2], sums[r][v], out - lanes, count);
          if (v != Vectors - 1) return;
        }
        store(sums[r][v], out, count);
      });
}

// What a copy of the code knows of its epilogue, so that the compiler drops the rest. Otherwise a
// shallow product would spend more time on branches than on sums.
struct Known {
  // What a vector kernel can finish in its registers.
  bool is_plain = false;
  // Unless it is none: of the result and of a residual, and there is no more to the sums. Signed
  // bytes count as u8, since they differ only by a mask.
  DataType type = DataType::none;
  bool has_residual = false;

  template <class Sum = void>
  HWY_INLINE bool holds_for(const Block& block) const {
    const Epilogue& epilogue = block.epilogue;
    if (is_plain && std::is_same_v<Sum, Floats>) return !is_fused_curve(epilogue.activation);
    if (is_plain) {
      return block.partial == nullptr && block.residual == nullptr && !is_float(epilogue.type);
    }
    return (epilogue.type == DataType::i8 ? DataType::u8 : epilogue.type) == type &&
           block.partial == nullptr && block.row_sums == nullptr &&
           (block.residual == nullptr ? !has_residual
                                      : has_residual && epilogue.residual_type == type);
  }

  constexpr bool is_any() const { return type == DataType::none; }
  HWY_INLINE DataType or_else(DataType given) const { return is_any() ? given : type; }
  HWY_INLINE bool adds_residual(const Block& block) const {
    return is_any() ? block.residual != nullptr : has_residual;
  }
};

constexpr Known plain_epilogue = {.is_plain = true};

// The sums already have their bias.
template <Known K, int Rows, int Vectors>
HWY_INLINE void finish(const Block& block, const Place& at, Floats (&sums)[Rows][Vectors]) {
  const Epilogue& epilogue = block.epilogue;
  const auto add_residual = [&]<class T>(const T* /*type*/) FOVEAL_INLINE {
    for_each_place<const T, Rows, Vectors>(block.residual, block.residual_stride, at,
                                           [&](int r, int v, const T* from, auto count)
                                               FOVEAL_INLINE { sums[r][v] += load(from, count); });
  };
  // Last, so that the products of a deep layer's chunk are not rounded at the scale of the total.
  if (K.adds_residual(block)) {
    has_bf16&& K.or_else(epilogue.residual_type) == DataType::bf16
        ? add_residual(static_cast<const BFloat16*>(nullptr))
        : add_residual(static_cast<const float*>(nullptr));
  }
  const auto apply = [&](const auto& function) FOVEAL_INLINE {
    for_each_sum(sums, [&](Floats& sum, int, int) FOVEAL_INLINE { sum = function(sum); });
  };
  const bool gives_bf16 = has_bf16 && K.or_else(epilogue.type) == DataType::bf16;
  if (epilogue.activation != UnaryKind::identity) {
    with_curve(K.is_plain ? UnaryKind::clip : epilogue.activation, epilogue.low, epilogue.high,
               gives_bf16, apply);
  }
  gives_bf16 ? store_tile<BFloat16>(block, at, sums) : store_tile<float>(block, at, sums);
}

// A vector of bytes holds a row, or several narrow ones.
constexpr int rows_per_quad(int vectors) { return vectors > 2 ? 1 : 4 / vectors; }

// `steps(r, v)` gives the results before their zero point.
template <int Rows, int Vectors, class Steps>
HWY_INLINE void store_bytes(const Block& block, const Place& at, const Steps& steps) {
  constexpr int parts = rows_per_quad(Vectors);
  const Requantizer requantize(block.epilogue.requantization);
  auto* out = reinterpret_cast<uint8_t*>(block.out) + at.row * block.out_stride + at.column;
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; r += parts) {
    const auto quad = quad_of([&](int j) FOVEAL_INLINE {
      return steps(lesser(r + j / (4 / parts), Rows - 1), lesser(j % (4 / parts), Vectors - 1));
    });
    put_parts<parts>(requantize(quad), out + r * block.out_stride, block.out_stride, Rows - r,
                     (Vectors - 1) * lanes + at.last_count);
  }
}

template <class T, int Rows, int Vectors>
HWY_INLINE void add_byte_residual(const Block& block, const Place& at,
                                  Floats (&scaled)[Rows][Vectors]) {
  const ByteSum& sum = block.epilogue.byte_sum;
  // Adding it rounds to a whole number.
  constexpr float rounder = 0x1.8p23f;
  for_each_place<const T, Rows, Vectors>(
      block.residual, block.residual_stride, at,
      [&](int r, int v, const T* from, auto count) FOVEAL_INLINE {
        const Floats product =
            (hn::Min(hn::Max(scaled[r][v], splat(sum.low)), splat(sum.high)) + splat(rounder)) -
            splat(rounder - sum.zero_point);
        scaled[r][v] = product * splat(sum.factors[0]) + load(from, count) * splat(sum.factors[1]) +
                       splat(sum.factors[2]);
      });
}

template <Known K, int Rows, int Vectors>
HWY_INLINE void finish(const Block& block, const Place& at, Ints (&sums)[Rows][Vectors]) {
  const PanelTerms& terms = *at.terms;
  if (!K.is_plain && K.is_any() && block.partial != nullptr) {
    for_each_place<const float, Rows, Vectors>(
        block.partial, block.partial_stride, at,
        [&](int r, int v, const float* from, auto count)
            FOVEAL_INLINE { sums[r][v] += hn::BitCast(ints, load(from, count)); });
  }
  if (K.is_any() && block.row_sums != nullptr) {
    for_each_sum(sums, [&](Ints& sum, int r, int v) FOVEAL_INLINE {
      sum += hn::Set(ints, block.row_sums[at.row + r]) *
             hn::LoadU(ints, terms.row_sum_factors + v * lanes);
    });
  }
  if (K.or_else(block.epilogue.type) == DataType::i32) {
    return for_each_place<float, Rows, Vectors>(
        block.out, block.out_stride, at, [&](int r, int v, float* out, auto count) FOVEAL_INLINE {
          store(hn::BitCast(floats, sums[r][v]), out, count);
        });
  }
  const auto multiplier = [&](int v) FOVEAL_INLINE { return load(terms.multipliers + v * lanes); };
  const bool is_scaled = is_float(K.or_else(block.epilogue.type));
  if (K.is_plain || (!is_scaled && !K.adds_residual(block))) {
    return store_bytes<Rows, Vectors>(block, at, [&](int r, int v) FOVEAL_INLINE {
      return Requantizer::scaled(sums[r][v], multiplier(v));
    });
  }
  Floats scaled[Rows][Vectors];
  if (is_scaled) {
    for_each_sum(scaled, [&](Floats& value, int r, int v) FOVEAL_INLINE {
      const RowScale& row = block.row_scales[(at.row + r) * block.row_scale_step];
      const Ints sum = sums[r][v] + hn::Set(ints, row.zero_point) *
                                        hn::LoadU(ints, terms.zero_point_factors + v * lanes);
      value = hn::ConvertTo(floats, sum) * (multiplier(v) * splat(row.scale));
    });
    add_bias(block, at, scaled);
    return finish<K>(block, at, scaled);
  }
  for_each_sum(scaled, [&](Floats& value, int r, int v) FOVEAL_INLINE {
    value = hn::ConvertTo(floats, sums[r][v]) * multiplier(v);
  });
  K.or_else(block.epilogue.residual_type) == DataType::u8
      ? add_byte_residual<uint8_t>(block, at, scaled)
      : add_byte_residual<int8_t>(block, at, scaled);
  store_bytes<Rows, Vectors>(block, at, [&](int r, int v) FOVEAL_INLINE {
    return nearest(hn::Min(scaled[r][v], splat(512)));
  });
}

// Finishes the rows from `at.row` to `end`, whose sums `sums_of(row)` finds in memory.
template <class Sum, int Vectors, bool AddsBias, Known K = Known(), class Find>
HWY_INLINE void finish_from_memory(const Block& block, Place& at, int64_t end,
                                   const Find& sums_of) {
  const auto take = [&]<int Rows>(std::integral_constant<int, Rows>) FOVEAL_INLINE {
    for (; at.row + Rows <= end; at.row += Rows) {
      Sum sums[Rows][Vectors];
      for_each_sum(sums, [&](Sum& sum, int r, int v) FOVEAL_INLINE {
        sum = hn::LoadU(hn::DFromV<Sum>(), sums_of(at.row + r) + v * lanes);
      });
      if constexpr (AddsBias) add_bias(block, at, sums);
      finish<K>(block, at, sums);
    }
  };
  take(std::integral_constant<int, rows_per_quad(Vectors)>());
  if constexpr (rows_per_quad(Vectors) > 1) take(std::integral_constant<int, 1>());
}

}  // namespace
}  // namespace foveal::cpu
