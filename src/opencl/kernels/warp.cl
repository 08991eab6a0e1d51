// Reads an image at any places. A warp first finds where each segment of a row starts, as precisely
// as the device can, and goes on from there in f32, as the CPU does.

#include "faults.cl"
#include "strips.cl"

#define SEGMENT 256
// Of a work item's strip.
#define SAMPLED_ROWS 4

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

INLINE float bilinear(float4 corners, float2 share) {
  return between(between(corners.x, corners.y, share.x), between(corners.z, corners.w, share.x),
                 share.y);
}

INLINE float sample_anywhere(Tensor image, float2 place, int c, Edges edges, int interpolation) {
  const float2 corner = floor(place);
  const float2 share = place - corner;
  // A bicubic sample has four squares of pixels, and the others one.
  const int squares = interpolation == BICUBIC ? 4 : 1;
  float value = 0;
  for (int square = 0; square < squares; ++square) {
    const index top = (index)corner.y + (squares > 1 ? square / 2 * 2 - 1 : 0);
    const index left = (index)corner.x + (squares > 1 ? square % 2 * 2 - 1 : 0);
#define CORNER(down, across) pixel_or_border(image, top + down, left + across, c, edges)
    const float4 corners = {CORNER(0, 0), CORNER(0, 1), CORNER(1, 0), CORNER(1, 1)};
#undef CORNER
    if (squares == 1) return interpolation == NEAREST ? corners.x : bilinear(corners, share);
    const float2 u = cubic_pair(share.x, square % 2);
    const float2 v = cubic_pair(share.y, square / 2);
    value += (corners.x * u.x + corners.y * u.y) * v.x + (corners.z * u.x + corners.w * u.y) * v.y;
  }
  return value;
}

// The square of pixels around a place, without a branch, where the border does not mirror.
INLINE float4 square_at(Tensor image, int2 corner, int c, Edges edges, int type) {
  const int4 wanted = (int4)(corner, corner + 1);
  const int2 last = (int2)(image.sizes[1] - 1, image.sizes[0] - 1);
  const int4 within = clamp(wanted, (int4)0, last.xyxy);
  const int4 is_constant = edges.before == BORDER_CONSTANT ? within != wanted : 0;
#define CORNER(row, column) \
  (float)read_as(image.data, place_of(image, within.row, within.column, c), type)
  const float4 corners = {CORNER(y, x), CORNER(y, z), CORNER(w, x), CORNER(w, z)};
#undef CORNER
  return select(corners, (float4)edges.value, is_constant.yyww | is_constant.xzxz);
}

// Either `lines` or the two maps are present.
KERNEL sample(TENSOR(image), TENSOR(out), global const Line* lines, TENSOR(map_x), TENSOR(map_y),
              Edges edges, int interpolation) {
  OPEN(image);
  OPEN(out);
  OPEN(map_x);
  OPEN(map_y);
  index y = item_id();
  const index x = take_of(&y, out.sizes[1]);
  y *= SAMPLED_ROWS;
  if (y >= out.sizes[0]) return;
#define FOR_SAMPLES UNROLL for (int r = 0; r < SAMPLED_ROWS; ++r)
  float2 places[SAMPLED_ROWS];
  bool is_inside = true;
  FOR_SAMPLES {
    const index row = min(y + r, out.sizes[0] - 1);
    float2 place;
    if (lines) {
      const Line line = lines[row * ((out.sizes[1] + SEGMENT - 1) / SEGMENT) + x / SEGMENT];
      const float steps = x % SEGMENT;
      place =
          (float2)(line.start[0] + steps * line.slope[0], line.start[1] + steps * line.slope[1]) *
          (1 / (line.start[2] + steps * line.slope[2]));
    } else {
      place = (float2)(pixel(map_x, row, x, 0), pixel(map_y, row, x, 0));
    }
    place = (float2)(limited(place.x), limited(place.y));
    places[r] = interpolation == NEAREST ? rint(place) : place;
    is_inside &= place.x >= 0 && place.y >= 0 && place.x < image.sizes[1] - 1 &&
                 place.y < image.sizes[0] - 1;
  }
  const bool is_plain = interpolation != BICUBIC && (is_inside || edges.before <= BORDER_REPLICATE);
  for (int c = 0; c < out.sizes[2]; ++c) {
    if (is_plain && (image.type == U8 || image.type == F32)) {
      float4 squares[SAMPLED_ROWS];
      if (image.type == U8) {
        FOR_SAMPLES squares[r] = square_at(image, convert_int2(floor(places[r])), c, edges, U8);
      } else {
        FOR_SAMPLES squares[r] = square_at(image, convert_int2(floor(places[r])), c, edges, F32);
      }
      float values[SAMPLED_ROWS];
      FOR_SAMPLES {
        values[r] = interpolation == NEAREST ? squares[r].x
                                             : bilinear(squares[r], places[r] - floor(places[r]));
      }
      write_strip(out, y, x, c, SAMPLED_ROWS, values);
      continue;
    }
#pragma unroll 1
    for (int r = 0; r < SAMPLED_ROWS && y + r < out.sizes[0]; ++r) {
      const float2 place = r == 0 ? places[0] : r == 1 ? places[1] : r == 2 ? places[2] : places[3];
      set_pixel(out, y + r, x, c, sample_anywhere(image, place, c, edges, interpolation));
    }
  }
}

#endif
