#pragma once

#include "cpu/kernels/elementwise.hpp"

namespace foveal::cpu {

// Element-wise operators on integers and bools, each in its own width. They wrap.
struct IntegerKernels {
  // It reads inputs[0] alone.
  RowsKernel (*unary)(UnaryKind, DataType);
  RowsKernel (*binary)(BinaryKind, DataType);

  template <Isa isa>
  static const IntegerKernels& compiled();
};

}  // namespace foveal::cpu
