#include "cpu/kernels/tiles/operands.hpp"
#include "cpu/kernels/tiles/register_tiles.hpp"

#if HWY_TARGET == HWY_NEON
#include "cpu/kernels/tiles/neon_sums.hpp"
#endif

namespace foveal::cpu {

namespace {

struct MultiplyAdd {
  using Sum = Floats;
  static constexpr int64_t column_bytes = 4;

  static HWY_INLINE Floats weights(const std::byte* b) {
    return hn::Load(floats, reinterpret_cast<const float*>(b));
  }
  static HWY_INLINE void add(Floats& sum, Floats a, Floats b) { sum = hn::MulAdd(a, b, sum); }

#if HWY_TARGET == HWY_NEON
  template <int Rows, int Vectors>
  using Sums = LaneSums<MultiplyAdd, Rows, Vectors>;
  static constexpr int panel_vectors = 3;
  static constexpr int tile_rows(int vectors) { return vectors < panel_vectors ? 8 : 7; }
  static constexpr int row_words = 4;

  static HWY_INLINE uint8x16_t row(uint8x16_t stored) { return stored; }
  template <int Word, int Rows, int Vectors>
  static HWY_INLINE void add_lane(Floats (&sums)[Rows][Vectors], int v, const uint8x16_t (&a)[Rows],
                                  uint8x16_t b) {
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) {
      asm("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sums[r][v].raw) : "w"(b), "w"(a[r]), "i"(Word));
    }
  }
#else
  template <int Rows, int Vectors>
  using Sums = BroadcastSums<MultiplyAdd, Rows, Vectors>;
  static constexpr int panel_vectors = x86_panel_vectors;
  static constexpr auto tile_rows = x86_tile_rows;
#endif
};

constexpr TileKernel table = {.arithmetic = Arithmetic::f32,
                              .row_element = 4,
                              .weight_element = 4,
                              .group = 1,
                              .max_step = 1,
                              .lanes = lanes,
                              .panel_width = MultiplyAdd::panel_vectors * lanes,
                              .step_cost = 0.15,
                              .finish_cost = 0.6,
                              .copy_rows = copy_as_f32,
                              .multiply = multiply_panel<MultiplyAdd>,
                              .multiply_row = multiply_row<MultiplyAdd>};

}  // namespace

template <Arithmetic arithmetic, Isa isa>
const TileKernel& TileKernel::compiled() {
  return table;
}
template const TileKernel& TileKernel::compiled<Arithmetic::f32, this_isa>();

}  // namespace foveal::cpu
