#include "opencl/backend.hpp"

#include "opencl/families.hpp"
#include "opencl/transfers.hpp"

namespace foveal::opencl {

namespace {

class Buffer final : public DeviceMemory {
 public:
  Buffer(const OpenClBackend& backend, cl::Buffer buffer)
      : backend_(backend), buffer_(std::move(buffer)) {}

  const cl::Buffer& get() const { return buffer_; }
  bool belongs_to(const Backend& backend) const override { return &backend == &backend_; }

  void read(std::byte* destination, int64_t bytes) const override {
    if (bytes > 0) {
      checked([&] { backend_.queue().enqueueReadBuffer(buffer_, CL_TRUE, 0, bytes, destination); });
    }
  }
  void write(const std::byte* source, int64_t bytes) override {
    if (bytes > 0) {
      checked([&] { backend_.queue().enqueueWriteBuffer(buffer_, CL_TRUE, 0, bytes, source); });
    }
  }

 private:
  const OpenClBackend& backend_;
  cl::Buffer buffer_;
};

}  // namespace

void report(const cl::Error& error) {
  const bool memory =
      error.err() == CL_MEM_OBJECT_ALLOCATION_FAILURE || error.err() == CL_OUT_OF_HOST_MEMORY;
  fail(ErrorKind::device, "OpenCL: {} failed with error {}{}", error.what(), error.err(),
       memory ? " (out of memory)" : "");
}

bool is_gpu(const cl::Device& device) {
  return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
}

std::string describe(const cl::Device& device) {
  return checked([&] {
    return fmt::format(
        "{} ({}, {})", device.getInfo<CL_DEVICE_NAME>(), is_gpu(device) ? "GPU" : "not a GPU",
        cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>());
  });
}

const cl::Buffer& buffer_of(const DeviceMemory& memory) {
  return static_cast<const Buffer&>(memory).get();
}

OpenClBackend::OpenClBackend(const cl::Device& device, std::string name)
    : name_(std::move(name)), device_(device), context_(device), queue_(context_, device) {}

const Implementations& OpenClBackend::implementations() const {
  static const Implementations all =
      concatenated({keypoint_implementations(), pad_implementations(), prior_box_implementations(),
                    roi_align_implementations(), softmax_implementations()});
  return all;
}

std::unique_ptr<Kernel> OpenClBackend::configure(const Implementation& chosen, Request& request) {
  return checked([&] { return with_transfers(chosen.configure(request), request); });
}

std::shared_ptr<DeviceMemory> OpenClBackend::allocate(int64_t bytes) {
  return checked([&] {
    const cl_ulong limit = device_.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
    if (static_cast<cl_ulong>(bytes) > limit) {
      fail(ErrorKind::device, "{} allows buffers of {} bytes, but {} are needed", name_, limit,
           bytes);
    }
    return std::make_shared<Buffer>(
        *this, cl::Buffer(context_, CL_MEM_READ_WRITE, std::max<int64_t>(bytes, 1)));
  });
}

void OpenClBackend::finish() {
  checked([&] { queue_.finish(); });
}

cl::Program OpenClBackend::program(std::string_view file, const std::string& defines) {
  const std::scoped_lock lock(programs_mutex_);
  cl::Program& cached = programs_[std::string(file) + defines];
  if (cached() != nullptr) return cached;
  // Division may otherwise be a few units off, and ROI align rounds a quotient up.
  const bool exact =
      (device_.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  const std::string options = fmt::format(
      "-cl-std=CL1.2 -w {} {}", exact ? "-cl-fp32-correctly-rounded-divide-sqrt" : "", defines);
  const cl::Program built(context_,
                          fmt::format("{}{}", kernel_source("common"), kernel_source(file)));
  try {
    built.build(std::vector{device_}, options.c_str());
  } catch (const cl::BuildError& error) {
    fail(ErrorKind::device, "OpenCL: {}.cl did not build on {}:\n{}", file, description(),
         error.getBuildLog().at(0).second);
  }
  return cached = built;
}

}  // namespace foveal::opencl
