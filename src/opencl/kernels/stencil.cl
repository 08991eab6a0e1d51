// Functions of a window around each pixel. Each follows the CPU's
// arithmetic step by step.

#include "folds.cl"

typedef struct {
  int down;
  int across;
  float weight;
} Tap;

KERNEL fold_taps(TENSOR(image), TENSOR(out), global const Tap* taps, int count, Stencil how) {
  OPEN(image);
  OPEN(out);
  FOR_STRIP(out);
  float totals[STRIP_ROWS];
  FOR_ROWS totals[r] = nothing_folded(how.fold);
  for (int i = 0; i < count; ++i) {
    float values[STRIP_ROWS];
    read_strip(image, y + taps[i].down, x + taps[i].across, c, how.edges, STRIP_ROWS, values);
    fold_in(totals, values, 1, STRIP_ROWS, taps[i].weight, how.fold);
  }
  finish_folds(totals, STRIP_ROWS, how);
  write_strip(out, y, x, c, STRIP_ROWS, totals);
}

// The sum of a line of integers over `area`, with halves rounded up. The border's constant counts
// `weight` times.
KERNEL mean_along(TENSOR(image), TENSOR(out), Edges edges, int goes_down, int window, int weight,
                  int area) {
  OPEN(image);
  OPEN(out);
  FOR_ELEMENT(out);
  long sum = area / 2;
  for (int i = -(window / 2); i < window - window / 2; ++i) {
    const index along = source_of((goes_down ? y : x) + i, image.sizes[goes_down ? 0 : 1], edges);
    sum += along < 0 ? (long)edges.value * weight
                     : load_integer(
                           image, place_of(image, goes_down ? along : y, goes_down ? x : along, c));
  }
  store_word(out, place_of(out, y, x, c),
             area == 1 ? sum : (sum - (sum < 0 ? area - 1 : 0)) / area);
}

INLINE float middle_of(float a, float b, float c) { return fmax(fmin(a, b), fmin(fmax(a, b), c)); }

// With each row of three sorted, the median is the middle one of the greatest low, the middle
// middle and the least high. Three results share each row's sorting.
KERNEL median_of_nine(TENSOR(image), TENSOR(out), Edges edges) {
  OPEN(image);
  OPEN(out);
  FOR_STRIP(out);
  float low[STRIP_ROWS + 2];
  float middle[STRIP_ROWS + 2];
  float high[STRIP_ROWS + 2];
  read_strip(image, y - 1, x - 1, c, edges, STRIP_ROWS + 2, low);
  read_strip(image, y - 1, x, c, edges, STRIP_ROWS + 2, middle);
  read_strip(image, y - 1, x + 1, c, edges, STRIP_ROWS + 2, high);
  UNROLL for (int r = 0; r < STRIP_ROWS + 2; ++r) {
    const float3 row = (float3)(low[r], middle[r], high[r]);
    low[r] = fmin(fmin(row.x, row.y), row.z);
    middle[r] = middle_of(row.x, row.y, row.z);
    high[r] = fmax(fmax(row.x, row.y), row.z);
  }
  float medians[STRIP_ROWS];
  FOR_ROWS {
    medians[r] = middle_of(fmax(fmax(low[r], low[r + 1]), low[r + 2]),
                           middle_of(middle[r], middle[r + 1], middle[r + 2]),
                           fmin(fmin(high[r], high[r + 1]), high[r + 2]));
  }
  write_strip(out, y, x, c, STRIP_ROWS, medians);
}

// Unsigned, in the order of the values.
INLINE uint rank_key(float value, int type) {
  return type == U8 ? (uint)value : as_uint(value) ^ (as_int(value) >> 31 | 0x80000000);
}

#define FEW 25
#define UNDER(tap) pixel_or_border(image, y + (tap).down, x + (tap).across, c, edges)

// Finds the median's key bit by bit. Few pixels are read once, into registers.
KERNEL median(TENSOR(image), TENSOR(out), global const Tap* taps, int count, Edges edges) {
  OPEN(image);
  OPEN(out);
  FOR_ELEMENT(out);
  uint keys[FEW];
  UNROLL for (int i = 0; i < FEW; ++i) {
    keys[i] = i < count ? rank_key(UNDER(taps[i]), image.type) : UINT_MAX;
  }
  uint key = 0;
  for (uint bit = image.type == U8 ? 0x80 : 0x80000000; bit != 0; bit >>= 1) {
    int below = 0;
    UNROLL for (int i = 0; i < FEW; ++i) below += keys[i] < (key | bit);
    for (int i = FEW; i < count; ++i) below += rank_key(UNDER(taps[i]), image.type) < (key | bit);
    if (below <= count / 2) key |= bit;
  }
  set_pixel(out, y, x, c,
            image.type == U8 ? key : as_float(key ^ (~as_int(key) >> 31 | 0x80000000)));
}

KERNEL suppress_non_maxima(TENSOR(image), TENSOR(out), Edges edges) {
  OPEN(image);
  OPEN(out);
  FOR_STRIP(out);
  float around[3][STRIP_ROWS + 2];
  UNROLL for (int i = 0; i < 3; ++i)
      read_strip(image, y - 1, x + i - 1, c, edges, STRIP_ROWS + 2, around[i]);
  float results[STRIP_ROWS];
  FOR_ROWS {
    const float own = around[1][r + 1];
    bool stays = true;
    UNROLL for (int i = 0; i < 9; ++i) {
      const float other = around[i % 3][r + i / 3];
      stays &= i <= 4 ? own >= other : own > other;
    }
    results[r] = stays ? own : 0;
  }
  write_strip(out, y, x, c, STRIP_ROWS, results);
}

// 2^x for x up to 0, within 1e-4 of itself. Below 2^-60 it is 0.
INLINE float rough_exp2(float x) {
  const float shifted = x + 0x1.8p23f;
  const float f = x - (shifted - 0x1.8p23f);
  const float power = ((0.05517167f * f + 0.24261114f) * f + 0.69326099f) * f + 0.99992807f;
  return x > -60 ? as_float(as_uint(power) + (as_uint(shifted) << 23)) : 0;
}

// The taps count from the window's corner, and their weights are exponents.
KERNEL bilateral(TENSOR(image), TENSOR(out), global const Tap* taps, int count, Edges edges,
                 int radius, float factor) {
  OPEN(image);
  OPEN(out);
  FOR_PIXEL(out, item_id());
  float own[4];
  float sums[4];
  UNROLL for (int c = 0; c < 4; ++c) {
    own[c] = c < image.sizes[2] ? pixel(image, y, x, c) : 0;
    sums[c] = 0;
  }
  float total = 1;
  for (int i = 0; i < count; ++i) {
    const index row = y + taps[i].down - radius;
    const index column = x + taps[i].across - radius;
    float steps[4];
    float gap = 0;
    UNROLL for (int c = 0; c < 4; ++c) {
      steps[c] = c < image.sizes[2] ? pixel_or_border(image, row, column, c, edges) - own[c] : 0;
      gap += fabs(steps[c]);
    }
    const float weight = rough_exp2(gap * gap * factor + taps[i].weight);
    UNROLL for (int c = 0; c < 4; ++c) sums[c] += steps[c] * weight;
    total += weight;
  }
  UNROLL for (int c = 0; c < 4; ++c) {
    if (c < image.sizes[2]) set_pixel(out, y, x, c, own[c] + sums[c] * (1 / total));
  }
}
