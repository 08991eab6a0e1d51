// Corners. Plain arrays are dense, with an element for each pixel.

#include "strips.cl"

// Harris's, or else the lesser eigenvalue.
KERNEL corner_response(TENSOR(dx), TENSOR(dy), TENSOR(out), int block, int is_harris, float k,
                       Edges edges) {
  OPEN(dx);
  OPEN(dy);
  OPEN(out);
  FOR_STRIP(out);
  float3 sums[STRIP_ROWS];
  FOR_ROWS sums[r] = 0;
  for (index column = x - block / 2; column < x - block / 2 + block; ++column) {
    float3 parts[STRIP_ROWS];
    FOR_ROWS parts[r] = 0;
    // Three rows of the block share their loads and products.
    for (int first = 0; first < block; first += 3) {
      float a[STRIP_ROWS + 2];
      float b[STRIP_ROWS + 2];
      read_strip(dx, y - block / 2 + first, column, c, edges, STRIP_ROWS + 2, a);
      read_strip(dy, y - block / 2 + first, column, c, edges, STRIP_ROWS + 2, b);
      UNROLL for (int i = 0; i < 3; ++i) {
        if (first + i >= block) break;
        FOR_ROWS parts[r] +=
            (float3)(a[r + i] * a[r + i], a[r + i] * b[r + i], b[r + i] * b[r + i]);
      }
    }
    FOR_ROWS sums[r] += parts[r];
  }
  float responses[STRIP_ROWS];
  FOR_ROWS {
    const float3 sum = sums[r];
    const float trace = sum.x + sum.z;
    const float apart = (sum.x - sum.z) * 0.5f;
    responses[r] = is_harris ? sum.x * sum.z - sum.y * sum.y - k * trace * trace
                             : trace * 0.5f - sqrt(apart * apart + sum.y * sum.y);
  }
  write_strip(out, y, x, c, STRIP_ROWS, responses);
}

INLINE bool has_margin(Tensor image, index y, index x, int margin) {
  return y >= margin && x >= margin && y < image.sizes[0] - margin && x < image.sizes[1] - margin;
}

KERNEL apply_mask(TENSOR(image), TENSOR(mask), global float* out) {
  OPEN(image);
  OPEN(mask);
  FOR_PIXEL(image, item_id());
  out[item_id()] = byte_at(mask, y, x, 0) ? pixel(image, y, x, 0) : 0;
}

KERNEL mark_peaks(TENSOR(image), TENSOR(mask), global const float* greatest, float threshold,
                  float quality, global uchar* marks) {
  OPEN(image);
  OPEN(mask);
  FOR_PIXEL(image, item_id());
  const float own = pixel(image, y, x, 0);
  bool is_peak = has_margin(image, y, x, 1) && (mask.type == ABSENT || byte_at(mask, y, x, 0)) &&
                 own > (quality > 0 ? fmax(threshold, fmax(*greatest, 0.0f) * quality) : threshold);
  for (int i = 0; i < 9 && is_peak; ++i) {
    is_peak = own >= pixel(image, y + i / 3 - 1, x + i % 3 - 1, 0);
  }
  marks[item_id()] = is_peak;
}

// The most by which nine pixels in a row on the circle all differ from its centre, or 0 if that is
// not above the threshold.
KERNEL fast_contrast(TENSOR(image), int threshold, global uchar* contrasts) {
  OPEN(image);
  FOR_PIXEL(image, item_id());
  float best = 0;
  if (has_margin(image, y, x, 3)) {
    // A quarter turn on gives the circle's x.
    const int circle[16] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
    // In floats, since NVIDIA's driver has been seen to miscompile these chains in integers.
    float2 steps[16];
    float2 threes[16];
    UNROLL for (int i = 0; i < 16; ++i) {
      const float step =
          byte_at(image, y + circle[i], x + circle[(i + 4) % 16], 0) - byte_at(image, y, x, 0);
      steps[i] = (float2)(step, -step);
    }
    UNROLL for (int i = 0; i < 16; ++i) {
      threes[i] = fmin(fmin(steps[i], steps[(i + 1) % 16]), steps[(i + 2) % 16]);
    }
    UNROLL for (int i = 0; i < 16; ++i) {
      const float2 nine = fmin(fmin(threes[i], threes[(i + 3) % 16]), threes[(i + 6) % 16]);
      best = fmax(best, fmax(nine.x, nine.y));
    }
  }
  contrasts[item_id()] = best > threshold ? best : 0;
}

// A strength is the contrast less 1, and one of 0 is no stronger than its neighbours.
KERNEL mark_corners(TENSOR(contrasts), int suppresses, global uchar* marks,
                    global uchar* strengths) {
  OPEN(contrasts);
  FOR_PIXEL(contrasts, item_id());
  const int own = byte_at(contrasts, y, x, 0);
  bool stays = own > suppresses;
  for (int i = 0; i < 9 && stays && suppresses; ++i) {
    stays = i == 4 || own > byte_at(contrasts, y + i / 3 - 1, x + i % 3 - 1, 0);
  }
  marks[item_id()] = stays;
  strengths[item_id()] = own - 1;
}

#define STRENGTHS 256

// `counts` has a histogram for each row, and then one for the whole image.
KERNEL count_strengths(TENSOR(marks), global const uchar* strengths, global int* counts) {
  OPEN(marks);
  FOR_PIXEL(marks, item_id());
  if (!byte_at(marks, y, x, 0)) return;
  atomic_inc(counts + y * STRENGTHS + strengths[item_id()]);
  atomic_inc(counts + marks.sizes[0] * STRENGTHS + strengths[item_id()]);
}

// A work item takes a row. Of the corners that are just strong enough, the first in row order stay.
KERNEL keep_strongest(TENSOR(marks), global const uchar* strengths, global const int* counts,
                      long capacity, TENSOR(total)) {
  OPEN(marks);
  OPEN(total);
  const index y = item_id();
  if (y >= marks.sizes[0]) return;
  global const int* all = counts + marks.sizes[0] * STRENGTHS;
  long found = 0;
  for (int strength = 0; strength < STRENGTHS; ++strength) found += all[strength];
  if (y == 0) store_word(total, 0, found);
  if (found <= capacity) return;
  int weakest = STRENGTHS - 1;
  long room = capacity;
  while (all[weakest] <= room) room -= all[weakest--];
  for (index above = 0; above < y; ++above) room -= counts[above * STRENGTHS + weakest];
  for (index x = 0; x < marks.sizes[1]; ++x) {
    global uchar* mark = marks.data + place_of(marks, y, x, 0);
    const int strength = strengths[y * marks.sizes[1] + x];
    if (*mark) *mark = strength > weakest || (strength == weakest && room-- > 0);
  }
}
