// Template matching, by direct sums.

#include "image.cl"

// As MatchScore, less the lowest bit, which tells whether it is normalized.
enum { SQUARED_DIFFERENCE, CORRELATION, COVARIANCE };

// A row's sums are formed apart, which keeps the rounding errors small. For a covariance, each side
// first loses its own first pixel, so that a flat one is exactly 0.
KERNEL match_template(TENSOR(image), TENSOR(pattern), TENSOR(out), int score) {
  OPEN(image);
  OPEN(pattern);
  OPEN(out);
  FOR_PIXEL(out, item_id());
  const int kind = score / 2;
  const float area = pattern.sizes[0] * pattern.sizes[1];
  // The score, and the squares of the pattern and of the window.
  float3 totals = 0;
  for (int c = 0; c < image.sizes[2]; ++c) {
    const float2 base =
        kind == COVARIANCE ? (float2)(pixel(pattern, 0, 0, c), pixel(image, y, x, c)) : (float2)0;
    float8 sums = 0;
    float8 lost = 0;
    for (index row = 0; row < pattern.sizes[0]; ++row) {
      float8 line = 0;
      for (index column = 0; column < pattern.sizes[1]; ++column) {
        const float2 v =
            (float2)(pixel(pattern, row, column, c), pixel(image, y + row, x + column, c)) - base;
        const float term = kind == SQUARED_DIFFERENCE ? (v.x - v.y) * (v.x - v.y) : v.x * v.y;
        line += (float8)(term, v * v, v, 0, 0, 0);
      }
      ADD_COMPENSATED(float8, sums, lost, line);
    }
    sums = COMPENSATED_TOTAL(sums, lost);
    totals += kind == COVARIANCE ? sums.s012 - sums.s334 * (sums.s434 / area) : sums.s012;
  }
  const float lengths = sqrt(fmax(totals.y, 0.0f)) * sqrt(fmax(totals.z, 0.0f));
  const float if_flat = kind == SQUARED_DIFFERENCE || (kind == COVARIANCE && totals.y == 0);
  set_pixel(out, y, x, 0,
            score % 2 == 0 || isnan(totals.x) ? totals.x
            : lengths > 0                     ? clamp(totals.x / lengths, -1.0f, 1.0f)
                                              : if_flat);
}
