#pragma once

#include <map>
#include <memory>
#include <string>

#include "foveal/executor.hpp"
#include "foveal/tensor.hpp"

namespace foveal {

// Shares what kernels derive from constants among a model's plans, so that a new input shape packs
// nothing again. An entry lasts as long as some kernel holds it. Not for concurrent use.
class WeightCache {
 public:
  // `key` must differ wherever `make` would give another result for the same `source`.
  Tensor get(const Tensor& source, const std::string& key, FunctionRef<Tensor()> make);

  // The same, for so many bytes of a device's memory.
  std::shared_ptr<DeviceMemory> get_on_device(const Tensor& source, const std::string& key,
                                              int64_t bytes,
                                              FunctionRef<std::shared_ptr<DeviceMemory>()> make);

  int64_t bytes() const;

 private:
  struct Entry {
    // Once this expires, other values may come to lie at the source's address.
    std::weak_ptr<const void> source;
    std::weak_ptr<const void> owner;
    TensorInfo info;
    std::byte* data = nullptr;
  };

  Entry& entry_for(const Tensor& source, const std::string& key);

  std::map<std::string, Entry> entries_;
  size_t sweep_at_ = 64;
};

}  // namespace foveal
