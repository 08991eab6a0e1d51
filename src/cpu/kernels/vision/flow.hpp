#pragma once

// Lucas-Kanade's sums. A patch is rows of `stride` floats, which these treat as one long line, with
// slack after it.

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// A window of the earlier image.
struct FlowWindow {
  float* values;
  float* dx;
  float* dy;
  // How much each place counts: 0 in the columns beyond the window.
  const float* mask;
  int64_t stride;
  int64_t size;
};

struct FlowKernels {
  void (*load_patch)(const uint8_t* pixels, int64_t pixel_stride, int64_t rows, float* patch,
                     int64_t stride);
  // From a patch that starts a pixel above and to the left, shifted by fractions of a pixel, and
  // with a weight for each slope. It spoils the patch, and gives the sums of dx², dx·dy and dy².
  void (*describe)(float* patch, float down, float across, const float* weights, const FlowWindow&,
                   float (&sums)[3]);
  // With d as the shifted patch less the window: the sums of d·dx, d·dy and |d|.
  void (*compare)(const float* patch, float down, float across, const FlowWindow&,
                  float (&sums)[3]);

  template <Isa isa>
  static const FlowKernels& compiled();
};

}  // namespace foveal::cpu
