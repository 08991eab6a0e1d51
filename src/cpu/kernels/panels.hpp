#pragma once

// Reading weights where they lie.

#include "cpu/kernels/isa.hpp"
#include "foveal/data_type.hpp"

namespace foveal::cpu {

// Where the channels of each tap go in a panel's depth. Taps that lie side by side in a row of A
// form a run, and taps and runs may each end in padding.
struct DepthOrder {
  int64_t channels = 0;
  int64_t taps = 1;
  int64_t taps_per_run = 1;
  int64_t tap_pitch = channels;
  int64_t run_pitch = taps_per_run * tap_pitch;

  int64_t depth() const { return taps / taps_per_run * run_pitch; }
  int64_t row_of(int64_t tap) const {
    return tap / taps_per_run * run_pitch + tap % taps_per_run * tap_pitch;
  }
};

// Weights to gather into f32 [depth][width], whose padding in depth is left alone. The weight of
// column n, channel c and tap t is at from[n·column_stride + (c·taps + t)·depth_stride]. One of the
// strides is 1.
struct Gathering {
  const void* from;
  // Floats, i8, or u8, which has 128 taken off.
  DataType type = DataType::f32;
  int64_t column_stride;
  int64_t depth_stride;
  int64_t columns;
  DepthOrder order;
  // Null, or one multiplier per column.
  const float* scale = nullptr;
  float factor = 1;
  float* to;
  int64_t width;
};

// out += factor × a·B for one contiguous row, with B as it lies. One of its strides is 1.
struct RowProduct {
  const float* a;
  const void* b;
  // Of B: f32, f16 or bf16.
  DataType type;
  int64_t column_stride;
  int64_t depth_stride;
  int64_t columns;
  int64_t depth;
  float factor;
  float* out;
};

struct PanelKernels {
  void (*gather)(const Gathering&);
  // Adds each column of such a panel of whole numbers to its sum.
  void (*sum_columns)(const float* panel, int64_t depth, int64_t width, int32_t* sums);
  void (*multiply_row)(const RowProduct&);
  // Runs independent multiply-adds from registers, and returns how many FLOPs that was.
  double (*spin)(int64_t rounds);

  template <Isa isa>
  static const PanelKernels& compiled();
};

}  // namespace foveal::cpu
