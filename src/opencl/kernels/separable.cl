// A window that is a column times a row, in one pass. Each work item folds a strip down, sliding
// its pixels through registers. Then the group folds those across, through local memory. The
// output's pixels are STEP apart in the image.

#include "folds.cl"

// These two are as in vision/stencil.cpp.
#define BAND_ROWS 16

typedef struct {
  Divisor channels;
  Divisor tiles_across;
  // Of the output.
  int tile_width;
  // The taps across that fit beside a tile. A wider window takes several rounds.
  int round_taps;
  // The first tap's place, and the numbers of taps. Those down come in fours.
  int top;
  int left;
  int down;
  int across;
  // What a column of the border's constant folds to.
  float border_column;
  int unused;
} Separable;

// The rows that stay in registers from one four taps to the next.
#define KEPT ((BAND_ROWS - 1) * STEP)
#define FOR_BAND UNROLL for (int r = 0; r < BAND_ROWS; ++r)

// Below 2^23, a whole number is the low bits of a float that has 2^23 added.
#define LIFTED 0x1p23f

INLINE void fold_down(Tensor image, index y, index x, index c, global const float* weights,
                      int taps, Stencil how, float* totals) {
  float window[KEPT + 4];
  read_strip(image, y, x, c, how.edges, KEPT, window);
  FOR_BAND totals[r] = nothing_folded(how.fold);
  for (int tap = 0; tap < taps; tap += 4) {
    read_strip(image, y + KEPT + tap, x, c, how.edges, 4, window + KEPT);
    UNROLL for (int i = 0; i < 4; ++i) {
      const float weight = weights[tap + i];
      if (weight != 0) fold_in(totals, window + i, STEP, BAND_ROWS, weight, how.fold);
    }
    UNROLL for (int i = 0; i < KEPT; ++i) window[i] = window[i + 4];
  }
}

// `weights` has those down, and then those across. A tap whose weight is 0 does not count.
KERNEL separable(TENSOR(image), TENSOR(out), global const float* weights, Separable window,
                 Stencil how) {
  local float columns[BAND_ROWS][GROUP_SIZE];
  OPEN(image);
  OPEN(out);
  index y = get_group_id(0);
  const index first_x = take(&y, window.tiles_across) * window.tile_width;
  y *= BAND_ROWS;
  index column = get_local_id(0);
  const int c = take(&column, window.channels);
  const bool has_output = column < window.tile_width && first_x + column < out.sizes[1];
  const int last_column = (min((index)window.tile_width, out.sizes[1] - first_x) - 1) * STEP;

  float totals[BAND_ROWS];
  FOR_BAND totals[r] = how.fold == HIGH_HALVES ? LIFTED : nothing_folded(how.fold);
  for (int first = 0; first < window.across; first += window.round_taps) {
    const int taps = min(window.across - first, window.round_taps);
    const index x = first_x * STEP + window.left + first + column;
    float values[BAND_ROWS];
    if (column >= last_column + taps || source_of(x, image.sizes[1], how.edges) < 0) {
      FOR_BAND values[r] = window.border_column;
    } else {
      fold_down(image, y * STEP + window.top, x, c, weights, window.down, how, values);
    }
    FOR_BAND {
      columns[r][get_local_id(0)] = how.fold == HIGH_HALVES ? values[r] + LIFTED : values[r];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int tap = 0; tap < taps && has_output; ++tap) {
      const float weight = weights[window.down + first + tap];
      if (weight == 0) continue;
      FOR_BAND values[r] = columns[r][(column * STEP + tap) * image.sizes[2] + c];
      if (how.fold == HIGH_HALVES) {
        // The bits of 2^23 give the same to each product, which is taken off again.
        const uint whole = weight;
        FOR_BAND {
          const uint product = as_uint(values[r]) * whole - as_uint(LIFTED) * whole;
          totals[r] = as_float(as_uint(totals[r]) + (product >> 16));
        }
      } else {
        fold_in(totals, values, 1, BAND_ROWS, weight, how.fold);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (!has_output) return;
  if (how.fold == HIGH_HALVES) FOR_BAND totals[r] -= LIFTED;
  finish_folds(totals, BAND_ROWS, how);
  write_strip(out, y, first_x + column, c, BAND_ROWS, totals);
}
