// Products on AMX. Two tiles of rows meet two tiles of columns, which takes all eight registers.
// The rows stay in the first-level cache while the block's panels pass by. The vector units finish
// one square of sums while the matrix unit makes the next.

#include "cpu/kernels/tiles/amx.hpp"

#include "cpu/kernels/tiles/operands.hpp"
#include "cpu/kernels/tiles/register_tiles.hpp"

namespace foveal::cpu {

namespace {

// The registers. The sums of row tile r and column tile c are in 2·r + c.
enum : int { upper_rows = 4, lower_rows, left_columns, right_columns };

// Two tiles of rows. A tile covers places at one stride, of which some may be no row of the block.
struct RowPair {
  int64_t begin;
  int64_t end;
  // The first place of each tile.
  int64_t upper;
  int64_t lower;
};

// Cuts a block's rows into tiles of one height. The last may overlap the one before, so that none
// reaches past the last row.
class RowTiles {
 public:
  HWY_INLINE explicit RowTiles(const Block& block)
      : offsets_(block.row_offsets), rows_(block.rows) {
    const int64_t places = offsets_[rows_ - 1] - offsets_[0] + 1;
    pairs_ = (places + 2 * max_tile_rows - 1) / (2 * max_tile_rows);
    // A product takes a cycle for each row.
    height_ = (places + 2 * pairs_ - 1) / (2 * pairs_);
  }

  int64_t height() const { return height_; }
  // At most.
  int64_t pairs() const { return pairs_; }

  HWY_INLINE RowPair from(int64_t row) const {
    RowPair pair{.begin = row};
    pair.end = cover(row, pair.upper);
    pair.lower = pair.upper;
    if (pair.end < rows_ && offsets_[pair.end] - pair.upper <= max_square_rows - max_tile_rows) {
      pair.end = cover(pair.end, pair.lower);
    }
    return pair;
  }

 private:
  HWY_INLINE int64_t cover(int64_t row, int64_t& start) const {
    start = lesser(offsets_[row], offsets_[rows_ - 1] + 1 - height_);
    int64_t end = lesser(row + height_, rows_);
    while (offsets_[end - 1] >= start + height_) --end;
    return end;
  }

  const int64_t* offsets_;
  int64_t rows_;
  int64_t pairs_;
  int64_t height_;
};

HWY_INLINE TileShapes shapes_for(int64_t height, int64_t step_bytes) {
  TileShapes shapes;
  FOVEAL_UNROLL
  for (int i = 0; i < tile_count; ++i) {
    shapes.rows[i] = static_cast<uint8_t>(i >= left_columns ? step_bytes / 4 : height);
    shapes.row_bytes[i] =
        static_cast<uint16_t>(i == upper_rows || i == lower_rows ? step_bytes : tile_row_bytes);
  }
  return shapes;
}

struct PanelRange {
  int64_t begin;
  int64_t end;
};

// Where one step's operands are.
struct Step {
  const std::byte* upper;
  const std::byte* lower;
  int64_t row_stride;
  const std::byte* b;
  int64_t b_stride;
};

// Loads the sides that have changed, each just before its first use, and multiplies.
template <class Sum, bool Wide, bool LoadsRows, bool LoadsColumns>
HWY_INLINE void multiply_step(MatrixUnit& unit, const Step& step) {
  if constexpr (LoadsRows) unit.load<upper_rows>(step.upper, step.row_stride);
  if constexpr (LoadsColumns) unit.load<left_columns, true>(step.b, step.b_stride);
  unit.multiply<Sum, 0, upper_rows, left_columns>();
  if constexpr (Wide) {
    if constexpr (LoadsColumns) {
      unit.load<right_columns, true>(step.b + tile_row_bytes, step.b_stride);
    }
    unit.multiply<Sum, 1, upper_rows, right_columns>();
  }
  if constexpr (LoadsRows) unit.load<lower_rows>(step.lower, step.row_stride);
  unit.multiply<Sum, 2, lower_rows, left_columns>();
  if constexpr (Wide) unit.multiply<Sum, 3, lower_rows, right_columns>();
}

// A square of sums that awaits its epilogue. Its rows are as far apart as their places.
template <class Sum, int Vectors>
struct Square {
  HWY_INLINE void take(MatrixUnit& unit, const RowPair& own_rows, const Place& place) {
    constexpr bool wide = Vectors * lanes > tile_columns;
    const int64_t lower = (own_rows.lower - own_rows.upper) * panel_width;
    unit.store<0>(sums, 0);
    if constexpr (wide) unit.store<1>(sums, tile_columns);
    unit.store<2>(sums, lower);
    if constexpr (wide) unit.store<3>(sums, lower + tile_columns);
    rows = own_rows;
    at = place;
  }

  HWY_INLINE bool is_done() const { return at.row == rows.end; }

  template <Known K>
  HWY_INLINE void finish(const Block& block, int64_t count) {
    const int64_t end = lesser(at.row + count, rows.end);
    finish_from_memory<Sum, Vectors, true, K>(block, at, end, [&](int64_t row) FOVEAL_INLINE {
      return sums + (block.row_offsets[row] - rows.upper) * panel_width;
    });
  }

  SquareMemory<Element<Sum>>& sums;
  RowPair rows{};
  Place at{};
};

template <class Sum, int Vectors>
HWY_NOINLINE void finish_square(const Block& __restrict block, Square<Sum, Vectors> square) {
  square.template finish<Known{}>(block, 2 * max_tile_rows);
}

template <Arithmetic Kind, int Vectors, Known K = Known()>
HWY_NOINLINE void multiply_panels(MatrixUnit& unit, const Block& given, const RowTiles tiles,
                                  PanelRange panels) {
  using Sum = std::conditional_t<Kind == Arithmetic::int8, Ints, Floats>;
  constexpr bool is_split = Kind == Arithmetic::split_bf16;
  constexpr bool wide = Vectors * lanes > tile_columns;
  constexpr int64_t plane_bytes = (wide ? 2 : 1) * tile_row_bytes;
  constexpr int64_t b_stride = (is_split ? 2 : 1) * plane_bytes;
  // No store can change a copy, so its fields stay in registers.
  const Block block = given;
  const int64_t panel_step = block.step_bytes / 4 * b_stride;
  const int64_t last_count =
      lesser(block.columns - panels.begin * panel_width, panel_width) - (Vectors - 1) * lanes;

  alignas(64) SquareMemory<Element<Sum>> sums;
  Square<Sum, Vectors> pending{sums};
  constexpr int64_t together = rows_per_quad(Vectors);
  const int64_t turns = together * (block.steps > 0 ? block.steps : 1);
  const int64_t rows_per_step = (2 * tiles.height() + turns - 1) / turns * together;

  const int64_t lines_per_step = (panel_step / 64 + tiles.pairs() - 1) / tiles.pairs();
  Lookahead ahead{
      upcoming_after(block, (panels.end - 1) * block.panel_stride + block.steps * panel_step), 64};

  for (int64_t row = 0; row < block.rows; row = pending.rows.end) {
    const RowPair pair = tiles.from(row);
    const std::byte* upper = block.a + pair.upper * block.row_stride;
    const std::byte* lower = block.a + pair.lower * block.row_stride;
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      unit.zero<0>();
      unit.zero<2>();
      if constexpr (wide) {
        unit.zero<1>();
        unit.zero<3>();
      }
      const std::byte* b = block.b + panel * block.panel_stride;
      for (const Segment* segment = block.segments; segment != block.segments + block.segment_count;
           ++segment) {
        const int64_t end = segment->offset + segment->bytes;
        for (int64_t k = segment->offset; k != end; k += block.step_bytes, b += panel_step) {
          Step step{upper + k, lower + k, block.row_stride, b, b_stride};
          if constexpr (is_split) {
            step.b += plane_bytes;
            multiply_step<Sum, wide, true, true>(unit, step);
            step.b = b;
            multiply_step<Sum, wide, false, true>(unit, step);
            step.upper += block.low_parts;
            step.lower += block.low_parts;
            multiply_step<Sum, wide, true, false>(unit, step);
          } else {
            multiply_step<Sum, wide, true, true>(unit, step);
          }
          for (int64_t line = 0; line < lines_per_step; ++line) ahead.advance();
          if (!pending.is_done()) pending.template finish<K>(block, rows_per_step);
        }
      }
      if (!pending.is_done()) finish_square(given, pending);
      const std::byte* terms =
          Kind == Arithmetic::int8 ? block.terms + panel * block.panel_stride : nullptr;
      pending.take(unit, pair,
                   {pair.begin, panel * panel_width, last_count,
                    reinterpret_cast<const PanelTerms*>(terms)});
    }
  }
  finish_square(given, pending);
}

// The usual epilogues have loops of their own.
template <Arithmetic Kind, int Vectors>
HWY_INLINE auto loops_for(const Block& block) {
  auto loops = multiply_panels<Kind, Vectors>;
  const auto consider = [&]<Known... Each>() FOVEAL_INLINE {
    ((loops = Each.holds_for(block) ? multiply_panels<Kind, Vectors, Each> : loops), ...);
  };
  constexpr DataType narrow = Kind == Arithmetic::int8 ? DataType::u8 : DataType::bf16;
  consider.template
  operator()<Known{.type = DataType::f32}, Known{.type = DataType::f32, .has_residual = true}>();
  if constexpr (Kind != Arithmetic::split_bf16) {
    consider
        .template operator()<Known{.type = narrow}, Known{.type = narrow, .has_residual = true}>();
  }
  return loops;
}

template <Arithmetic Kind>
void multiply(const Block& block) {
  const RowTiles tiles(block);
  MatrixUnit unit(shapes_for(tiles.height(), block.step_bytes));
  constexpr int vectors = panel_width / lanes;
  const int64_t whole = block.columns / panel_width;
  if (whole > 0) loops_for<Kind, vectors>(block)(unit, block, tiles, {0, whole});
  if (block.columns % panel_width == 0) return;
  with_vectors<vectors>(block.columns % panel_width, [&](auto fewer) FOVEAL_INLINE {
    // The model keeps one set of usual loops, for its tests.
    const auto loops = [&] {
      if constexpr (this_isa == Isa::avx512) {
        return loops_for<Kind, fewer>(block);
      } else {
        return multiply_panels<Kind, fewer>;
      }
    }();
    loops(unit, block, tiles, {whole, whole + 1});
  });
}

constexpr TileKernel table_of(Arithmetic arithmetic) {
  const bool is_split = arithmetic == Arithmetic::split_bf16;
  const int64_t element = arithmetic == Arithmetic::int8 ? 1 : 2;
  TileKernel table{.arithmetic = arithmetic,
                   .row_element = element,
                   .weight_element = is_split ? 2 * element : element,
                   .group = 4 / element,
                   .max_step = tile_row_bytes / element,
                   .lanes = tile_columns,
                   .panel_width = panel_width,
                   .step_cost = is_split ? 2.4 : 0.9,
                   .finish_cost = 1,
                   .takes_bf16 = true};
  if (arithmetic == Arithmetic::int8) {
    table.copy_rows = copy_as_unsigned<uint8_t>;
    table.encode = encode_integers<8>;
    table.multiply = multiply<Arithmetic::int8>;
  } else {
    table.copy_rows = is_split ? copy_split : copy_as_bf16;
    table.encode = is_split ? encode_split : encode_bf16;
    table.multiply = is_split ? multiply<Arithmetic::split_bf16> : multiply<Arithmetic::bf16>;
  }
  return table;
}

}  // namespace

template <Arithmetic arithmetic, Isa isa>
const TileKernel& TileKernel::compiled() {
  static constexpr TileKernel table = table_of(arithmetic);
  return table;
}
template const TileKernel& TileKernel::compiled<Arithmetic::bf16, Isa::FOVEAL_ISA>();
template const TileKernel& TileKernel::compiled<Arithmetic::split_bf16, Isa::FOVEAL_ISA>();
template const TileKernel& TileKernel::compiled<Arithmetic::int8, Isa::FOVEAL_ISA>();

}  // namespace foveal::cpu
