#include "opencl/launcher.hpp"

#include <bit>

namespace foveal::opencl {

namespace {

OpenClBackend& backend_of(const Request& request) {
  return static_cast<OpenClBackend&>(request.backend);
}

}  // namespace

Launcher::Launcher(const Request& request, std::string_view file, const char* function,
                   const std::string& defines)
    : queue_(backend_of(request).queue()),
      kernel_(backend_of(request).program(
                  file, fmt::format(" -DMAX_GROUP_SIZE={}{}", max_group_size, defines)),
              function),
      group_size_(static_cast<int64_t>(std::bit_floor(std::min<size_t>(
          kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(backend_of(request).device()),
          max_group_size)))) {}

std::string element_define(DataType type) { return fmt::format(" -DELEMENT_{}", type); }

std::string index_define(int64_t largest) { return largest < INT32_MAX / 4 ? "" : " -DLONG_INDEX"; }

cl_float2 mapping_of(const TensorInfo& info) {
  return {{info.quantization.scale(), static_cast<float>(info.quantization.zero_point())}};
}

}  // namespace foveal::opencl
