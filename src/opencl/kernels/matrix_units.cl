// The contraction on NVIDIA's tensor cores. Each warp multiplies ITEM_ROWS x 8 rows by 32 columns,
// as blocks of 16 x 8. A work item gives one chunk of a row or column. The columns are dealt out so
// that its sums adjoin.

#include "tile.cl"
// The model multiplies bytes as tile.cl does.
#include "mma.cl"

#define WARPS_ACROSS (TILE_COLUMNS / 32)
#define FETCHED_COLUMNS ((4 * TILE_COLUMNS + GROUP_SIZE - 1) / GROUP_SIZE)

#ifdef BYTES
// The sum of a row or a column, from those of its four chunks.
INLINE int line_sum(local const Chunk* parts, int line) {
  return parts[line].x + parts[line].y + parts[line].z + parts[line].w;
}
#endif

KERNEL contract(PRODUCT_PARAMETERS) {
  local Chunk left[2][4 * TILE_ROWS];
  local Chunk right[2][4 * TILE_COLUMNS];
  OPEN_WARP;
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

  sum blocks[ITEM_ROWS / 2][4][4] = {0};
#ifdef BYTES
  // Of the chunks that this work item fetches.
  int row_sums[FETCHED_ROWS] = {0};
  int weight_sums[FETCHED_COLUMNS] = {0};
#endif
  int side = 0;
  for (index next = tile.first_step; next <= tile.end_step; ++next, side ^= 1) {
    Chunk chunks[FETCHED_ROWS];
    Chunk columns[FETCHED_COLUMNS];
    if (next < tile.end_step) {
      fetch_rows(product, window, x, rows, next, padding_of(epilogue), chunks);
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
          multiply_block(warp, upper.xy, lower.xy, b[j].xy, blocks[i][j]);
        }
        UNROLL for (int j = 0; j < 4; ++j) {
          multiply_block(warp, upper.zw, lower.zw, b[j].zw, blocks[i][j]);
        }
      }
    }
    if (next < tile.end_step) {
#ifdef BYTES
      UNROLL for (int i = 0; i < FETCHED_ROWS; ++i) {
        chunks[i] ^= sign_flip(x);
        row_sums[i] = add_bytes(as_int4(chunks[i]), row_sums[i]);
      }
      UNROLL for (int i = 0; i < FETCHED_COLUMNS; ++i) {
        weight_sums[i] = add_bytes(as_int4(columns[i]), weight_sums[i]);
      }
#endif
      UNROLL for (int i = 0; i < FETCHED_ROWS; ++i) {
        if (fetched_row(i) < TILE_ROWS) left[side ^ 1][id + i * GROUP_SIZE] = chunks[i];
      }
      UNROLL for (int i = 0; i < FETCHED_COLUMNS; ++i) {
        if (fetched_row(i) < TILE_COLUMNS) right[side ^ 1][id + i * GROUP_SIZE] = columns[i];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  sum4 sums[ITEM_ROWS][2];
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    UNROLL for (int j = 0; j < 2; ++j) {
      const sum* first = blocks[i / 2][2 * j] + i % 2 * 2;
      const sum* second = blocks[i / 2][2 * j + 1] + i % 2 * 2;
      sums[i][j] = (sum4)(first[0], first[1], second[0], second[1]);
    }
  }
#ifdef BYTES
  UNROLL for (int i = 0; i < FETCHED_ROWS; ++i)((local int*)left)[id + i * GROUP_SIZE] =
      row_sums[i];
  UNROLL for (int i = 0; i < FETCHED_COLUMNS; ++i) {
    ((local int*)right)[id + i * GROUP_SIZE] = weight_sums[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int j = 0; j < 2; ++j) {
    const int4 zeros =
        weight_zero_points(product, tile.batch, tile.column + COLUMN(j), zero_points);
    const int4 column_sums = {line_sum(right[0], COLUMN(j)), line_sum(right[0], COLUMN(j) + 1),
                              line_sum(right[0], COLUMN(j) + 2), line_sum(right[0], COLUMN(j) + 3)};
    UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
      sums[i][j] = without_zero_points(sums[i][j], line_sum(left[0], ROW(i)), column_sums,
                                       tile.end_step - tile.first_step, x, epilogue, zeros);
    }
  }
#endif
  DELIVER(sums, ITEM_ROWS, 2, ROW, COLUMN)
}
