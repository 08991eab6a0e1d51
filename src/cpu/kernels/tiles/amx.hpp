#pragma once

// The few AMX instructions that Foveal uses. For Isa::amx_model they are plain loops that follow
// Intel's manual, and trap where the hardware would fault, so that any machine can test the
// kernels.

#include "cpu/kernels/halves.hpp"

namespace foveal::cpu {
namespace {

constexpr int tile_count = 8;
constexpr int64_t max_tile_rows = 16;
constexpr int64_t tile_row_bytes = 64;

constexpr int64_t tile_columns = tile_row_bytes / 4;
constexpr int64_t panel_width = 2 * tile_columns;

// Room for two tiles by two of sums, with a gap between the upper and the lower ones.
constexpr int64_t max_square_rows = 3 * max_tile_rows;
template <class T>
using SquareMemory = T[max_square_rows * panel_width];

// As ldtilecfg reads it.
struct alignas(64) TileShapes {
  uint8_t palette = 1;
  uint8_t reserved[15] = {};
  uint16_t row_bytes[16] = {};
  uint8_t rows[16] = {};
};

#if HWY_TARGET == HWY_AVX3

// In assembly, since GCC 12's intrinsics do not declare the memory that they use. A store names its
// square. A load may read anything that was written before the unit was made, and nothing later,
// which lets the compiler keep the epilogue's constants in registers.
class MatrixUnit {
 public:
  // Other libraries may use the unit between two calls, so nothing is assumed of its state.
  HWY_INLINE explicit MatrixUnit(const TileShapes& shapes) {
    asm volatile("ldtilecfg %0" : : "m"(shapes) : "memory");
  }
  MatrixUnit(const MatrixUnit&) = delete;
  MatrixUnit& operator=(const MatrixUnit&) = delete;
  // Otherwise each switch of threads would save 8 KB.
  HWY_INLINE ~MatrixUnit() { asm volatile("tilerelease" : : : "memory"); }

  template <int Tile>
  HWY_INLINE void zero() {
    asm volatile("tilezero %%tmm%c0" : : "i"(Tile));
  }
  // What is Streamed is not kept in the first-level cache.
  template <int Tile, bool Streamed = false>
  HWY_INLINE void load(const void* from, int64_t stride) {
    if constexpr (Streamed) {
      asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(Tile));
    } else {
      asm volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(Tile));
    }
  }
  template <int Tile, class T>
  HWY_INLINE void store(SquareMemory<T>& square, int64_t offset) {
    asm volatile("tilestored %%tmm%c3, (%1,%2,1)"
                 : "+m"(square)
                 : "r"(square + offset), "r"(4 * panel_width), "i"(Tile));
  }
  // C += A·B, of bf16 if the sums are Floats, and otherwise of unsigned by signed bytes.
  template <class Sum, int C, int A, int B>
  HWY_INLINE void multiply() {
    if constexpr (std::is_same_v<Sum, Floats>) {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(C), "i"(A), "i"(B));
    } else {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(C), "i"(A), "i"(B));
    }
  }
};

#else

class MatrixUnit {
 public:
  explicit MatrixUnit(const TileShapes& shapes) : shapes_(shapes) {
    for (int i = 0; i < tile_count; ++i) {
      require(shapes.rows[i] <= max_tile_rows && shapes.row_bytes[i] <= tile_row_bytes &&
              (shapes.rows[i] == 0) == (shapes.row_bytes[i] == 0));
    }
  }

  template <int Tile>
  void zero() {
    std::memset(tiles_[Tile], 0, sizeof tiles_[Tile]);
  }
  template <int Tile, bool Streamed = false>
  HWY_NOINLINE void load(const void* from, int64_t stride) {
    for (int row = 0; row < shapes_.rows[Tile]; ++row) {
      std::memcpy(tiles_[Tile][row], static_cast<const char*>(from) + row * stride,
                  shapes_.row_bytes[Tile]);
    }
  }
  template <int Tile, class T>
  HWY_NOINLINE void store(SquareMemory<T>& square, int64_t offset) {
    for (int row = 0; row < shapes_.rows[Tile]; ++row) {
      std::memcpy(square + offset + row * panel_width, tiles_[Tile][row], shapes_.row_bytes[Tile]);
    }
  }
  template <class Sum, int C, int A, int B>
  HWY_NOINLINE void multiply() {
    require(shapes_.rows[C] > 0 && shapes_.rows[C] == shapes_.rows[A] &&
            shapes_.row_bytes[C] == shapes_.row_bytes[B] &&
            shapes_.row_bytes[A] == 4 * shapes_.rows[B]);
    for (int row = 0; row < shapes_.rows[C]; ++row) {
      for (int64_t column = 0; column < shapes_.row_bytes[C] / 4; column += lanes) {
        int32_t* sums = tiles_[C][row] + column;
        // The products of the words' first and second halves are summed apart.
        Sum first = hn::Zero(hn::DFromV<Sum>());
        Sum second = first;
        for (int k = 0; k < shapes_.rows[B]; ++k) {
          add(first, second, constant(tiles_[A][row][k]), hn::Load(ints, tiles_[B][k] + column));
        }
        const Sum total = hn::BitCast(hn::DFromV<Sum>(), hn::Load(ints, sums)) + (first + second);
        hn::Store(hn::BitCast(ints, total), ints, sums);
      }
    }
  }

 private:
  static void require(bool is_valid) {
    if (!is_valid) __builtin_trap();
  }
  static HWY_INLINE void add(Floats& first, Floats& second, Ints a, Ints b) {
    const auto real = [](Ints bits) FOVEAL_INLINE { return hn::BitCast(floats, bits); };
    first = hn::MulAdd(real(hn::ShiftLeft<16>(a)), real(hn::ShiftLeft<16>(b)), first);
    second = hn::MulAdd(real(a & constant(~0xffff)), real(b & constant(~0xffff)), second);
  }
  static HWY_INLINE void add(Ints& even, Ints& odd, Ints a, Ints b) {
    const Shorts weights = hn::BitCast(shorts, b);
    even += multiply_pairs(hn::BitCast(shorts, a & constant(0x00ff00ff)),
                           hn::ShiftRight<8>(hn::ShiftLeft<8>(weights)));
    odd += multiply_pairs(hn::BitCast(shorts, hn::ShiftRight<8>(hn::BitCast(words, a))),
                          hn::ShiftRight<8>(weights));
  }

  TileShapes shapes_;
  alignas(64) int32_t tiles_[tile_count][max_tile_rows][tile_row_bytes / 4] = {};
};

#endif

}  // namespace
}  // namespace foveal::cpu
