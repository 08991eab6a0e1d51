#pragma once

// Element-wise operators for integers and doubles, and the few f32 ones that have no vector form.
// These are plain loops, left to the compiler: in networks they mostly compute shapes and masks.

#include "cpu/kernels/elementwise.hpp"

namespace foveal::cpu {

// The type that `type` is computed in: itself for f32, f64 and 32-bit and 64-bit integers.
DataType working_type(DataType type);

// `type` is a working type.
RowsKernel plain_binary(BinaryKind kind, DataType type);
void plain_unary(const Unary& op, DataType type, const ElementRows& rows);

}  // namespace foveal::cpu
