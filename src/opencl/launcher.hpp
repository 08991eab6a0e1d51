#pragma once

#include "opencl/backend.hpp"

namespace foveal::opencl {

// One kernel function, launched over a 1-D range. The range is rounded up to whole work groups, as
// OpenCL 1.2 demands, so kernels check their own bounds.
class Launcher {
 public:
  // Kernels size their local arrays for this.
  static constexpr int64_t max_group_size = 256;

  Launcher(const Request& request, std::string_view file, const char* function,
           const std::string& defines = {});

  // A power of two.
  int64_t group_size() const { return group_size_; }

  template <class... Args>
  void operator()(int64_t work_items, const Args&... arguments) const {
    if (work_items == 0) return;
    cl_uint index = 0;
    (kernel_.setArg(index++, as_argument(arguments)), ...);
    queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, round_up(work_items, group_size_),
                                group_size_);
  }

 private:
  template <class T>
  static const T& as_argument(const T& value) {
    return value;
  }
  static const cl::Buffer& as_argument(const Operand& operand) {
    return buffer_of(*operand.memory);
  }
  static const cl::Buffer& as_argument(const std::shared_ptr<DeviceMemory>& memory) {
    return buffer_of(*memory);
  }

  const cl::CommandQueue& queue_;
  mutable cl::Kernel kernel_;
  int64_t group_size_;
};

// Selects the `element` of common.cl.
std::string element_define(DataType type);
// Selects its `index`: 32 bits, which a GPU divides far faster, if they hold `largest` with room to
// spare.
std::string index_define(int64_t largest);
// The scale and zero point that its load_real() and store_real() take.
cl_float2 mapping_of(const TensorInfo& info);

}  // namespace foveal::opencl
