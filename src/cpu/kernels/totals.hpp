#pragma once

#include "cpu/kernels/reduce.hpp"

namespace foveal::cpu {

// The running sums of some columns. Steps count elements, and may be negative.
struct RunningSums {
  static constexpr int64_t max_columns = 1024;

  const void* x;
  void* out;
  int64_t length;
  int64_t step;
  int64_t columns;
  bool exclusive;
};

// Reductions that count in 64 bits: u64 for unsigned integers and bools, i64 for the others, and
// f64 for floats.
struct TotalKernels {
  // As in ReduceKernels, for integers, bools and f64. Only types of 64 bits have products and sums
  // of squares.
  ReduceKernel (*along_rows)(ReduceKind, DataType);
  ReduceKernel (*down_columns)(ReduceKind, DataType);
  // For f32 too, whose results are f32.
  void (*running_sums)(const RunningSums&, DataType);

  template <Isa isa>
  static const TotalKernels& compiled();
};

}  // namespace foveal::cpu
