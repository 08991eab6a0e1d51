// Functions of a window around each pixel, and resampling along an axis. Each follows the CPU's
// arithmetic step by step.

#include "image.cl"

typedef struct {
  int down;
  int across;
  float weight;
} Tap;

// As Stencil::Arithmetic.
enum { FLOATS, WHOLE, HIGH_HALVES };

typedef struct {
  Edges edges;
  int arithmetic;
  // Of the output's pixels in the input.
  int step_down;
  int step_across;
  // Floats give sum / divisor x factor + offset.
  float divisor;
  float factor;
  float offset;
  // Whole numbers give min(sum + bias, limit) x multiplier / 2^shift.
  int bias;
  int limit;
  int multiplier;
  int shift;
} Stencil;

#define UNDER(tap)                                                                             \
  pixel_or_border(image, y* how.step_down + (tap).down, x * how.step_across + (tap).across, c, \
                  how.edges)

KERNEL weigh(TENSOR(image), TENSOR(out), global const Tap* taps, int count, Stencil how) {
  OPEN(image);
  OPEN(out);
  FOR_ELEMENT(out);
  float total = 0;
  int whole = 0;
  for (int i = 0; i < count; ++i) {
    const float value = UNDER(taps[i]);
    if (how.arithmetic == FLOATS) {
      total += value * taps[i].weight;
    } else {
      const uint product = (uint)(int)value * (int)taps[i].weight;
      whole += how.arithmetic == HIGH_HALVES ? product >> 16 : product;
    }
  }
  if (how.arithmetic == FLOATS) {
    total = (how.divisor == 1 ? total : total / how.divisor) * how.factor + how.offset;
  } else {
    total = (long)min(whole + how.bias, how.limit) * how.multiplier >> how.shift;
  }
  set_pixel(out, y, x, c, total);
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

KERNEL extreme(TENSOR(image), TENSOR(out), global const Tap* taps, int count, Stencil how,
               int takes_least) {
  OPEN(image);
  OPEN(out);
  FOR_ELEMENT(out);
  float best = takes_least ? INFINITY : -INFINITY;
  for (int i = 0; i < count; ++i) {
    const float value = UNDER(taps[i]);
    best = takes_least ? fmin(best, value) : fmax(best, value);
  }
  set_pixel(out, y, x, c, best);
}

// Unsigned, in the order of the values.
INLINE uint rank_key(float value, int type) {
  return type == U8 ? (uint)value : as_uint(value) ^ (as_int(value) >> 31 | 0x80000000);
}

#define FEW 25

// Finds the median's key bit by bit. Few pixels are read once, into registers.
KERNEL median(TENSOR(image), TENSOR(out), global const Tap* taps, int count, Stencil how) {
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
  FOR_ELEMENT(out);
  const float own = pixel(image, y, x, c);
  bool stays = true;
  for (int i = 0; i < 9; ++i) {
    const float other = pixel_or_border(image, y + i / 3 - 1, x + i % 3 - 1, c, edges);
    stays = stays && (i <= 4 ? own >= other : own > other);
  }
  set_pixel(out, y, x, c, stays ? own : 0);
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

KERNEL pick_pixels(TENSOR(image), TENSOR(out), global const int* rows, global const int* columns) {
  OPEN(image);
  OPEN(out);
  FOR_ELEMENT(out);
  store_word(out, place_of(out, y, x, c),
             load_word(image, place_of(image, rows[y], columns[x], c)));
}

// By AxisTaps.
KERNEL resample(TENSOR(image), TENSOR(out), global const int* firsts, global const float* weights,
                int taps, int goes_down, float offset) {
  OPEN(image);
  OPEN(out);
  FOR_ELEMENT(out);
  const index i = goes_down ? y : x;
  float total = 0;
  for (int t = 0; t < taps; ++t) {
    const float weight = weights[i * taps + t];
    if (weight != 0) {
      total +=
          pixel(image, goes_down ? firsts[i] + t : y, goes_down ? x : firsts[i] + t, c) * weight;
    }
  }
  set_pixel(out, y, x, c, total + offset);
}
