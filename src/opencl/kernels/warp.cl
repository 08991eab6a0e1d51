// Reads an image at any places. A warp first finds where each segment of a row starts, as precisely
// as the device can, and goes on from there in f32, as the CPU does.

#include "faults.cl"
#include "image.cl"

#define SEGMENT 256

typedef struct {
  float start[3];
  float slope[3];
} Line;

KERNEL find_lines(TENSOR(matrix), int is_inverse, long rows, long segments, global Line* lines,
                  FAULT_LOG) {
  OPEN(matrix);
  index y = item_id();
  const index x = take_of(&y, segments) * SEGMENT;
  if (y >= rows) return;
  number m[3][3] = {{0, 0, 0}, {0, 0, 0}, {0, 0, 1}};
  UNROLL for (int i = 0; i < 9; ++i) {
    if (i / 3 >= matrix.sizes[0]) continue;
    m[i / 3][i % 3] = pixel(matrix, i / 3, i % 3, 0);
    if (item_id() == 0 && !isfinite(m[i / 3][i % 3])) {
      REPORT(BAD_MATRIX_ENTRY, 0, 0, m[i / 3][i % 3]);
    }
  }
#define COFACTOR(i, j)                                         \
  (m[(i + 1) % 3][(j + 1) % 3] * m[(i + 2) % 3][(j + 2) % 3] - \
   m[(i + 1) % 3][(j + 2) % 3] * m[(i + 2) % 3][(j + 1) % 3])
#define ENTRY(i, j) (is_inverse ? m[i][j] : COFACTOR(j, i) / determinant)
  const number determinant =
      m[2][0] * COFACTOR(2, 0) + m[2][1] * COFACTOR(2, 1) + m[2][2] * COFACTOR(2, 2);
  if (item_id() == 0 && !is_inverse && determinant == 0) REPORT(SINGULAR_MATRIX, 0, 0, 0);
  UNROLL for (int i = 0; i < 3; ++i) {
    lines[item_id()].start[i] = ENTRY(i, 0) * x + ENTRY(i, 1) * y + ENTRY(i, 2);
    lines[item_id()].slope[i] = ENTRY(i, 0);
  }
}

#ifndef DOUBLES

// NaN goes to the lower limit.
INLINE float limited(float place) { return place > -0x1p22f ? fmin(place, 0x1p22f) : -0x1p22f; }
INLINE float between(float a, float b, float share) { return a + (b - a) * share; }

// As Interpolation.
enum { NEAREST, BILINEAR, BICUBIC };

// Of two neighbouring taps of the cubic: the first pair, or the second.
INLINE float2 cubic_pair(float share, int pair) {
  const float t = pair == 0 ? share : 1 - share;
  const float2 weights =
      (float2)(-0.75f * t * ((1 - t) * (1 - t)), (1.25f * t - 2.25f) * (t * t) + 1);
  return pair == 0 ? weights : weights.yx;
}

// Either `lines` or the two maps are present.
KERNEL sample(TENSOR(image), TENSOR(out), global const Line* lines, TENSOR(map_x), TENSOR(map_y),
              Edges edges, int interpolation) {
  OPEN(image);
  OPEN(out);
  OPEN(map_x);
  OPEN(map_y);
  FOR_PIXEL(out, item_id());
  float2 place;
  if (lines) {
    const Line line = lines[y * ((out.sizes[1] + SEGMENT - 1) / SEGMENT) + x / SEGMENT];
    const float steps = x % SEGMENT;
    place = (float2)(line.start[0] + steps * line.slope[0], line.start[1] + steps * line.slope[1]) *
            (1 / (line.start[2] + steps * line.slope[2]));
  } else {
    place = (float2)(pixel(map_x, y, x, 0), pixel(map_y, y, x, 0));
  }
  place = (float2)(limited(place.x), limited(place.y));
  const float2 corner = interpolation == NEAREST ? rint(place) : floor(place);
  const float2 share = place - corner;
  for (int c = 0; c < out.sizes[2]; ++c) {
#define CORNER(down, across) \
  pixel_or_border(image, (index)corner.y + down, (index)corner.x + across, c, edges)
    float value = interpolation == BICUBIC ? 0 : CORNER(0, 0);
    for (int square = 0; interpolation == BICUBIC && square < 4; ++square) {
      const float2 u = cubic_pair(share.x, square % 2);
      const float2 v = cubic_pair(share.y, square / 2);
      const int top = square / 2 * 2 - 1;
      const int left = square % 2 * 2 - 1;
      value += (CORNER(top, left) * u.x + CORNER(top, left + 1) * u.y) * v.x +
               (CORNER(top + 1, left) * u.x + CORNER(top + 1, left + 1) * u.y) * v.y;
    }
    if (interpolation == BILINEAR) {
      value = between(between(value, CORNER(0, 1), share.x),
                      between(CORNER(1, 0), CORNER(1, 1), share.x), share.y);
    }
    set_pixel(out, y, x, c, value);
  }
}

#endif
