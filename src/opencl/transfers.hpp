#pragma once

#include "core/kernel.hpp"

namespace foveal::opencl {

// Wraps an OpenCL kernel so that it takes tensors on the host too, strided or not, and so that
// threads may share it.
std::unique_ptr<Kernel> with_transfers(std::unique_ptr<Kernel> kernel, const Request& request);

}  // namespace foveal::opencl
