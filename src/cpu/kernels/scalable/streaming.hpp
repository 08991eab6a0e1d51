#pragma once

// Element-wise kernels for SVE, which learn their vectors' length as they run. The other kernels
// keep arrays of vectors, which SVE does not allow.

#include "cpu/kernels/elementwise.hpp"

namespace foveal::cpu {

// Null for the kinds that they lack.
UnaryKernel scalable_unary(UnaryKind kind);
RowsKernel scalable_binary(BinaryKind kind);

}  // namespace foveal::cpu
