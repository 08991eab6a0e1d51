// bf16 in vector registers, summed in f32: vdpbf16ps, or Arm's BFMMLA.

#include "cpu/kernels/tiles/operands.hpp"
#include "cpu/kernels/tiles/register_tiles.hpp"

#if HWY_TARGET == HWY_NEON
#include "cpu/kernels/tiles/neon_sums.hpp"
#endif

namespace foveal::cpu {

namespace {

#if HWY_TARGET == HWY_NEON

struct BrainProduct {
  using Sum = Floats;
  template <int Rows, int Vectors>
  using Sums = SquareSums<BrainProduct, Rows, Vectors>;
  static constexpr int panel_vectors = 4;
  static constexpr int tile_rows(int vectors) { return vectors <= 2 ? 8 : 6; }
  static constexpr int64_t column_bytes = 8;

  static HWY_INLINE void add_square(int64x2_t& sum, uint8x16_t a, uint8x16_t b) {
    asm("bfmmla %0.4s, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
  }
};

void encode(const float* from, int64_t depth, int64_t width, std::byte* to) {
  for_each_step<4, 8>(from, depth, width, to, [](const auto& at, std::byte* step) FOVEAL_INLINE {
    store_squares(interleaved(to_bf16(at(0), at(1))), interleaved(to_bf16(at(2), at(3))), step);
  });
}

constexpr void (*multiply_one_row)(const Block&) = nullptr;

#else

struct BrainProduct {
  using Sum = Floats;
  template <int Rows, int Vectors>
  using Sums = BroadcastSums<BrainProduct, Rows, Vectors>;
  static constexpr int panel_vectors = x86_panel_vectors;
  static constexpr auto tile_rows = x86_tile_rows;
  static constexpr int64_t column_bytes = 4;

  static HWY_INLINE Floats weights(const std::byte* b) {
    return hn::Load(floats, reinterpret_cast<const float*>(b));
  }
  static HWY_INLINE void add(Floats& sum, Floats a, Floats b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  }
};

constexpr auto encode = encode_bf16;
constexpr auto multiply_one_row = multiply_row<BrainProduct>;

#endif

constexpr TileKernel table = {.arithmetic = Arithmetic::bf16,
                              .row_element = 2,
                              .weight_element = 2,
                              .group = BrainProduct::column_bytes / 2,
                              .max_step = BrainProduct::column_bytes / 2,
                              .lanes = lanes,
                              .panel_width = BrainProduct::panel_vectors * lanes,
                              .step_cost = 0.15,
                              .finish_cost = 0.6,
                              .takes_bf16 = true,
                              .copy_rows = copy_as_bf16,
                              .encode = encode,
                              .multiply = multiply_panel<BrainProduct>,
                              .multiply_row = multiply_one_row};

}  // namespace

template <Arithmetic arithmetic, Isa isa>
const TileKernel& TileKernel::compiled() {
  return table;
}
template const TileKernel& TileKernel::compiled<Arithmetic::bf16, Isa::FOVEAL_ISA>();

}  // namespace foveal::cpu
