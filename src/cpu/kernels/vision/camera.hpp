#pragma once

#include "cpu/kernels/isa.hpp"
#include "tables/lens.hpp"

namespace foveal::cpu {

struct CameraKernels {
  // One row of the two undistortion maps.
  void (*map_row)(const LensTable&, float row, float* map_x, float* map_y, int64_t size);

  template <Isa isa>
  static const CameraKernels& compiled();
};

}  // namespace foveal::cpu
