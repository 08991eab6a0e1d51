#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// One map row of priors: `first_row`, with `y` added to every second value, and clamped.
struct PriorRow {
  const float* first_row;
  int64_t size;
  float y;
  float low;
  float high;
  const float* variances;
  float* boxes_out;
  float* variances_out;
};

// Boxes as four arrays, of xmin, ymin, xmax and ymax.
struct BoxColumns {
  float* corner[4];
  int64_t count;
};

inline void append(BoxColumns& boxes, const float* box) {
  for (int i = 0; i < 4; ++i) boxes.corner[i][boxes.count] = box[i];
  ++boxes.count;
}

// Part of a map whose channels are contiguous.
struct MapRegion {
  const float* first;
  int64_t rows;
  int64_t row_stride;
  int64_t columns;
  int64_t column_stride;
  int64_t channels;
};

struct BoxKernels {
  void (*prior_row)(const PriorRow&);
  // Whether the IoU of `box` with any of `others` is above the threshold.
  bool (*overlaps_any)(const float* box, const BoxColumns& others, float threshold);
  // Writes each of those IoUs.
  void (*overlaps)(const float* box, const BoxColumns& others, float* out);
  void (*region_maximum)(const MapRegion&, float* out);

  template <Isa isa>
  static const BoxKernels& compiled();
};

}  // namespace foveal::cpu
