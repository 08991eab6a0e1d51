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

struct BoxKernels {
  void (*prior_row)(const PriorRow&);
  // Whether the IoU of `box` with any of `others` is above the threshold.
  bool (*overlaps_any)(const float* box, const BoxColumns& others, float threshold);

  template <Isa isa>
  static const BoxKernels& compiled();
};

}  // namespace foveal::cpu
