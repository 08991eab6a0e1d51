#pragma once

#include <map>
#include <mutex>

#include "core/backend.hpp"
#include "opencl/bindings.hpp"

namespace foveal::opencl {

[[noreturn]] void report(const cl::Error& error);

// Calls `work`, and turns the bindings' exceptions into Errors.
template <class Work>
auto checked(const Work& work) {
  try {
    return work();
  } catch (const cl::Error& error) {
    report(error);
  }
}

bool is_gpu(const cl::Device& device);
std::string describe(const cl::Device& device);

// One device, with one in-order queue. Its kernels see dense tensors in the device's memory.
class OpenClBackend final : public Backend {
 public:
  OpenClBackend(const cl::Device& device, std::string name);

  std::string name() const override { return name_; }
  std::string description() const override { return describe(device_); }
  const Implementations& implementations() const override;
  std::unique_ptr<Kernel> configure(const Implementation& chosen, Request& request) override;
  bool has_own_memory() const override { return true; }
  std::shared_ptr<DeviceMemory> allocate(int64_t bytes) override;
  void finish() override;

  const cl::Device& device() const { return device_; }
  const cl::CommandQueue& queue() const { return queue_; }
  // Builds kernels/<file>.cl, after kernels/common.cl, once for each set of defines.
  cl::Program program(std::string_view file, const std::string& defines);

 private:
  std::string name_;
  cl::Device device_;
  cl::Context context_;
  cl::CommandQueue queue_;
  std::mutex programs_mutex_;
  std::map<std::string, cl::Program> programs_;
};

const cl::Buffer& buffer_of(const DeviceMemory& memory);

// The embedded text of kernels/<file>.cl.
std::string_view kernel_source(std::string_view file);

}  // namespace foveal::opencl
