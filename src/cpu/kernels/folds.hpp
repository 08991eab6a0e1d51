#pragma once

// Sums and extremes of rows, element by element.

#include "cpu/kernels/isa.hpp"
#include "foveal/data_type.hpp"

namespace foveal::cpu {

// Near a NaN, only the last's results are specified.
enum class FoldKind { sum, min, max, max_or_nan };

struct Fold {
  // Of `count` rows, times `factor` if they are sums of f32. `out` is none of them.
  void (*rows)(const void* const* rows, int64_t count, float factor, void* out, int64_t size);
  // Takes a row into the `running` fold, or with `begins` starts that anew. Unless `out` is null,
  // it gets that fold, and with it `other` unless that is null. Sums of f32 run in f64. The running
  // line has slack for a vector.
  void (*advance)(const void* row, void* running, bool begins, const void* other, void* out,
                  int64_t size);
};

struct FoldKernels {
  // Sums are of i32, f32 or f64, and extremes of u8, u16, i16 or f32.
  const Fold& (*of)(FoldKind, DataType);

  template <Isa isa>
  static const FoldKernels& compiled();
};

}  // namespace foveal::cpu
