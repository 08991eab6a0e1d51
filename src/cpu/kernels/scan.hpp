#pragma once

#include "cpu/kernels/isa.hpp"
#include "foveal/data_type.hpp"

namespace foveal::cpu {

struct ScanKernels {
  int64_t (*count_at_least)(const uint8_t* pixels, int64_t width, uint8_t threshold);
  // Writes the first `room` of the row's key points, and returns how many it has in all.
  int64_t (*emit_keypoints)(const uint8_t* pixels, int64_t width, uint8_t threshold, int32_t y,
                            KeyPoint* out, int64_t room);
  // Writes the positions of the values above the threshold, and returns their number.
  int64_t (*find_above)(const float* values, int64_t size, float threshold, int64_t* positions);
  // The same for bytes that are not 0.
  int64_t (*find_set)(const uint8_t* flags, int64_t size, int64_t* positions);

  template <Isa isa>
  static const ScanKernels& compiled();
};

}  // namespace foveal::cpu
