// Products that multiply and add in f16, twice as many at a time as in f32. Only AArch64 has them.
// Rows, residual and result are all f16, and the only activation is a clamp.

#include "cpu/kernels/by_lane.hpp"
#include "cpu/kernels/tiles/operands.hpp"

namespace foveal::cpu {
namespace {

constexpr int vectors = 3;
constexpr int64_t half_panel_width = 8 * vectors;
constexpr int half_tile_rows = 7;

HWY_INLINE float16x8_t load_halves(const uint16_t* from) {
  return vreinterpretq_f16_u16(vld1q_u16(from));
}

template <int Rows>
HWY_INLINE void multiply_tile(const Block& block, int64_t row, const float16x8_t (&bias)[vectors]) {
  float16x8_t sums[Rows][vectors];
  const uint16_t* rows[Rows];
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) {
    rows[r] =
        reinterpret_cast<const uint16_t*>(block.a + block.row_offsets[row + r] * block.row_stride);
    FOVEAL_UNROLL
    for (int v = 0; v < vectors; ++v) sums[r][v] = bias[v];
  }
  const auto* b = reinterpret_cast<const uint16_t*>(block.b);
  float16x8_t a[Rows];
  const auto weights_at = [&](int i) FOVEAL_INLINE { return load_halves(b + 8 * i); };
  const auto add = [&](auto lane, int v, float16x8_t weights) FOVEAL_INLINE {
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) {
      asm("fmla %0.8h, %1.8h, %2.h[%3]"
          : "+w"(sums[r][v])
          : "w"(weights), "x"(a[r]), "i"(lane.value));
    }
  };
  for (const Segment* segment = block.segments; segment != block.segments + block.segment_count;
       ++segment) {
    int64_t k = segment->offset / 2;
    const int64_t end = k + segment->bytes / 2;
    for (; k + 8 <= end; k += 8) {
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) a[r] = load_halves(rows[r] + k);
      stream_weights<8, vectors>(weights_at, add);
      b += 8 * half_panel_width;
    }
#pragma GCC unroll 1
    for (; k < end; ++k) {
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) a[r] = vreinterpretq_f16_u16(vld1q_dup_u16(rows[r] + k));
      stream_weights<1, vectors>(weights_at, add);
      b += half_panel_width;
    }
  }

  const bool clamps = block.epilogue.activation == UnaryKind::clip;
  const float16x8_t low =
      vdupq_n_f16(static_cast<float16_t>(clamps ? block.epilogue.low : -infinity));
  const float16x8_t high =
      vdupq_n_f16(static_cast<float16_t>(clamps ? block.epilogue.high : infinity));
  const auto finish = [&](auto columns) FOVEAL_INLINE {
    FOVEAL_UNROLL
    for (int i = 0; i < Rows * vectors; ++i) {
      const int64_t line = row + i / vectors;
      const int64_t column = i % vectors * 8;
      float16x8_t sum = sums[i / vectors][i % vectors];
      if (block.residual != nullptr) {
        const auto* from =
            reinterpret_cast<const uint16_t*>(block.residual + line * block.residual_stride);
        sum += vreinterpretq_f16_u16(get(words, from + column, columns - column).raw);
      }
      put(Words(vreinterpretq_u16_f16(vminq_f16(vmaxq_f16(sum, low), high))), words,
          reinterpret_cast<uint16_t*>(block.out + line * block.out_stride) + column,
          columns - column);
    }
  };
  block.columns == half_panel_width ? finish(Plenty{}) : finish(block.columns);
}

template <int Rows>
__attribute__((noinline)) void multiply_rows(const Block& given, int64_t row) {
  const Block block = given;
  const auto bias_at = [&](int64_t column) FOVEAL_INLINE {
    const bool has_any = block.bias != nullptr && column < block.columns;
    return vcvt_f16_f32(
        (has_any ? load(block.bias + column, lesser(block.columns - column, lanes)) : zeros()).raw);
  };
  float16x8_t bias[vectors];
  FOVEAL_UNROLL
  for (int v = 0; v < vectors; ++v) bias[v] = vcombine_f16(bias_at(8 * v), bias_at(8 * v + 4));
  for (; row + Rows <= block.rows; row += Rows) multiply_tile<Rows>(block, row, bias);
  if constexpr (Rows > 1) multiply_rows<Rows / 2>(given, row);
}

void multiply(const Block& block) { multiply_rows<half_tile_rows>(block, 0); }

void copy_rows(const RowCopy& copy) {
  for (int64_t row = 0; row < copy.rows; ++row) {
    std::memcpy(copy.to + row * copy.to_stride, copy.from + row * copy.from_stride, 2 * copy.count);
  }
}

void encode(const float* from, int64_t depth, int64_t width, std::byte* to) {
  for_each_step<1, 2>(from, depth, width, to, [](const auto& at, std::byte* step) FOVEAL_INLINE {
    HalfFloat::write(at(0), reinterpret_cast<uint16_t*>(step), {});
  });
}

constexpr TileKernel table = {.arithmetic = Arithmetic::f16,
                              .row_element = 2,
                              .weight_element = 2,
                              .group = 1,
                              .max_step = 1,
                              .lanes = half_panel_width,
                              .panel_width = half_panel_width,
                              .step_cost = 0.45,
                              .finish_cost = 1.8,
                              .copy_rows = copy_rows,
                              .encode = encode,
                              .multiply = multiply};

}  // namespace

template <Arithmetic arithmetic, Isa isa>
const TileKernel& TileKernel::compiled() {
  return table;
}
template const TileKernel& TileKernel::compiled<Arithmetic::f16, Isa::neon_dot>();

}  // namespace foveal::cpu
