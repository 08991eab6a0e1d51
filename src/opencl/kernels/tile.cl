// A group computes a tile of TILE_ROWS x TILE_COLUMNS, in steps of four chunks of depth. A chunk is
// CHUNK channels of one tap, which come straight from the map.
//
// Where tiles are few, a group has several SLICES, which take turns at the steps.

#include "product.cl"
#include "words.cl"

#define SLICE_SIZE (GROUP_SIZE / SLICES)

#define PER_WORD (4 / ELEMENT_SIZE)
#if CHUNK * ELEMENT_SIZE == 16
typedef uint4 Chunk;
#else
typedef uint2 Chunk;
#endif

// Unless a kernel says otherwise, a work item fetches the same chunk of each step for so many rows.
#ifndef FETCHED_ROWS
#define FETCHED_ROWS ((4 * TILE_ROWS + SLICE_SIZE - 1) / SLICE_SIZE)
#define ITEMS_IN_ROW 4
#endif

#define PRODUCT_PARAMETERS                                                             \
  Product product, Window window, TENSOR(x), global const Chunk *weights, TENSOR(out), \
      TENSOR(residual), EPILOGUE, global const Batch *batches, global sum4 *partials

typedef struct {
  index row;
  index column;
  index split;
  index number;
  index first_step;
  index end_step;
  Batch batch;
} Tile;

INLINE Tile tile_of(Product product, global const Batch* batches) {
  Tile tile;
  tile.number = get_group_id(0);
  tile.column = take(&tile.number, product.column_tiles) * TILE_COLUMNS;
  tile.row = take(&tile.number, product.row_tiles) * TILE_ROWS;
  tile.split = take(&tile.number, product.splits);
  tile.first_step = tile.split * product.split_steps;
  tile.end_step = min(tile.first_step + (index)product.split_steps, (index)product.steps);
  tile.batch = batch_at(batches, tile.number);
  return tile;
}

INLINE int fetched_row(int i) {
  return ((int)get_local_id(0) % SLICE_SIZE + i * SLICE_SIZE) / ITEMS_IN_ROW;
}

// Where each fetched row's window starts. Rows past the last repeat it.
typedef struct {
  index offsets[FETCHED_ROWS];
  index at[FETCHED_ROWS][3];
  bool whole;
} Rows;

INLINE Rows rows_of(Product product, Window window, Tensor x, Tile tile) {
  Rows rows;
  UNROLL for (int i = 0; i < FETCHED_ROWS; ++i) {
    const Pixel start = first_tap(
        window,
        pixel_of_row(product, window, min(tile.row + fetched_row(i), (index)product.rows - 1)));
    rows.offsets[i] = (index)tile.batch.x + offset_of(x, start);
    UNROLL for (int axis = 0; axis < 3; ++axis) rows.at[i][axis] = start.at[axis];
  }
  rows.whole = product.has_whole_chunks && is_aligned(x.data, sizeof(Chunk));
  return rows;
}

INLINE Chunk gathered_chunk(Tensor x, index first, index count, uint padding) {
  uint words[4] = {0, 0, 0, 0};
  UNROLL for (int i = 0; i < CHUNK; ++i) {
    const uint word =
        i < count ? (uint)word_at(x.data, first + i * x.strides[1], ELEMENT_SIZE) : padding;
    words[i / PER_WORD] |= word << (i % PER_WORD * 8 * ELEMENT_SIZE);
  }
#if CHUNK * ELEMENT_SIZE == 16
  return (Chunk)(words[0], words[1], words[2], words[3]);
#else
  return (Chunk)(words[0], words[1]);
#endif
}

// Where a chunk lies in the window of each fetched row.
typedef struct {
  index channel;
  index offset;
  bool inside[FETCHED_ROWS];
} Spot;

INLINE Spot spot_of(Product product, Window window, Tensor x, Rows rows, index chunk) {
  Spot spot;
  index rest = chunk;
  spot.channel = take(&rest, product.tap_chunks) * CHUNK;
  spot.offset = spot.channel * x.strides[1];
  if (product.is_flat) {
    UNROLL for (int i = 0; i < FETCHED_ROWS; ++i) spot.inside[i] = rest == 0;
  } else {
    index moves[3];
    UNROLL for (int axis = 2; axis >= 0; --axis) {
      moves[axis] = take(&rest, window.axes[axis].taps) * (index)window.axes[axis].dilation;
      spot.offset += moves[axis] * x.strides[2 + axis];
    }
    UNROLL for (int i = 0; i < FETCHED_ROWS; ++i) {
      spot.inside[i] = rest == 0;
      UNROLL for (int axis = 0; axis < 3; ++axis) {
        spot.inside[i] &= is_inside(window, axis, rows.at[i][axis] + moves[axis]);
      }
    }
  }
  return spot;
}

INLINE void fetch_chunks(Tensor x, Rows rows, Spot spot, uint padding, Chunk* chunks) {
  if (rows.whole) {
    UNROLL for (int i = 0; i < FETCHED_ROWS; ++i) {
      chunks[i] = spot.inside[i]
                      ? *(global const Chunk*)(x.data +
                                               (long)(rows.offsets[i] + spot.offset) * ELEMENT_SIZE)
                      : (Chunk)(padding * 0x01010101);
    }
  } else {
    UNROLL for (int i = 0; i < FETCHED_ROWS; ++i) {
      chunks[i] = gathered_chunk(x, rows.offsets[i] + spot.offset,
                                 spot.inside[i] ? x.sizes[1] - spot.channel : 0, padding);
    }
  }
}

INLINE void fetch_rows(Product product, Window window, Tensor x, Rows rows, index step,
                       uint padding, Chunk* chunks) {
  fetch_chunks(x, rows, spot_of(product, window, x, rows, 4 * step + get_local_id(0) % 4), padding,
               chunks);
}

// Finishes a work item's sums: `quads` of them in each of `count` rows. The two macros give their
// places in the tile.
#define DELIVER(sums, count, quads, ROW, COLUMN)                                                \
  UNROLL for (int j = 0; j < quads; ++j) {                                                      \
    const index column = tile.column + COLUMN(j);                                               \
    if (column >= (index)product.columns) break;                                                \
    if (partials) {                                                                             \
      UNROLL for (int i = 0; i < count; ++i) {                                                  \
        if (tile.row + ROW(i) < (index)product.rows)                                            \
          partials[partial_at(product, tile.split, tile.number, tile.row + ROW(i), column)] =   \
              sums[i][j];                                                                       \
      }                                                                                         \
      continue;                                                                                 \
    }                                                                                           \
    const Channels channels = CHANNELS_AT((index)tile.batch.channel + column,                   \
                                          quad_count((index)product.columns - column));         \
    sum4 column_sums[count];                                                                    \
    index column_rows[count];                                                                   \
    UNROLL for (int i = 0; i < count; ++i) {                                                    \
      column_sums[i] = sums[i][j];                                                              \
      column_rows[i] = tile.row + ROW(i);                                                       \
    }                                                                                           \
    finish_column(product, window, out, residual, tile.batch, column, column_rows, column_sums, \
                  count, channels, epilogue);                                                   \
  }

#define MAX_ITEM_ROWS 8

INLINE void finish_column(Product product, Window window, Tensor out, Tensor residual, Batch batch,
                          index column, const index* rows, const sum4* sums, int count,
                          Channels channels, Epilogue epilogue) {
  // The output may be the residual, so the compiler could not move these loads before the stores.
  float4 addends[MAX_ITEM_ROWS];
  UNROLL for (int i = 0; i < count; ++i) addends[i] = 0;
  if (residual.type != ABSENT) {
    UNROLL for (int i = 0; i < count; ++i) {
      if (rows[i] < (index)product.rows) {
        addends[i] = load4(residual,
                           (index)batch.residual +
                               offset_of(residual, pixel_of_row(product, window, rows[i])) +
                               column * residual.strides[1],
                           residual.strides[1], channels.count);
      }
    }
  }
  UNROLL for (int i = 0; i < count; ++i) {
    if (rows[i] < (index)product.rows) {
      finish(out,
             (index)batch.out + offset_of(out, pixel_of_row(product, window, rows[i])) +
                 column * out.strides[1],
             sums[i], addends[i], channels, epilogue);
    }
  }
}
