#pragma once

#include <list>
#include <mutex>

#include "core/backend.hpp"
#include "foveal/device.hpp"
#include "opencl/bindings.hpp"

namespace foveal::opencl {

inline constexpr int64_t max_table_bytes = 64 << 10;

// A device's buffers. Drivers are slow to create and free them, so those that fall idle are kept
// for a while. The queue is in order, so one may be lent again while commands still use it.
class Memory : public std::enable_shared_from_this<Memory> {
 public:
  Memory(cl::CommandQueue queue, const OpenClLimits& limits);

  std::shared_ptr<DeviceMemory> allocate(int64_t bytes);
  // A copy of a few bytes, made without waiting for the queue.
  std::shared_ptr<DeviceMemory> upload_table(std::span<const std::byte> bytes);
  std::shared_ptr<DeviceMemory> adopt(const cl::Buffer& buffer);
  // For use within one operator's commands. All operators share the buffer of each slot.
  std::shared_ptr<DeviceMemory> scratch(size_t slot, int64_t bytes);

 private:
  class Buffer;

  struct Idle {
    cl::Buffer buffer;
    int64_t bytes;
  };

  struct Shared {
    std::weak_ptr<DeviceMemory> memory;
    int64_t bytes = 0;
  };

  void take_back(cl::Buffer buffer, int64_t bytes);
  void trim(int64_t kept_bytes);

  cl::CommandQueue queue_;
  cl::Context context_;
  OpenClLimits limits_;
  std::recursive_mutex mutex_;
  // Most recently used first.
  std::list<Idle> idle_;
  int64_t idle_bytes_ = 0;
  int64_t used_bytes_ = 0;
  std::vector<Shared> scratch_;
};

// Null for null.
inline cl_mem buffer_of(const DeviceMemory* memory) {
  return memory == nullptr ? nullptr : static_cast<cl_mem>(memory->handle());
}

}  // namespace foveal::opencl
