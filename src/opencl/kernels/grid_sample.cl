// Samples maps [N, C, ...] at points. The walk is over [N, C, points], and the lanes of a place
// share its point. TAPS is the number of pixels along each axis, and RANK that of the axes.

#include "walk.cl"

// As GridPadding.
#define ZEROS 0
#define REFLECTION 2

typedef struct {
  int padding;
  int align_corners;
  int normalized;
  float max_position;
} Sampling;

typedef struct {
  index offsets[TAPS];
  float weights[TAPS];
} AxisTaps;

INLINE float tap_weight(int tap, float fraction) {
  const float distance = tap < TAPS / 2 ? fraction : 1 - fraction;
  const float rest = tap < TAPS / 2 ? 1 - fraction : fraction;
  if (TAPS < 4) return TAPS == 1 ? 1 : rest;
  return tap == 0 || tap == 3 ? -0.75f * distance * rest * rest
                              : (1.25f * distance - 2.25f) * distance * distance + 1;
}

INLINE int reflected(int pixel, int size, bool align_corners) {
  const int period = max(align_corners ? 2 * size - 2 : 2 * size, 1);
  const int place = (pixel >= 0 ? pixel : align_corners ? -pixel : -1 - pixel) % period;
  return place < size ? place : period - place - !align_corners;
}

INLINE AxisTaps axis_taps(Sampling sampling, float coordinate, int size, index stride) {
  const float given = !sampling.normalized     ? coordinate
                      : sampling.align_corners ? (coordinate + 1) * 0.5f * (size - 1)
                                               : ((coordinate + 1) * size - 1) * 0.5f;
  const float position =
      given > -sampling.max_position ? fmin(given, sampling.max_position) : -sampling.max_position;
  const float whole = TAPS == 1 ? rint(position) : floor(position);
  AxisTaps taps;
  UNROLL for (int tap = 0; tap < TAPS; ++tap) {
    int pixel = (int)whole + tap - (TAPS == 4);
    if (sampling.padding == REFLECTION) pixel = reflected(pixel, size, sampling.align_corners);
    const int inside = clamp(pixel, 0, size - 1);
    taps.offsets[tap] = inside * stride;
    taps.weights[tap] =
        sampling.padding == ZEROS && inside != pixel ? 0 : tap_weight(tap, position - whole);
  }
  return taps;
}

KERNEL grid_sample(Walk walk, TENSOR(out), TENSOR(x), TENSOR(grid), Sampling sampling) {
  WALK;
  OPEN(out);
  OPEN(x);
  OPEN(grid);
  AxisTaps axes[RANK];
  int count = 1;
  UNROLL for (int i = 0; i < RANK; ++i) {
    axes[i] = axis_taps(sampling, load(grid, place.at[2] + i * grid.strides[2]),
                        x.sizes[RANK + 1 - i], x.strides[RANK + 1 - i]);
    count *= TAPS;
  }
  float4 total = 0;
  for (int corner = 0; corner < count; ++corner) {
    index at = place.at[1];
    float weight = 1;
    UNROLL for (int i = 0, rest = corner; i < RANK; ++i, rest /= TAPS) {
      at += axes[i].offsets[rest % TAPS];
      weight *= axes[i].weights[rest % TAPS];
    }
    if (weight == 0) continue;
    total += weight * (place.count == 1 ? load(x, at) : load4(x, at, place.step[1], place.count));
  }
  STORE(out, total);
}
