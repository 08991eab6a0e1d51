// Edges and corners. Plain arrays are dense, with an element for each pixel.

#include "forest.cl"
#include "image.cl"

// Of Canny's ridges: across which neighbours a pixel must stand out.
enum { SIDEWAYS, UPWARDS, FALLING, RISING };

// With 15 bits, as in OpenCV.
#define TAN_22_DEGREES 13573

KERNEL measure_edges(TENSOR(dx), TENSOR(dy), int squares, global int* strengths,
                     global uchar* directions) {
  OPEN(dx);
  OPEN(dy);
  FOR_PIXEL(dx, item_id());
  int2 best = 0;
  int strength = 0;
  for (int c = 0; c < dx.sizes[2]; ++c) {
    const int2 slope =
        (int2)(load_integer(dx, place_of(dx, y, x, c)), load_integer(dy, place_of(dy, y, x, c)));
    const int own = squares ? slope.x * slope.x + slope.y * slope.y : abs(slope.x) + abs(slope.y);
    if (own > strength) best = slope;
    strength = max(strength, own);
  }
  const uint flat = abs(best.x) * TAN_22_DEGREES;
  const uint rise = abs(best.y) << 15;
  strengths[item_id()] = strength;
  directions[item_id()] = rise < flat                         ? SIDEWAYS
                          : rise > flat + (abs(best.x) << 16) ? UPWARDS
                          : (best.x ^ best.y) < 0             ? RISING
                                                              : FALLING;
}

// Ridges that touch are joined into trees. Pixel i is node i + 1, and the strong ones start as
// children of node 0.
#define NO_RIDGE UINT_MAX

KERNEL find_ridges(TENSOR(out), global const int* strengths, global const uchar* directions,
                   int low, int high, global uint* parents) {
  OPEN(out);
  FOR_PIXEL(out, item_id());
  const int direction = directions[item_id()];
  const int down = direction != SIDEWAYS;
  const int across = direction == UPWARDS ? 0 : direction == RISING ? -1 : 1;
#define STRENGTH(row, column)                                             \
  (row >= 0 && row < out.sizes[0] && column >= 0 && column < out.sizes[1] \
       ? strengths[(row)*out.sizes[1] + column]                           \
       : 0)
  // Of two equal neighbours in line, the first stays.
  const int bar =
      max(STRENGTH(y - down, x - across), STRENGTH(y + down, x + across) - (direction <= UPWARDS));
  const int own = strengths[item_id()];
  parents[item_id() + 1] = own <= max(bar, low) ? NO_RIDGE : own > high ? 0 : item_id() + 1;
}

KERNEL join_ridges(TENSOR(out), global uint* parents) {
  OPEN(out);
  FOR_PIXEL(out, item_id());
  if (parent_of(parents, item_id() + 1) == NO_RIDGE) return;
  for (int i = 0; i < 4; ++i) {
    const index row = y + i / 3 - 1;
    const index column = x + i % 3 - 1;
    if (row < 0 || column < 0 || column >= out.sizes[1]) continue;
    const uint other = row * out.sizes[1] + column + 1;
    if (parent_of(parents, other) != NO_RIDGE) join_trees(parents, item_id() + 1, other);
  }
}

KERNEL draw_edges(TENSOR(out), global uint* parents) {
  OPEN(out);
  FOR_PIXEL(out, item_id());
  out.data[place_of(out, y, x, 0)] =
      parent_of(parents, item_id() + 1) != NO_RIDGE && root_of(parents, item_id() + 1) == 0 ? 255
                                                                                            : 0;
}

// Harris's, or else the lesser eigenvalue.
KERNEL corner_response(TENSOR(dx), TENSOR(dy), TENSOR(out), int block, int is_harris, float k,
                       Edges edges) {
  OPEN(dx);
  OPEN(dy);
  OPEN(out);
  FOR_PIXEL(out, item_id());
  float3 sums = 0;
  for (index column = x - block / 2; column < x - block / 2 + block; ++column) {
    float3 part = 0;
    for (index row = y - block / 2; row < y - block / 2 + block; ++row) {
      const float a = pixel_or_border(dx, row, column, 0, edges);
      const float b = pixel_or_border(dy, row, column, 0, edges);
      part += (float3)(a * a, a * b, b * b);
    }
    sums += part;
  }
  const float trace = sums.x + sums.z;
  const float apart = (sums.x - sums.z) * 0.5f;
  set_pixel(out, y, x, 0,
            is_harris ? sums.x * sums.z - sums.y * sums.y - k * trace * trace
                      : trace * 0.5f - sqrt(apart * apart + sums.y * sums.y));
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
