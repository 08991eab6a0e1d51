#pragma once

// Tiles whose sums are in vector registers. A Product says how to multiply:
//
//   Sum            Floats or Ints
//   Sums<R, V>     a tile of them, with add() for one segment
//   panel_vectors  and tile_rows(vectors): what fills the registers
//   column_bytes   of one column of a panel, in one step

#include "cpu/kernels/tiles/finish.hpp"

namespace foveal::cpu {
namespace {

// The weights of the next block, fetched a little with each step of this one. Those of a late
// layer come from main memory and serve only a few tiles.
struct Lookahead {
  uintptr_t address;
  int64_t step;

  HWY_INLINE void advance(int steps = 1) {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
    address += steps * step;
  }
};

// For a block whose weights are so many bytes.
HWY_INLINE uintptr_t upcoming_after(const Block& block, int64_t size) {
  return block.upcoming != nullptr ? reinterpret_cast<uintptr_t>(block.upcoming)
                                   : reinterpret_cast<uintptr_t>(block.b) + size;
}

// Each step broadcasts a word of 32 bits from each row.
template <class Product, int Rows, int Vectors>
struct BroadcastSums {
  typename Product::Sum sums[Rows][Vectors];

  HWY_INLINE void start(int v, typename Product::Sum bias) {
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) sums[r][v] = bias;
  }
  HWY_INLINE auto at(int r, int v) const { return sums[r][v]; }

  HWY_INLINE void add(const std::byte* const (&rows)[Rows], int64_t k, int64_t end,
                      const std::byte*& b, Lookahead& ahead) {
    do {
      decltype(Product::weights(b)) weights[Vectors];
      FOVEAL_UNROLL
      for (int v = 0; v < Vectors; ++v, b += lanes * Product::column_bytes) {
        weights[v] = Product::weights(b);
      }
      ahead.advance();
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) {
        float word = 0;
        std::memcpy(&word, rows[r] + k, sizeof word);
        const Floats a = splat(word);
        FOVEAL_UNROLL
        for (int v = 0; v < Vectors; ++v) Product::add(sums[r][v], a, weights[v]);
      }
    } while ((k += 4) != end);
  }
};

template <class Sum>
using Element = hn::TFromD<hn::DFromV<Sum>>;

template <int Vectors>
HWY_INLINE Place place_in(const Block& block, int64_t row) {
  return {row, 0, block.columns - (Vectors - 1) * lanes,
          reinterpret_cast<const PanelTerms*>(block.terms)};
}

template <class Sum, int Vectors, bool AddsBias, Known K>
HWY_NOINLINE void finish_known(const Block& given, int64_t first, int64_t count,
                               const Element<Sum>* sums, int64_t stride) {
  // No store can change a copy, so its fields stay in registers.
  const Block block = given;
  Place at = place_in<Vectors>(block, first);
  finish_from_memory<Sum, Vectors, AddsBias, K>(
      block, at, first + count,
      [&](int64_t row) FOVEAL_INLINE { return sums + (row - first) * stride; });
}

template <class Sum, int Vectors, bool AddsBias>
HWY_INLINE void finish_rows(const Block& block, int64_t first, int64_t count,
                            const Element<Sum>* sums, int64_t stride) {
  if constexpr (std::is_same_v<Sum, Ints>) {
    constexpr Known with_residual = {.type = DataType::u8, .has_residual = true};
    if (with_residual.holds_for(block)) {
      return finish_known<Sum, Vectors, AddsBias, with_residual>(block, first, count, sums, stride);
    }
    constexpr Known to_floats = {.type = DataType::f32};
    if (to_floats.holds_for(block)) {
      return finish_known<Sum, Vectors, AddsBias, to_floats>(block, first, count, sums, stride);
    }
  }
  finish_known<Sum, Vectors, AddsBias, Known{}>(block, first, count, sums, stride);
}

template <class Product, int Rows, int Vectors>
HWY_INLINE void multiply_tile(const Block& block, int64_t row, Lookahead& shared) {
  using Sum = typename Product::Sum;
  const Place at = place_in<Vectors>(block, row);
  typename Product::template Sums<Rows, Vectors> tile;
  for_each_column_vector<Vectors>(at, [&](int v, [[maybe_unused]] auto count) FOVEAL_INLINE {
    if constexpr (std::is_same_v<Sum, Floats>) {
      tile.start(v, block.bias != nullptr ? load(block.bias + v * lanes, count) : zeros());
    } else {
      tile.start(v, hn::LoadU(ints, at.terms->bias + v * lanes));
    }
  });
  const std::byte* rows[Rows];
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) rows[r] = block.a + block.row_offsets[row + r] * block.row_stride;
  const std::byte* b = block.b;
  Lookahead ahead = shared;
  for (const Segment* segment = block.segments; segment != block.segments + block.segment_count;
       ++segment) {
    tile.add(rows, segment->offset, segment->offset + segment->bytes, b, ahead);
  }
  shared.address = ahead.address;

  Sum sums[Rows][Vectors];
  for_each_sum(sums, [&](Sum& sum, int r, int v) FOVEAL_INLINE { sum = tile.at(r, v); });
  // Hidden from the compiler until here. It would otherwise load the epilogue's constants once for
  // all tiles, and push sums out of their registers for that.
  const Block* late = &block;
  asm volatile("" : "+r"(late));
  if (plain_epilogue.holds_for<Sum>(*late)) return finish<plain_epilogue>(Block(*late), at, sums);
  alignas(64) Element<Sum> spilled[Rows * Vectors * lanes];
  for_each_sum(sums, [&](Sum sum, int r, int v) FOVEAL_INLINE {
    hn::Store(sum, hn::DFromV<Sum>(), spilled + (r * Vectors + v) * lanes);
  });
  finish_rows<Sum, Vectors, false>(block, row, Rows, spilled, Vectors * lanes);
}

// Covers the rows from `begin` to `end` with tiles `height` high.
template <class Product, int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(const Block& block, int64_t height, int64_t begin, int64_t end,
                                 Lookahead& ahead) {
  if constexpr (Rows > 1) {
    if (height < Rows) {
      return multiply_tiles<Product, Rows - 1, Vectors>(block, height, begin, end, ahead);
    }
  }
  for (int64_t row = begin; row < end; row += Rows) {
    multiply_tile<Product, Rows, Vectors>(block, row, ahead);
  }
}

// Calls `body` with the number of vectors that so many columns take, as a constant.
template <int Most, class Body>
HWY_INLINE void with_vectors(int64_t columns, const Body& body) {
  if constexpr (Most > 1) {
    if (columns <= (Most - 1) * lanes) return with_vectors<Most - 1>(columns, body);
  }
  body(std::integral_constant<int, Most>());
}

template <class Product>
void multiply_panel(const Block& block) {
  with_vectors<Product::panel_vectors>(block.columns, [&](auto vectors) FOVEAL_INLINE {
    // Tiles differ by at most one row, since a short last one could not hide the latency.
    constexpr int most = Product::tile_rows(vectors);
    const int64_t tiles = (block.rows + most - 1) / most;
    const int64_t height = (block.rows + tiles - 1) / tiles;
    const int64_t split = (block.rows - tiles * (height - 1)) * height;
    constexpr int64_t panel_step = vectors * lanes * Product::column_bytes;
    Lookahead ahead{upcoming_after(block, block.steps * panel_step),
                    lesser((panel_step + tiles - 1) / tiles, 64)};
    multiply_tiles<Product, most, vectors>(block, height, 0, split, ahead);
    if (split < block.rows) {
      multiply_tiles<Product, most, vectors>(block, height - 1, split, block.rows, ahead);
    }
  });
}

// For products whose tiles have four vectors on AVX-512 and two otherwise.
constexpr int x86_panel_vectors = this_isa == Isa::avx512 ? 4 : 2;
constexpr int x86_tile_rows(int vectors) {
  // Its instructions overwrite an operand, which takes a register more.
  if (this_isa == Isa::sse4 && vectors == 2) return 5;
  return vectors < x86_panel_vectors ? 8 : 6;
}

template <class Product>
void multiply_row(const Block& __restrict block) {
  constexpr int per_panel = Product::panel_vectors;
  constexpr int vectors = gemv_panels * per_panel;
  constexpr int64_t vector_bytes = lanes * Product::column_bytes;
  const std::byte* a = block.a + block.row_offsets[0] * block.row_stride + block.segments[0].offset;
  const Place at{0, 0, lanes};
  Floats sums[1][vectors];
  for_each_sum(sums, [&](Floats& sum, int /*r*/, int v) FOVEAL_INLINE {
    sum = block.bias != nullptr ? load(block.bias + v * lanes) : zeros();
  });
  for (int64_t step = 0; step < block.steps; ++step) {
    float word = 0;
    std::memcpy(&word, a + 4 * step, sizeof word);
    for_each_sum(sums, [&](Floats& sum, int /*r*/, int v) FOVEAL_INLINE {
      Product::add(sum, splat(word),
                   Product::weights(block.b + v / per_panel * block.panel_stride +
                                    (step * per_panel + v % per_panel) * vector_bytes));
    });
  }
  finish<Known{}>(block, at, sums);
}

}  // namespace
}  // namespace foveal::cpu
