// The portable contraction. Local memory holds a step as 16 lines of words: floats, or four signed
// bytes each. A work item keeps ITEM_ROWS x ITEM_COLUMNS sums in registers, in blocks of 4 x 4 that
// are spread over the tile, so that neighbours read neighbouring words. While a group multiplies
// one step, the next is on its way into registers.

#include "tile.cl"

#define DEPTH 16
#define ROW_QUADS (ITEM_ROWS / 4)
#define COLUMN_QUADS (ITEM_COLUMNS / 4)
#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define TILE_QUADS (TILE_COLUMNS / 4)
#define FETCHED_QUADS ((DEPTH * TILE_QUADS + SLICE_SIZE - 1) / SLICE_SIZE)
// The spare quad spreads a chunk's words over the banks.
#define LINE_QUADS (TILE_ROWS / 4 + 1)

KERNEL contract(PRODUCT_PARAMETERS) {
  local sum4 lefts[SLICES][2][DEPTH][LINE_QUADS];
  local sum4 rights[SLICES][2][DEPTH][TILE_QUADS];
  OPEN(x);
  OPEN(out);
  OPEN(residual);
  const Tile tile = tile_of(product, batches);
  const Rows rows = rows_of(product, window, x, tile);
  const int id = (int)get_local_id(0) % SLICE_SIZE;
  const int slice = SLICES == 1 ? 0 : (int)get_local_id(0) / SLICE_SIZE;
  const index turns = (tile.end_step - tile.first_step + SLICES - 1) / SLICES;
#if ITEMS_ACROSS % 8 == 0 && ITEMS_DOWN % 4 == 0
  // Each 32 neighbours make a block of 4 x 8, which reads the fewest words.
  const int across = id % 8 + id / 32 % (ITEMS_ACROSS / 8) * 8;
  const int down = id / 8 % 4 + id / 32 / (ITEMS_ACROSS / 8) * 4;
#else
  const int across = id % ITEMS_ACROSS;
  const int down = id / ITEMS_ACROSS;
#endif
#define ROW(i) (4 * (down + (i) / 4 * ITEMS_DOWN) + (i) % 4)
#define COLUMN(j) (4 * (across + (j)*ITEMS_ACROSS))

  const index line_quads = product.padded_columns / 4;
  const index first_quad =
      ((index)tile.batch.matrix * (index)product.steps * DEPTH + id / TILE_QUADS) * line_quads +
      min(tile.column / 4 + id % TILE_QUADS, line_quads - 1);

  sum4 sums[ITEM_ROWS][COLUMN_QUADS];
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) sums[i][j] = 0;
  }
#ifdef BYTES
  int4 row_sums[ROW_QUADS] = {0};
  int4 weight_sums[COLUMN_QUADS] = {0};
#endif

  int side = 0;
  for (index turn = 0; turn <= turns; ++turn, side ^= 1) {
    // Only in the last turn of all can a slice be past the end, where x reads as padding.
    const index next = tile.first_step + turn * SLICES + slice;
    Chunk chunks[FETCHED_ROWS];
    Chunk quads[FETCHED_QUADS];
    if (turn < turns) {
      fetch_rows(product, window, x, rows, next, padding_of(epilogue), chunks);
      UNROLL for (int i = 0; i < FETCHED_QUADS; ++i) {
        if (id + i * SLICE_SIZE < DEPTH * TILE_QUADS) {
          quads[i] = SLICES > 1 && next >= tile.end_step
                         ? 0
                         : weights[first_quad +
                                   (next * DEPTH + i * (SLICE_SIZE / TILE_QUADS)) * line_quads];
        }
      }
    }
    if (turn > 0) {
      UNROLL for (int k = 0; k < DEPTH; ++k) {
        sum4 a[ROW_QUADS];
        sum4 b[COLUMN_QUADS];
        UNROLL for (int i = 0; i < ROW_QUADS; ++i) {
          a[i] = lefts[slice][side][k][down + i * ITEMS_DOWN];
        }
        UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
          b[j] = rights[slice][side][k][across + j * ITEMS_ACROSS];
        }
        UNROLL for (int i = 0; i < ROW_QUADS; ++i) {
          UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
            sums[4 * i][j] = multiply_add(a[i].x, b[j], sums[4 * i][j]);
            sums[4 * i + 1][j] = multiply_add(a[i].y, b[j], sums[4 * i + 1][j]);
            sums[4 * i + 2][j] = multiply_add(a[i].z, b[j], sums[4 * i + 2][j]);
            sums[4 * i + 3][j] = multiply_add(a[i].w, b[j], sums[4 * i + 3][j]);
          }
        }
#ifdef BYTES
        UNROLL for (int i = 0; i < ROW_QUADS; ++i) {
          row_sums[i] = multiply_add(ONES, a[i], row_sums[i]);
        }
        UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
          weight_sums[j] = multiply_add(ONES, b[j], weight_sums[j]);
        }
#endif
      }
    }
    if (turn < turns) {
      UNROLL for (int i = 0; i < FETCHED_ROWS; ++i) {
        if (fetched_row(i) >= TILE_ROWS) continue;
        const sum4 words = WORDS(chunks[i], sign_flip(x));
        local sum* first = (local sum*)lefts[slice][side ^ 1][4 * (id % 4)] + fetched_row(i);
        first[0] = words.x;
        first[4 * LINE_QUADS] = words.y;
        first[8 * LINE_QUADS] = words.z;
        first[12 * LINE_QUADS] = words.w;
      }
      UNROLL for (int i = 0; i < FETCHED_QUADS; ++i) {
        if (id + i * SLICE_SIZE < DEPTH * TILE_QUADS) {
          rights[slice][side ^ 1][id / TILE_QUADS + i * (SLICE_SIZE / TILE_QUADS)]
                [id % TILE_QUADS] = WORDS(quads[i], 0);
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#ifdef BYTES
  UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
    const int4 zeros =
        weight_zero_points(product, tile.batch, tile.column + COLUMN(j), zero_points);
    UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
      const int4 quad = row_sums[i / 4];
      const int row_sum = i % 4 == 0 ? quad.x : i % 4 == 1 ? quad.y : i % 4 == 2 ? quad.z : quad.w;
      sums[i][j] =
          without_zero_points(sums[i][j], row_sum, weight_sums[j], turns, x, epilogue, zeros);
    }
  }
#endif
#if SLICES > 1
// A slice's sums fit where its weights were, as a tile has at most 32 rows.
#define KEPT_LINE(i, j) (((i)*COLUMN_QUADS + (j)) * (SLICE_SIZE / TILE_QUADS) + id / TILE_QUADS)
#define KEPT(of, i, j) rights[of][KEPT_LINE(i, j) / DEPTH][KEPT_LINE(i, j) % DEPTH][id % TILE_QUADS]
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) KEPT(slice, i, j) = sums[i][j];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice > 0) return;
  UNROLL for (int other = 1; other < SLICES; ++other) {
    UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
      UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) sums[i][j] += KEPT(other, i, j);
    }
  }
#endif
  DELIVER(sums, ITEM_ROWS, COLUMN_QUADS, ROW, COLUMN)
}
