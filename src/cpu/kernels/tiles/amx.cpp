// Products on AMX. Two tiles of rows meet two tiles of columns, which takes all eight registers.
// The rows stay in the first-level cache while the block's panels pass by. The vector units finish
// one square of sums while the matrix unit makes the next.

#include "cpu/kernels/tiles/amx.hpp"

#include "cpu/kernels/tiles/operands.hpp"
#include "cpu/kernels/tiles/register_tiles.hpp"

namespace foveal::cpu {

namespace {

constexpr int64_t tile_columns = tile_row_bytes / 4;
constexpr int64_t panel_width = 2 * tile_columns;

// The registers. The sums of row tile r and column tile c are in 2·r + c.
enum : int { upper_rows = 4, lower_rows, left_columns, right_columns };

// Two tiles of rows. A tile covers places at one stride, of which some may be no row of the block.
struct RowPair {
  int64_t begin;
  int64_t middle;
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
    pair.middle = cover(row, pair.upper);
    pair.lower = pair.upper;
    pair.end = pair.middle < rows_ ? cover(pair.middle, pair.lower) : rows_;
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

template <Arithmetic Kind, int Vectors>
HWY_NOINLINE void multiply_panels(MatrixUnit& unit, const Block& given, const RowTiles& tiles,
                                  int64_t first_panel, int64_t panels) {
  using Sum = std::conditional_t<Kind == Arithmetic::int8, Ints, Floats>;
  constexpr bool is_split = Kind == Arithmetic::split_bf16;
  constexpr bool wide = Vectors * lanes > tile_columns;
  constexpr int64_t plane_bytes = (wide ? 2 : 1) * tile_row_bytes;
  constexpr int64_t b_stride = (is_split ? 2 : 1) * plane_bytes;
  const Block block = given;
  const int64_t panel_step = block.step_bytes / 4 * b_stride;
  const int64_t last_count =
      lesser(block.columns - first_panel * panel_width, panel_width) - (Vectors - 1) * lanes;

  // The square that awaits its epilogue.
  alignas(64) Element<Sum> sums[2 * max_tile_rows * panel_width];
  RowPair pending{};
  Place at{0, 0, last_count};
  const auto finish_up_to = [&](int64_t end) FOVEAL_INLINE {
    finish_from_memory<Sum, Vectors, true>(block, at, end, [&](int64_t row) FOVEAL_INLINE {
      const int64_t start = row < pending.middle ? pending.upper : pending.lower - max_tile_rows;
      return sums + (block.row_offsets[row] - start) * panel_width;
    });
  };
  constexpr int64_t together = rows_per_quad(Vectors);
  const int64_t turns = block.steps > 0 ? block.steps : 1;
  const int64_t rows_per_step =
      (2 * tiles.height() + together * turns - 1) / (together * turns) * together;

  const int64_t lines_per_step = (panel_step / 64 + tiles.pairs() - 1) / tiles.pairs();
  Lookahead ahead{reinterpret_cast<uintptr_t>(block.b) +
                      (panels == 1 ? first_panel * block.panel_stride + block.steps * panel_step
                                   : (first_panel + panels) * block.panel_stride),
                  64};

  for (int64_t row = 0; row < block.rows; row = pending.end) {
    const RowPair pair = tiles.from(row);
    const std::byte* upper = block.a + pair.upper * block.row_stride;
    const std::byte* lower = block.a + pair.lower * block.row_stride;
    for (int64_t panel = first_panel; panel < first_panel + panels; ++panel) {
      unit.zero<0>();
      unit.zero<2>();
      if constexpr (wide) {
        unit.zero<1>();
        unit.zero<3>();
      }
      const std::byte* b = block.b + panel * block.panel_stride;
      for (const Segment* segment = block.segments; segment != block.segments + block.segment_count;
           ++segment) {
        for (int64_t k = segment->offset; k != segment->offset + segment->bytes;
             k += block.step_bytes, b += panel_step) {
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
          finish_up_to(lesser(at.row + rows_per_step, pending.end));
        }
      }
      if (at.row < pending.end) finish_up_to(pending.end);
      const auto store = [&]<int Tile>(std::integral_constant<int, Tile>) FOVEAL_INLINE {
        unit.store<Tile>(sums + Tile / 2 * max_tile_rows * panel_width + Tile % 2 * tile_columns,
                         4 * panel_width);
      };
      store(std::integral_constant<int, 0>());
      if constexpr (wide) store(std::integral_constant<int, 1>());
      store(std::integral_constant<int, 2>());
      if constexpr (wide) store(std::integral_constant<int, 3>());
      pending = pair;
      at = {pair.begin, panel * panel_width, last_count,
            reinterpret_cast<const PanelTerms*>(
                Kind == Arithmetic::int8 ? block.terms + panel * block.panel_stride : nullptr)};
    }
  }
  finish_up_to(pending.end);
}

template <Arithmetic Kind>
void multiply(const Block& block) {
  const RowTiles tiles(block);
  MatrixUnit unit(shapes_for(tiles.height(), block.step_bytes));
  constexpr int vectors = panel_width / lanes;
  const int64_t whole = block.columns / panel_width;
  if (whole > 0) multiply_panels<Kind, vectors>(unit, block, tiles, 0, whole);
  if (block.columns % panel_width == 0) return;
  with_vectors<vectors>(block.columns % panel_width, [&](auto fewer) FOVEAL_INLINE {
    multiply_panels<Kind, fewer>(unit, block, tiles, whole, 1);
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
                   .step_cost = is_split ? 1.4 : 0.55,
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
