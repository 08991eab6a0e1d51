#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "foveal/opencl.hpp"

namespace foveal::opencl {

// Over all platforms. Empty where there is no OpenCL.
std::vector<DeviceInfo> list_devices();

// Without an index, the first GPU, or else the first device. `host` is a CPU.
std::shared_ptr<Backend> open_device(std::optional<size_t> index, const DeviceOptions& options,
                                     const std::shared_ptr<Backend>& host);

// For foveal/opencl.hpp.
std::shared_ptr<Backend> adopt_queue(cl_command_queue queue, const OpenClOptions& options,
                                     const std::shared_ptr<Backend>& host);
Tensor adopt_buffer(const TensorInfo& info, cl_mem buffer, Backend& backend);
cl_command_queue queue_of(Backend& backend);

}  // namespace foveal::opencl
