// The ways to share a contraction among work groups, and a model of their times.
#pragma once

#include <string>
#include <vector>

#include "opencl/backend.hpp"

namespace foveal::opencl {

// How the kernel multiplies.
enum class Multiplier { floats, bytes, matrix_units };

struct Tiling {
  int64_t rows;
  int64_t columns;
  // Of a work item's sums.
  int64_t item_rows;
  int64_t item_columns;
  // The parts of a group, and then the groups, that share a tile's depth.
  int64_t slices = 1;
  int64_t splits = 1;
  // Work items read their operands straight from the device's memory, and not through local memory.
  bool is_direct = false;

  int64_t group_size() const { return slices * rows * columns / (item_rows * item_columns); }
  // As a tuning file has it.
  std::string name() const;
};

struct ProductSize {
  Multiplier multiplier;
  int64_t batches;
  int64_t rows;
  int64_t columns;
  // Of four chunks each.
  int64_t steps;
};

// Those that fit the device, with the likely fastest first. There is at least one.
std::vector<Tiling> tilings_for(const ProductSize& size, const OpenClBackend& backend,
                                int64_t max_group_size);

}  // namespace foveal::opencl
