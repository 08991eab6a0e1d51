// The contraction of f16 on NVIDIA's tensor cores, with sums in f32. Each 32 work items multiply
// ITEM_ROWS x 8 rows by 32 columns, as blocks of 16 x 8.
//
// The instruction wants certain places in the depth from each work item, but any order serves if
// both operands share it. So each simply takes one chunk of a row or column. The columns are dealt
// out so that its sums adjoin.

#include "tile.cl"

#define WARPS_ACROSS (TILE_COLUMNS / 32)
#define FETCHED_COLUMNS ((4 * TILE_COLUMNS + GROUP_SIZE - 1) / GROUP_SIZE)

INLINE void multiply_block(uint2 upper, uint2 lower, uint2 column, float* sums) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, "
      "%9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(column.x), "r"(column.y));
}

KERNEL contract(PRODUCT_PARAMETERS) {
  local Chunk left[2][4 * TILE_ROWS];
  local Chunk right[2][4 * TILE_COLUMNS];
  OPEN(x);
  OPEN(out);
  OPEN(residual);
  const Tile tile = tile_of(product, batches);
  const Rows rows = rows_of(product, window, x, tile);
  const int id = get_local_id(0);
  const int chunk = id % 4;
  const int line = id / 4 % 8;
  const int first_row = id / 32 / WARPS_ACROSS * ITEM_ROWS * 8 + line;
  const int first_column = id / 32 % WARPS_ACROSS * 32;
#define ROW(i) (first_row + 8 * (i))
#define COLUMN(j) (first_column + 8 * chunk + 4 * (j))

  float blocks[ITEM_ROWS / 2][4][4] = {0};
  int side = 0;
  for (index next = tile.first_step; next <= tile.end_step; ++next, side ^= 1) {
    Chunk chunks[FETCHED_ROWS];
    Chunk columns[FETCHED_COLUMNS];
    if (next < tile.end_step) {
      fetch_rows(product, window, x, rows, next, 0, chunks);
      UNROLL for (int i = 0; i < FETCHED_COLUMNS; ++i) {
        const index column = min(tile.column + fetched_row(i), (index)product.padded_columns - 1);
        columns[i] = weights[4 * (((index)tile.batch.matrix * (index)product.steps + next) *
                                      (index)product.padded_columns +
                                  column) +
                             chunk];
      }
    }
    if (next > tile.first_step) {
      Chunk b[4];
      UNROLL for (int j = 0; j < 4; ++j) {
        b[j] = right[side][4 * (first_column + line / 2 * 8 + 2 * j + line % 2) + chunk];
      }
      UNROLL for (int i = 0; i < ITEM_ROWS / 2; ++i) {
        const Chunk upper = left[side][4 * ROW(2 * i) + chunk];
        const Chunk lower = left[side][4 * ROW(2 * i + 1) + chunk];
        UNROLL for (int j = 0; j < 4; ++j) {
          multiply_block(upper.xy, lower.xy, b[j].xy, blocks[i][j]);
        }
        UNROLL for (int j = 0; j < 4; ++j) {
          multiply_block(upper.zw, lower.zw, b[j].zw, blocks[i][j]);
        }
      }
    }
    if (next < tile.end_step) {
      UNROLL for (int i = 0; i < FETCHED_ROWS; ++i) {
        if (fetched_row(i) < TILE_ROWS) left[side ^ 1][id + i * GROUP_SIZE] = chunks[i];
      }
      UNROLL for (int i = 0; i < FETCHED_COLUMNS; ++i) {
        if (fetched_row(i) < TILE_COLUMNS) right[side ^ 1][id + i * GROUP_SIZE] = columns[i];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  float4 sums[ITEM_ROWS][2];
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    UNROLL for (int j = 0; j < 2; ++j) {
      const float* first = blocks[i / 2][2 * j] + i % 2 * 2;
      const float* second = blocks[i / 2][2 * j + 1] + i % 2 * 2;
      sums[i][j] = (float4)(first[0], first[1], second[0], second[1]);
    }
  }
  DELIVER(sums, ITEM_ROWS, 2, ROW, COLUMN)
}
