#pragma once

// For applications that use OpenCL themselves. Foveal's commands go into one in-order queue, so the
// application's own commands in that queue need no further synchronisation.

#include "foveal/device.hpp"
#include "foveal/tensor.hpp"

// As in CL/cl.h, which need not be installed.
// NOLINTBEGIN(readability-identifier-naming)
using cl_command_queue = struct _cl_command_queue*;
using cl_mem = struct _cl_mem*;
// NOLINTEND(readability-identifier-naming)

namespace foveal {

/// A device that works in the application's in-order queue, and in that queue's context. It retains
/// both.
FOVEAL_API Device opencl_device(cl_command_queue queue, const OpenClOptions& options = {});

/// Views the start of a buffer of the device's context as a dense tensor, and retains the buffer.
FOVEAL_API Tensor opencl_tensor(const TensorInfo& info, cl_mem buffer, const Device& device);

/// It is valid as long as the device.
FOVEAL_API cl_command_queue opencl_queue(const Device& device);

/// The buffer of a tensor on an OpenCL device. Once the tensor is gone, Foveal uses it for others.
FOVEAL_API cl_mem opencl_buffer(const Tensor& tensor);

}  // namespace foveal
