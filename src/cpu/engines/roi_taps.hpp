#pragma once

#include "core/window.hpp"
#include "cpu/kernels/resample.hpp"
#include "foveal/ops/roi_align.hpp"

namespace foveal::cpu {

// Bilinear sampling and averaging are both separable, so along each axis a bin is a short list of
// pixels with weights. The lists are worked out once per box, and serve every channel.
class RoiAxis {
 public:
  RoiAxis(const RoiAlign& op, int64_t bins, int64_t size);

  int64_t bins() const { return bins_; }
  // For any box, however large.
  int64_t max_taps() const;

  // Writes the taps of the box side from `low` to `high` at taps[first], and bins() + 1 bounds.
  // Returns the pixels that they touch.
  Window build(float low, float high, Tap* taps, int64_t first, int64_t* bounds) const;

 private:
  // Appends one bin's taps at `begin`, and returns their end.
  Tap* add_bin(double start, double step, double grid, Tap* begin) const;

  RoiConvention convention_;
  RoiMode mode_;
  int sampling_ratio_;
  int64_t bins_;
  int64_t size_;
};

}  // namespace foveal::cpu
