#pragma once

#include "cpu/kernels/isa.hpp"
#include "tables/parameters.hpp"

namespace foveal::cpu {

struct ColorModelKernels {
  // Three lines of u8 or f32 in scratch memory, in place. It touches the slack after them.
  // Meanwhile it fetches as many pixels at two `upcoming` places.
  void (*change_space)(const ColorSpaceMap&, DataType, void* const* lines, int64_t size,
                       const void* const (&upcoming)[2]);
  // From three rows of a mosaic of u8 or u16, into lines of the middle row's own colour, of green
  // and of the third colour. Their ends repeat the pixels beside them.
  void (*demosaic)(DataType, const void* const (&rows)[3], bool starts_with_green,
                   void* const* lines, int64_t size);

  template <Isa isa>
  static const ColorModelKernels& compiled();
};

}  // namespace foveal::cpu
