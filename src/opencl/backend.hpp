#pragma once

#include "core/backend.hpp"
#include "opencl/memory.hpp"
#include "opencl/programs.hpp"
#include "opencl/tuning.hpp"

namespace foveal::opencl {

bool is_gpu(const cl::Device& device);
std::string describe(const cl::Device& device);

// As a device's `isa`, it runs the kernels of matrix units on plain loops, to test them anywhere.
inline constexpr std::string_view matrix_unit_model = "matrix_unit_model";

// One device, with one in-order queue.
class OpenClBackend final : public Backend {
 public:
  // `host` runs the greedy passes, and works out tables.
  OpenClBackend(cl::CommandQueue queue, std::string name, const DeviceOptions& options,
                std::shared_ptr<Backend> host);

  std::string name() const override { return name_; }
  std::string description() const override { return describe(device_); }
  const ImplementationIndex& implementations() const override;
  std::unique_ptr<Kernel> configure(const Implementation& chosen, Request& request) override;
  bool has_own_memory() const override { return true; }
  int64_t max_allocation() const override { return limits_.allocation; }
  std::shared_ptr<DeviceMemory> allocate(int64_t bytes) override {
    return memory_->allocate(bytes);
  }
  std::shared_ptr<DeviceMemory> make_fault_log() override;
  std::optional<Fault> take_fault(DeviceMemory& log) override;
  void finish() override;

  const cl::Device& device() const { return device_; }
  const cl::CommandQueue& queue() const { return queue_; }
  // The device's own, lowered by the caller's. None is 0.
  const OpenClLimits& limits() const { return limits_; }
  int64_t compute_units() const { return compute_units_; }
  // Whether its local memory is no faster than its caches, as on the GPUs of phones.
  bool avoids_local_memory() const { return avoids_local_memory_; }
  // What kernels/mma.cl and kernels/words.cl need to know.
  const char* matrix_unit_define() const { return matrix_unit_define_; }
  Backend& host() const { return *host_; }
  Memory& memory() const { return *memory_; }
  std::shared_ptr<KernelObject> kernel(std::string_view file, const std::string& defines,
                                       const char* function) {
    return programs_.lend(file, build_options_ + defines, function);
  }
  TuningFile& tuning() { return tuning_; }
  // Empty unless the tuner is on.
  const TuningObserver& tuning_observer() const { return tuning_observer_; }
  // Held while an operator enqueues its commands, since operators share scratch buffers.
  std::recursive_mutex& queue_mutex() { return queue_mutex_; }
  // For whoever holds that mutex, and empties the log before letting go.
  DeviceMemory& shared_fault_log();
  // For whoever holds that mutex too.
  void enqueue(const cl::Kernel& kernel, int64_t work_items, int64_t group_size);

 private:
  std::string name_;
  cl::CommandQueue queue_;
  cl::Device device_;
  OpenClLimits limits_;
  int64_t compute_units_;
  bool avoids_local_memory_;
  const char* matrix_unit_define_;
  bool needs_flushes_;
  uint64_t launches_ = 0;
  std::string build_options_;
  std::shared_ptr<Backend> host_;
  std::shared_ptr<Memory> memory_;
  Programs programs_;
  TuningFile tuning_;
  TuningObserver tuning_observer_;
  std::recursive_mutex queue_mutex_;
  std::shared_ptr<DeviceMemory> fault_log_;
};

inline OpenClBackend& backend_of(const Request& request) {
  return static_cast<OpenClBackend&>(request.backend);
}

}  // namespace foveal::opencl
