// ROI align and ROI pooling. Maps have the axes N, C, H, W. One launch checks and scales the boxes.
// In the next, a work item pools one bin for a quad of channels.

#include "faults.cl"
#include "quads.cl"

// As RoiConvention.
enum { HALF_PIXEL, LEGACY, CLAMPED_BINS };

typedef struct {
  float corners[4];
  int image;
} Box;

KERNEL read_boxes(TENSOR(rois), long batch, float spatial_scale, float max_coordinate,
                  global Box* boxes, FAULT_LOG) {
  OPEN(rois);
  const index row = item_id();
  if (row >= rois.sizes[0]) return;
#define COLUMN(i)                                                                                  \
  dequantize(read_as(rois.data, row* rois.strides[0] + (i)*rois.strides[1], rois.type), rois.type, \
             rois.scale, rois.zero_point)
  const float image = COLUMN(0) / rois.scale;
  bool valid = image >= 0 && image < batch && image == floor(image);
  if (!valid) REPORT(BAD_ROI_BATCH, row, batch, image);
  Box box;
  for (int i = 0; i < 4; ++i) {
    box.corners[i] = COLUMN(i + 1) * spatial_scale;
    if (fabs(box.corners[i]) <= max_coordinate) continue;
    valid = false;
    REPORT(BAD_ROI_COORDINATE, row, 0, COLUMN(i + 1));
  }
  box.image = valid ? image : -1;
  boxes[row] = box;
}

// All boxes are done for one block of channels before the next, whose part of the map fits a cache.
typedef struct {
  Divisor quads;
  Divisor columns;
  Divisor rows;
  Divisor boxes;
  long items;
} Bins;

#define BEGIN_BIN                                                     \
  if (item_id() >= bins.items) return;                                \
  OPEN(x);                                                            \
  OPEN(out);                                                          \
  index block = item_id();                                            \
  const index quad = take(&block, bins.quads);                        \
  const int bin_x = take(&block, bins.columns);                       \
  const int bin_y = take(&block, bins.rows);                          \
  const index row = take(&block, bins.boxes);                         \
  const index channel = 4 * (block * (index)bins.quads.value + quad); \
  const int count = quad_count(x.sizes[1] - channel);                 \
  const Box box = boxes[row];                                         \
  if (box.image < 0 || count <= 0) return;                            \
  const index first = box.image * x.strides[0] + channel * x.strides[1]
#define PUT_BIN(values)                                                            \
  store4(out,                                                                      \
         row* out.strides[0] + channel * out.strides[1] + bin_y * out.strides[2] + \
             bin_x * out.strides[3],                                               \
         out.strides[1], count, values)

INLINE float4 larger4(float4 a, float4 b) { return select(a, b, b > a || isnan(b)); }

// A bin's samples along one axis. `count` of them, near the map, are visited one by one. One more
// stands for the `rest`, which all count as 0 or, with clamped bins, as the last pixel.
typedef struct {
  float origin;
  float step;
  float grid;
  int count;
  float rest;
} Samples;

INLINE Samples bin_samples(float low, float high, int bin, int bins, int size, int sampling_ratio,
                           int convention) {
  const float origin = convention == HALF_PIXEL ? low - 0.5f : low;
  const float side = convention == HALF_PIXEL ? (high - 0.5f) - origin : fmax(high - low, 1.0f);
  const float bin_size = side / bins;
  Samples samples = {fma(bin, bin_size, origin), 0,
                     sampling_ratio > 0 ? sampling_ratio : ceil(bin_size), 0, 0};
  if (convention == CLAMPED_BINS) {
    if (samples.origin >= size || samples.origin + bin_size <= 0) return samples;
    samples.origin = fmax(samples.origin, 0.0f);
  }
  if (samples.grid < 1) return samples;
  samples.step = bin_size / samples.grid;
  samples.count = sampling_ratio;
  if (sampling_ratio == 0) {
    const float skipped = clamp(floor((-2 - samples.origin) / samples.step), 0.0f, samples.grid);
    if (skipped > 0) samples.origin = fmax(fma(skipped, samples.step, samples.origin), -4.0f);
    samples.count =
        clamp(ceil((size + 1 - samples.origin) / samples.step), 0.0f, samples.grid - skipped);
    samples.rest = samples.grid - samples.count;
  }
  return samples;
}

INLINE int total_samples(Samples samples) { return samples.count + (samples.rest > 0); }

typedef struct {
  int pixel[2];
  float weight[2];
} Neighbours;

INLINE Neighbours neighbours(Samples samples, int i, int size, int convention, int takes_max) {
  const float position =
      i < samples.count ? fma(i + 0.5f, samples.step, samples.origin) : size + 1.0f;
  const bool outside = convention != CLAMPED_BINS && (position < -1 || position > size);
  const float share = outside     ? 0
                      : takes_max ? 1
                                  : (i < samples.count ? 1 : samples.rest) / samples.grid;
  const float inside = clamp(position, 0.0f, size - 1.0f);
  const int low = inside;
  const Neighbours result = {{low, min(low + 1, size - 1)},
                             {(1 - (inside - low)) * share, (inside - low) * share}};
  return result;
}

KERNEL roi_align(Bins bins, TENSOR(x), global const Box* boxes, TENSOR(out), int sampling_ratio,
                 int convention, int takes_max) {
  BEGIN_BIN;
  const Samples ys = bin_samples(box.corners[1], box.corners[3], bin_y, out.sizes[2], x.sizes[2],
                                 sampling_ratio, convention);
  const Samples xs = bin_samples(box.corners[0], box.corners[2], bin_x, out.sizes[3], x.sizes[3],
                                 sampling_ratio, convention);
  const bool whole = has_vectors(TYPE_OF(x)) && (x.strides[2] | x.strides[3]) % 4 == 0 &&
                     is_whole_quad(x.data, first, x.strides[1], count, TYPE_OF(x));
  float4 total = takes_max && total_samples(ys) > 0 && total_samples(xs) > 0 ? -INFINITY : 0;
  for (int i = 0; i < total_samples(ys); ++i) {
    const Neighbours rows = neighbours(ys, i, x.sizes[2], convention, takes_max);
    for (int j = 0; j < total_samples(xs); ++j) {
      const Neighbours columns = neighbours(xs, j, x.sizes[3], convention, takes_max);
#define CORNER(k) (first + rows.pixel[k / 2] * x.strides[2] + columns.pixel[k % 2] * x.strides[3])
      float4 values[4];
      if (whole) {
        UNROLL for (int k = 0; k < 4; ++k) values[k] = load_vector(x.data, CORNER(k), TYPE_OF(x));
      } else {
        UNROLL for (int k = 0; k < 4; ++k) values[k] = load4(x, CORNER(k), x.strides[1], count);
      }
      UNROLL for (int k = 0; k < 4; ++k) {
        const float weight = rows.weight[k / 2] * columns.weight[k % 2];
        if (takes_max) {
          total = larger4(total, weight == 0 ? 0 : weight * values[k]);
        } else if (weight != 0) {
          total = fma(values[k], (float4)weight, total);
        }
      }
    }
  }
  PUT_BIN(total);
}

// The first pixel of a bin, and the one after its last.
INLINE int2 whole_bin(float low, float high, int bin, int bins, int size) {
  const float start = round(low);
  const float step = fmax(round(high) - start + 1, 1.0f) / bins;
  return convert_int2(
      clamp(start + (float2)(floor(bin * step), ceil((bin + 1) * step)), 0.0f, (float)size));
}

KERNEL roi_pool(Bins bins, TENSOR(x), global const Box* boxes, TENSOR(out)) {
  BEGIN_BIN;
  const int2 ys = whole_bin(box.corners[1], box.corners[3], bin_y, out.sizes[2], x.sizes[2]);
  const int2 xs = whole_bin(box.corners[0], box.corners[2], bin_x, out.sizes[3], x.sizes[3]);
  float4 total = ys.x < ys.y && xs.x < xs.y ? -INFINITY : 0;
  for (int i = ys.x; i < ys.y; ++i) {
    for (int j = xs.x; j < xs.y; ++j) {
      total = larger4(total,
                      load4(x, first + i * x.strides[2] + j * x.strides[3], x.strides[1], count));
    }
  }
  PUT_BIN(total);
}
