// One level of Lucas-Kanade. A group follows one point, and all its work items take the same steps.

#include "image.cl"
#include "teams.cl"

typedef struct {
  Edges edges;
  float scale;
  int height;
  int width;
  int iterations;
  float epsilon;
  float min_eigenvalue;
} Flow;

// At an offset from a window's top left corner.
OUTLINE float interpolated(global uchar* data, index height, index width, index row_stride,
                           index column_stride, Edges edges, float2 corner, int down, int across) {
  const Tensor image = {data, U8, 1, 0, {height, width}, {row_stride, column_stride}};
  const float2 whole = floor(corner);
  const float2 share = corner - whole;
#define PIXEL(i, j) \
  pixel_or_border(image, (index)whole.y + down + i, (index)whole.x + across + j, 0, edges)
  const float upper = fma(PIXEL(0, 1) - PIXEL(0, 0), share.x, PIXEL(0, 0));
  return fma(fma(PIXEL(1, 1) - PIXEL(1, 0), share.x, PIXEL(1, 0)) - upper, share.y, upper);
}

#define SAMPLE(image, corner, down, across)                                                    \
  interpolated(image.data, image.sizes[0], image.sizes[1], image.strides[0], image.strides[1], \
               flow.edges, corner, down, across)
#define IS_NEAR(p) \
  (p.x >= -flow.width && p.x < next.sizes[1] && p.y >= -flow.height && p.y < next.sizes[0])

// Slopes fade to 0 over the first pixel outside the image.
INLINE float fading(float place, index side) {
  return clamp(fmin(place + 1, side - place), 0.0f, 1.0f);
}

// `patches` has room for the value and the two slopes of each pixel of each window.
KERNEL refine_flow(Flow flow, Teams teams, TENSOR(previous), TENSOR(next), TENSOR(points),
                   TENSOR(guesses), global float4* patches, TENSOR(out), TENSOR(found),
                   TENSOR(errors)) {
  local float4 shared[GROUP_SIZE];
  OPEN(previous);
  OPEN(next);
  OPEN(points);
  OPEN(guesses);
  OPEN(out);
  OPEN(found);
  OPEN(errors);
  const index point = get_group_id(0);
  const int area = flow.height * flow.width;
  global float4* patch = patches + point * area;
  const float2 half_window = (float2)(flow.width - 1, flow.height - 1) / 2;
  const float2 from =
      (float2)(pixel(points, point, 0, 0), pixel(points, point, 1, 0)) * flow.scale - half_window;
  const float2 guess = (float2)(pixel(guesses, point, 0, 0), pixel(guesses, point, 1, 0));
  const float2 start = guess * flow.scale - half_window;

  float4 tensor = 0;
  for (int i = get_local_id(0); i < area && IS_NEAR(from); i += GROUP_SIZE) {
    const int y = i / flow.width;
    const int x = i % flow.width;
#define AT(down, across) SAMPLE(previous, from, y + down, x + across)
    const float falling = AT(1, 1) - AT(-1, -1);
    const float rising = AT(-1, 1) - AT(1, -1);
    const float2 slope = fma((float2)(falling + rising, falling - rising), (float2)(3.0f / 32),
                             (float2)(AT(0, 1) - AT(0, -1), AT(1, 0) - AT(-1, 0)) * (10.0f / 32)) *
                         (fading(from.y + y, next.sizes[0]) * fading(from.x + x, next.sizes[1]));
    patch[i] = (float4)(slope, AT(0, 0), 0);
    tensor.xyz = fma(slope.xxy, slope.xyy, tensor.xyz);
  }
  ACROSS_TEAM(teams, shared, float4, tensor, value + other);
  const float xx = tensor.x;
  const float xy = tensor.y;
  const float yy = tensor.z;
  const float determinant = fma(xx, yy, -xy * xy) - fma(xy, xy, -xy * xy);
  const float least = 2 * determinant / (xx + yy + sqrt((xx - yy) * (xx - yy) + 4 * xy * xy));
  // OpenCV's slopes are 32 times ours, and its sums are scaled by 2^-20.
  const bool has_texture =
      least / area / 1024 >= flow.min_eigenvalue && determinant >= FLT_EPSILON * 0x1p20f;

  float2 to = start;
  float2 last = INFINITY;
  float error = -1;
  // The last round only measures the error.
  for (int left = has_texture && IS_NEAR(to) ? flow.iterations : -1; left >= 0;) {
    float4 sums = 0;
    for (int i = get_local_id(0); i < area; i += GROUP_SIZE) {
      const float difference = SAMPLE(next, to, i / flow.width, i % flow.width) - patch[i].z;
      sums += (float4)(difference * patch[i].xy, fabs(difference), 0);
    }
    ACROSS_TEAM(teams, shared, float4, sums, value + other);
    const float2 step =
        (float2)(xy * sums.y - yy * sums.x, xy * sums.x - xx * sums.y) / determinant;
    const bool settled = step.x * step.x + step.y * step.y <= flow.epsilon * flow.epsilon;
    // Between two places that lead to each other, it stops halfway.
    const bool swings = !settled && fabs(step.x + last.x) < 0.01f && fabs(step.y + last.y) < 0.01f;
    error = left == 0 ? sums.z / area : -1;
    to += left == 0 ? 0 : swings ? step / 2 : step;
    last = step;
    left = left == 0 || !IS_NEAR(to) ? -1 : settled || swings ? 0 : left - 1;
  }
  if (get_local_id(0) > 0) return;
  const float2 result = guess + (IS_NEAR(start) ? (to - start) / flow.scale : 0);
  set_pixel(out, point, 0, 0, result.x);
  set_pixel(out, point, 1, 0, result.y);
  found.data[point * found.strides[0]] = error >= 0;
  store(errors, point * errors.strides[0], fmax(error, 0.0f));
}
