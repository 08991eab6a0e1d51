#pragma once

#include <vector>

#include "core/backend.hpp"

namespace foveal::graph {

// The memory that one run borrows. It grows to what each trace needs, and is let go once it has
// been far too large for a few runs.
class Workspace {
 public:
  // `blocks` are the sizes of the arena's buffers, where that is in a device's memory.
  void reserve(Backend& backend, int64_t host_bytes, std::span<const int64_t> blocks);

  // Called after each run. Returns whether it is still worth keeping.
  bool finish_run();

  std::byte* host() const { return host_.get(); }
  DeviceMemory* block(size_t index) const { return blocks_[index].memory.get(); }
  // Null on the host.
  DeviceMemory* fault_log() const { return fault_log_.get(); }

 private:
  struct Block {
    std::shared_ptr<DeviceMemory> memory;
    int64_t bytes = -1;
  };

  std::shared_ptr<std::byte> host_;
  int64_t host_bytes_ = -1;
  std::vector<Block> blocks_;
  std::shared_ptr<DeviceMemory> fault_log_;
  // The most that a trace of this run has asked for.
  int64_t needed_bytes_ = 0;
  int small_runs_ = 0;
};

}  // namespace foveal::graph
