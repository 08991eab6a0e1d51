// One launch checks and scales the boxes. In the next, a work item pools one bin for CHANNELS
// channels, so that they share its sample positions and weights.

// Whether a bin size is whole decides the grid, so it must round as it does on the host.
#pragma OPENCL FP_CONTRACT OFF

// As RoiConvention.
enum { HALF_PIXEL, LEGACY, CLAMPED_BINS };
enum { BOXES_F32, BOXES_LIKE_MAP, BOXES_EIGHTHS };

typedef struct {
  float corners[4];
  int image;
} Box;

kernel void read_boxes(global const uchar* rois, int encoding, long count, long batch,
                       float spatial_scale, float max_coordinate, global Box* boxes,
                       global int* failed) {
  const long row = get_global_id(0);
  if (row >= count) return;
  Box box;
  bool valid = true;
  for (int i = 0; i < 5; ++i) {
    const long at = row * 5 + i;
    const float value = encoding == BOXES_F32 ? ((global const float*)rois)[at]
                        : encoding == BOXES_EIGHTHS
                            ? ((global const ushort*)rois)[at] * (i == 0 ? 1.0f : 0.125f)
                            : load_real((global const element*)rois, at, (float2)(1, 0));
    if (i == 0) {
      valid = value >= 0 && value < batch && value == floor(value);
      box.image = convert_int_sat(value);
    } else {
      box.corners[i - 1] = value * spatial_scale;
      valid = valid && fabs(box.corners[i - 1]) <= max_coordinate;
    }
  }
  boxes[row] = box;
  if (!valid) atomic_or(failed, 1);
}

// A bin's samples along one axis. `count` of them, near the map, are visited one by one. One more
// stands for the `rest`, which all count as 0 or, with clamped bins, as the last pixel.
typedef struct {
  float origin;
  float step;
  float grid;
  int count;
  float rest;
} Samples;

Samples bin_samples(float low, float high, int bin, int bins, int size, int sampling_ratio,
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

int total_samples(Samples samples) { return samples.count + (samples.rest > 0); }

typedef struct {
  int pixel[2];
  float weight[2];
} Neighbours;

Neighbours neighbours(Samples samples, int i, int size, int convention, int takes_max) {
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

// Sizes and strides are for the axes N, C, H, W.
kernel void roi_align(global const element* x, long4 x_size, long4 x_strides, float2 x_mapping,
                      global const Box* boxes, global element* out, long4 out_size,
                      long4 out_strides, float2 out_mapping, int channels_last, int sampling_ratio,
                      int convention, int takes_max) {
  // A work item's channels are `teams` apart, so that with the channels last, neighbours read
  // neighbours.
  const index teams = (out_size.y + CHANNELS - 1) / CHANNELS;
  const index bins = out_size.z * out_size.w;
  if (get_global_id(0) >= out_size.x * teams * bins) return;
  const index id = get_global_id(0);
  const index row = id / (teams * bins);
  const index channel = channels_last ? id % teams : id / bins % teams;
  const index bin = channels_last ? id / teams % bins : id % bins;
  const int bin_y = bin / (index)out_size.w;
  const int bin_x = bin % (index)out_size.w;
  const Box box = boxes[row];
  const Samples ys = bin_samples(box.corners[1], box.corners[3], bin_y, out_size.z, x_size.z,
                                 sampling_ratio, convention);
  const Samples xs = bin_samples(box.corners[0], box.corners[2], bin_x, out_size.w, x_size.w,
                                 sampling_ratio, convention);

  float total[CHANNELS];
  index planes[CHANNELS];
#pragma unroll
  for (int c = 0; c < CHANNELS; ++c) {
    total[c] = takes_max && total_samples(ys) > 0 && total_samples(xs) > 0 ? -INFINITY : 0;
    planes[c] =
        box.image * x_strides.x + min(channel + c * teams, (index)x_size.y - 1) * x_strides.y;
  }
  for (int i = 0; i < total_samples(ys); ++i) {
    const Neighbours rows = neighbours(ys, i, x_size.z, convention, takes_max);
    for (int j = 0; j < total_samples(xs); ++j) {
      const Neighbours columns = neighbours(xs, j, x_size.w, convention, takes_max);
#pragma unroll
      for (int corner = 0; corner < 4; ++corner) {
        const float weight = rows.weight[corner / 2] * columns.weight[corner % 2];
        const index pixel = rows.pixel[corner / 2] * (index)x_strides.z +
                            columns.pixel[corner % 2] * (index)x_strides.w;
#pragma unroll
        for (int c = 0; c < CHANNELS; ++c) {
          const float value = load_real(x, planes[c] + pixel, x_mapping);
          const float term = weight == 0 ? 0 : weight * value;
          total[c] = !takes_max                       ? total[c] + term
                     : term > total[c] || isnan(term) ? term
                                                      : total[c];
        }
      }
    }
  }
  const index first = row * out_strides.x + bin_y * out_strides.z + bin_x * out_strides.w;
#pragma unroll
  for (int c = 0; c < CHANNELS; ++c) {
    const index own = channel + c * teams;
    if (own < out_size.y) {
      store_real(total[c], out, first + own * (index)out_strides.y, out_mapping);
    }
  }
}
