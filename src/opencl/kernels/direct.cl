// The contraction without local memory or barriers, for GPUs whose local memory is no faster than
// their caches. A work item reads all the operands of its ITEM_ROWS x ITEM_COLUMNS sums itself.

#define FETCHED_ROWS ITEM_ROWS
#define ITEMS_IN_ROW (TILE_COLUMNS / ITEM_COLUMNS)
#define COLUMN_QUADS (ITEM_COLUMNS / 4)

#include "tile.cl"

#define COLUMN(j) (4 * ((int)get_local_id(0) % ITEMS_IN_ROW + (j)*ITEMS_IN_ROW))

KERNEL contract(PRODUCT_PARAMETERS) {
  OPEN(x);
  OPEN(out);
  OPEN(residual);
  const Tile tile = tile_of(product, batches);
  if (tile.row + fetched_row(0) >= product.rows || tile.column + COLUMN(0) >= product.columns) {
    return;
  }
  const Rows rows = rows_of(product, window, x, tile);
  const index line_quads = product.padded_columns / 4;
  global const Chunk* line =
      weights +
      ((index)tile.batch.matrix * (index)product.steps + tile.first_step) * 16 * line_quads;
  index quads[COLUMN_QUADS];
  sum4 sums[ITEM_ROWS][COLUMN_QUADS];
  UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
    quads[j] = min((tile.column + COLUMN(j)) / 4, line_quads - 1);
    UNROLL for (int i = 0; i < ITEM_ROWS; ++i) sums[i][j] = 0;
  }
#ifdef BYTES
  int row_sums[ITEM_ROWS] = {0};
  int4 weight_sums[COLUMN_QUADS] = {0};
#endif

  for (index chunk = 4 * tile.first_step; chunk < 4 * tile.end_step;) {
    Spot spot = spot_of(product, window, x, rows, chunk);
    // The rest of a tap's channels need no new look at the padding.
    do {
      Chunk chunks[ITEM_ROWS];
      fetch_chunks(x, rows, spot, padding_of(epilogue), chunks);
      UNROLL for (int k = 0; k < 4; ++k, line += line_quads) {
        UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
          const sum4 b = WORDS(line[quads[j]], 0);
          UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
            const sum4 a = WORDS(chunks[i], sign_flip(x));
            sums[i][j] = multiply_add(k == 0   ? a.x
                                      : k == 1 ? a.y
                                      : k == 2 ? a.z
                                               : a.w,
                                      b, sums[i][j]);
          }
#ifdef BYTES
          weight_sums[j] = multiply_add(ONES, b, weight_sums[j]);
#endif
        }
      }
#ifdef BYTES
      UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
        row_sums[i] = add_bytes(WORDS(chunks[i], sign_flip(x)), row_sums[i]);
      }
#endif
      spot.channel += CHUNK;
      spot.offset += CHUNK * x.strides[1];
    } while (++chunk < 4 * tile.end_step && spot.channel < x.sizes[1]);
  }

#ifdef BYTES
  UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
    const int4 zeros =
        weight_zero_points(product, tile.batch, tile.column + COLUMN(j), zero_points);
    UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
      sums[i][j] = without_zero_points(sums[i][j], row_sums[i], weight_sums[j],
                                       tile.end_step - tile.first_step, x, epilogue, zeros);
    }
  }
#endif
  DELIVER(sums, ITEM_ROWS, COLUMN_QUADS, fetched_row, COLUMN)
}
