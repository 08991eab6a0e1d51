// Stands in for the back end in a build with FOVEAL_OPENCL off.

#include "core/errors.hpp"
#include "opencl/devices.hpp"

namespace foveal::opencl {

std::vector<DeviceInfo> list_devices() { return {}; }

std::shared_ptr<Backend> open_device(std::optional<size_t> /*index*/) {
  unsupported("this build of Foveal has no OpenCL back end");
}

}  // namespace foveal::opencl
