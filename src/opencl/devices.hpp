#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "foveal/device.hpp"

namespace foveal::opencl {

// Over all platforms. Empty where there is no OpenCL.
std::vector<DeviceInfo> list_devices();

// Without an index, the first GPU, or else the first device.
std::shared_ptr<Backend> open_device(std::optional<size_t> index);

}  // namespace foveal::opencl
