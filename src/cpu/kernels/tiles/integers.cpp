// Exact products of bytes and of 16-bit integers, in vector registers.

#include "cpu/kernels/tiles/operands.hpp"
#include "cpu/kernels/tiles/register_tiles.hpp"

#if HWY_TARGET == HWY_NEON
#include "cpu/kernels/tiles/neon_sums.hpp"
#endif

namespace foveal::cpu {

namespace {

#if HWY_TARGET == HWY_NEON

// A multiply-add by lane that widens. `b` has four columns of one place in the depth, and then of
// the next.
template <int Lane, int Rows, int Vectors>
HWY_INLINE void add_two_lanes(Ints (&sums)[Rows][Vectors], int v, const int16x8_t (&a)[Rows],
                              int16x8_t b) {
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) {
    asm("smlal %0.4s, %1.4h, %2.h[%3]" : "+w"(sums[r][v].raw) : "w"(b), "x"(a[r]), "i"(Lane));
  }
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) {
    asm("smlal2 %0.4s, %1.8h, %2.h[%3]" : "+w"(sums[r][v].raw) : "w"(b), "x"(a[r]), "i"(Lane + 1));
  }
}

// For that, it brings together the four columns of each place in the depth.
template <int Bits>
void encode_by_lane(const float* from, int64_t depth, int64_t width, std::byte* to) {
  const uint8x16_t order = Bits == 8
                               ? uint8x16_t{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}
                               : uint8x16_t{0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
  const auto write = [&](const auto& at, std::byte* step) FOVEAL_INLINE {
    vst1q_u8(reinterpret_cast<uint8_t*>(step),
             vqtbl1q_u8(vreinterpretq_u8_s32(joined<Bits>(at).raw), order));
  };
  for_each_step<32 / Bits, 4>(from, depth, width, to, write);
}

template <class Product>
struct ByLane {
  using Sum = Ints;
  template <int Rows, int Vectors>
  using Sums = LaneSums<Product, Rows, Vectors>;
  static constexpr int panel_vectors = 4;
  static constexpr int tile_rows(int vectors) { return vectors <= 2 ? 8 : vectors == 3 ? 6 : 5; }
  static constexpr int64_t column_bytes = 4;
};

struct ShortProduct : ByLane<ShortProduct> {
  static constexpr int row_words = 4;
  static constexpr double step_cost = 0.3;
  static constexpr auto encode = encode_by_lane<16>;

  static HWY_INLINE int16x8_t row(uint8x16_t stored) { return vreinterpretq_s16_u8(stored); }
  template <int Word, int Rows, int Vectors>
  static HWY_INLINE void add_lane(Ints (&sums)[Rows][Vectors], int v, const int16x8_t (&a)[Rows],
                                  uint8x16_t b) {
    add_two_lanes<2 * Word>(sums, v, a, vreinterpretq_s16_u8(b));
  }
};

#if defined(__ARM_FEATURE_MATMUL_INT8)

struct ByteProduct {
  using Sum = Ints;
  using RowElement = uint8_t;
  template <int Rows, int Vectors>
  using Sums = SquareSums<ByteProduct, Rows, Vectors>;
  static constexpr int panel_vectors = 4;
  static constexpr int tile_rows(int vectors) { return vectors <= 2 ? 8 : 6; }
  static constexpr int64_t column_bytes = 8;
  static constexpr double step_cost = 0.15;

  static HWY_INLINE void add_square(int64x2_t& sum, uint8x16_t a, uint8x16_t b) {
    asm("usmmla %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
  }
  static void encode(const float* from, int64_t depth, int64_t width, std::byte* to) {
    for_each_step<8, 8>(from, depth, width, to, [](const auto& at, std::byte* step) FOVEAL_INLINE {
      store_squares(joined<8>(at), joined<8>(at, 4), step);
    });
  }
};

#elif defined(__ARM_FEATURE_DOTPROD)

// sdot takes signed bytes alone, so the rows' top bits are flipped.
struct ByteProduct : ByLane<ByteProduct> {
  using RowElement = uint8_t;
  static constexpr int row_words = 4;
  static constexpr double step_cost = 0.15;
  static constexpr auto encode = encode_integers<8>;

  static HWY_INLINE uint8x16_t row(uint8x16_t stored) { return veorq_u8(stored, vdupq_n_u8(128)); }
  template <int Word, int Rows, int Vectors>
  static HWY_INLINE void add_lane(Ints (&sums)[Rows][Vectors], int v, const uint8x16_t (&a)[Rows],
                                  uint8x16_t b) {
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) {
      asm("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sums[r][v].raw) : "w"(b), "w"(a[r]), "i"(Word));
    }
  }
};

#else

struct ByteProduct : ByLane<ByteProduct> {
  using RowElement = uint8_t;
  static constexpr int row_words = 2;
  static constexpr double step_cost = 0.6;
  static constexpr auto encode = encode_by_lane<8>;

  static HWY_INLINE int16x8_t row(uint8x16_t stored) {
    return vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(stored)));
  }
  template <int Word, int Rows, int Vectors>
  static HWY_INLINE void add_lane(Ints (&sums)[Rows][Vectors], int v, const int16x8_t (&a)[Rows],
                                  uint8x16_t b) {
    add_two_lanes<4 * Word>(sums, v, a, vmovl_s8(vget_low_s8(vreinterpretq_s8_u8(b))));
    add_two_lanes<4 * Word + 2>(sums, v, a, vmovl_high_s8(vreinterpretq_s8_u8(b)));
  }
};

#endif

#else

template <class Product>
struct Broadcast {
  using Sum = Ints;
  template <int Rows, int Vectors>
  using Sums = BroadcastSums<Product, Rows, Vectors>;
  static constexpr int panel_vectors = x86_panel_vectors;
  static constexpr auto tile_rows = x86_tile_rows;
  static constexpr int64_t column_bytes = 4;
  static constexpr double step_cost = has_dot ? 0.15 : 0.2;

  static HWY_INLINE Ints weights(const std::byte* b) {
    return get(ints, reinterpret_cast<const int32_t*>(b));
  }
  static HWY_INLINE void add(Ints& sum, Floats a, Ints b) {
    add_pairs(sum, hn::BitCast(ints, a), b);
  }
};

struct ShortProduct : Broadcast<ShortProduct> {
  static constexpr auto encode = encode_integers<16>;
};

#ifdef FOVEAL_VNNI

struct ByteProduct : Broadcast<ByteProduct> {
  using RowElement = uint8_t;
  static constexpr auto encode = encode_integers<8>;

  static HWY_INLINE void add(Ints& sum, Floats a, Ints b) {
    add_fours(sum, hn::BitCast(ints, a), b);
  }
};

#else

// The instruction that multiplies bytes saturates. So rows are widened as they are copied, and
// weights as they are loaded.
struct ByteProduct : Broadcast<ByteProduct> {
  using RowElement = uint16_t;
  static constexpr int64_t column_bytes = 2;

  static HWY_INLINE Ints weights(const std::byte* b) {
    return hn::BitCast(ints, widen<int16_t>(reinterpret_cast<const int8_t*>(b)));
  }
  static void encode(const float* from, int64_t depth, int64_t width, std::byte* to) {
    for_each_step<2, 2>(from, depth, width, to, [](const auto& at, std::byte* step) FOVEAL_INLINE {
      store_bits(joined<8, 2>(at), reinterpret_cast<uint16_t*>(step));
    });
  }
};

#endif

#endif

void finish_sums(const Block& block, const int32_t* sums, int64_t stride) {
  with_vectors<ShortProduct::panel_vectors>(block.columns, [&](auto vectors) FOVEAL_INLINE {
    finish_rows<Ints, vectors, true>(block, 0, block.rows, sums, stride);
  });
}

template <class Product>
constexpr TileKernel table_of(Arithmetic arithmetic, int64_t row_element, int64_t weight_element) {
  return {.arithmetic = arithmetic,
          .row_element = row_element,
          .weight_element = weight_element,
          .group = Product::column_bytes / weight_element,
          .max_step = Product::column_bytes / weight_element,
          .lanes = lanes,
          .panel_width = Product::panel_vectors * lanes,
          .step_cost = Product::step_cost,
          .finish_cost = 0.6,
          .row_offset = input_offset,
          .copy_rows = copy_as_unsigned<ByteProduct::RowElement>,
          .encode = Product::encode,
          .multiply = multiply_panel<Product>,
          .finish = finish_sums};
}

}  // namespace

template <Arithmetic arithmetic, Isa isa>
const TileKernel& TileKernel::compiled() {
  if constexpr (arithmetic == Arithmetic::int8) {
    static constexpr TileKernel table =
        table_of<ByteProduct>(arithmetic, sizeof(ByteProduct::RowElement), 1);
    return table;
  } else {
    static constexpr TileKernel table = table_of<ShortProduct>(arithmetic, 2, 2);
    return table;
  }
}
template const TileKernel& TileKernel::compiled<Arithmetic::int8, Isa::FOVEAL_ISA>();
// Beside Arm's dot products, 16 bits are too slow to gain anything.
#if !defined(__ARM_FEATURE_DOTPROD)
template const TileKernel& TileKernel::compiled<Arithmetic::int16, Isa::FOVEAL_ISA>();
#endif

}  // namespace foveal::cpu
