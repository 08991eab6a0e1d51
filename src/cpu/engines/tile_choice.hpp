#pragma once

// Which arithmetic a product uses. Neither the threads nor the batch have a say, since results must
// not depend on them.

#include "core/kernel.hpp"
#include "cpu/backend.hpp"
#include "cpu/kernels/tiles/tiles.hpp"

namespace foveal::cpu {

// Null if the instruction set has no such arithmetic.
const TileKernel* find_tiles(Arithmetic arithmetic, Isa isa);
inline const TileKernel& f32_tiles(Isa isa) { return *find_tiles(Arithmetic::f32, isa); }

// For a convolution, a deconvolution or a matmul, bare or within an operator that wraps it.
const TileKernel& tiles_for(const Request& request);
// For a product of floats whose weights are packed for so many rows.
const TileKernel& tiles_for_floats(const CpuBackend& backend, int64_t rows, int64_t depth,
                                   int64_t columns, bool allows_bf16 = false);

// One core's operations per nanosecond on operands in the first-level cache, at the best of so
// many attempts of some microseconds each.
double measure_speed(const TileKernel& tiles, int attempts);

}  // namespace foveal::cpu
