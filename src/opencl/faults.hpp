#pragma once

// Kernels cannot throw. The first to meet invalid data describes it in a log, which is read when
// the host waits anyway.

#include "core/backend.hpp"

namespace foveal::opencl {

// As in kernels/faults.cl.
struct FaultRecord {
  enum class Kind : int32_t {
    none,
    index,
    roi_batch,
    roi_coordinate,
    length,
    matrix_entry,
    singular_matrix
  };

  Kind kind;
  int32_t step;
  int64_t place;
  int64_t limit;
  float value;
  int32_t unused;
};

void clear_log(DeviceMemory& log);
// Waits for the queue.
std::optional<Fault> take_from_log(DeviceMemory& log);

}  // namespace foveal::opencl
