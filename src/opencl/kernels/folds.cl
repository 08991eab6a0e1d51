// How the pixels of a window become one, as Stencil in vision/stencil.hpp. The arithmetic follows
// the CPU's step by step.

#include "strips.cl"

// As Stencil::Fold.
enum { FLOATS, WHOLE, HIGH_HALVES, LEAST, GREATEST };

typedef struct {
  Edges edges;
  int fold;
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

INLINE float nothing_folded(int fold) {
  return fold == LEAST ? INFINITY : fold == GREATEST ? -INFINITY : 0;
}

// Takes every `step`th value in. Whole sums are exact in f32.
INLINE void fold_in(float* totals, const float* values, int step, int count, float weight,
                    int fold) {
  if (fold == LEAST) {
    UNROLL for (int i = 0; i < count; ++i) totals[i] = fmin(totals[i], values[i * step]);
  } else if (fold == GREATEST) {
    UNROLL for (int i = 0; i < count; ++i) totals[i] = fmax(totals[i], values[i * step]);
  } else {
    UNROLL for (int i = 0; i < count; ++i) totals[i] += values[i * step] * weight;
  }
}

INLINE void finish_folds(float* totals, int count, Stencil how) {
  if (how.fold == FLOATS) {
    if (how.divisor != 1) {
      UNROLL for (int i = 0; i < count; ++i) totals[i] /= how.divisor;
    }
    UNROLL for (int i = 0; i < count; ++i) totals[i] = totals[i] * how.factor + how.offset;
  } else if (how.fold < LEAST) {
    UNROLL for (int i = 0; i < count; ++i) {
      const uint sum = min((int)totals[i] + how.bias, how.limit);
      totals[i] = (int)((ulong)sum * (uint)how.multiplier >> how.shift);
    }
  }
}
