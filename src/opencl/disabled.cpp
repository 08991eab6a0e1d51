// Stands in for the back end in a build with FOVEAL_OPENCL off.

#include "core/errors.hpp"
#include "opencl/devices.hpp"

namespace foveal::opencl {

namespace {

[[noreturn]] void refuse() { unsupported("this build of Foveal has no OpenCL back end"); }

}  // namespace

std::vector<DeviceInfo> list_devices() { return {}; }

std::shared_ptr<Backend> open_device(std::optional<size_t> /*index*/,
                                     const DeviceOptions& /*options*/,
                                     const std::shared_ptr<Backend>& /*host*/) {
  refuse();
}
std::shared_ptr<Backend> adopt_queue(cl_command_queue /*queue*/, const OpenClOptions& /*options*/,
                                     const std::shared_ptr<Backend>& /*host*/) {
  refuse();
}
Tensor adopt_buffer(const TensorInfo& /*info*/, cl_mem /*buffer*/, Backend& /*backend*/) {
  refuse();
}
cl_command_queue queue_of(Backend& /*backend*/) { refuse(); }

}  // namespace foveal::opencl
