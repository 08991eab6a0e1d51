#pragma once

#include <memory_resource>
#include <unordered_map>

#include "graph/blueprint.hpp"

namespace foveal::graph {

struct Binding {
  Tensor tensor;
  // Whether this run made it, so that the caller may have it.
  bool is_fresh = false;
  // Of a tensor on the device, once a shape or a branch has needed its values.
  Tensor host_copy = {};
};

// What the slots hold between the traces of one run. It tells the observer of each copy between the
// host and the device.
class Bindings {
 public:
  // `constants` are for the slots that are read without a trace.
  Bindings(const Device& device, const std::vector<std::string>& names,
           const std::map<int, Tensor>& constants, const LayerObserver& observer)
      : device_(device), names_(names), constants_(constants), observer_(observer) {}

  // Its tensor is absent until the slot is written.
  Binding& operator[](int slot);
  // These three throw for such a slot.
  Binding& at(int slot);
  const Tensor& on_host(int slot);
  // Dense, and where the device's kernels can read it.
  const Tensor& as_operand(int slot);

  Tensor upload(const Tensor& tensor, int slot) const;
  Tensor download(const Tensor& tensor, int slot) const;

 private:
  Tensor transfer(const char* direction, const Tensor& tensor, int slot) const;

  const Device& device_;
  const std::vector<std::string>& names_;
  const std::map<int, Tensor>& constants_;
  const LayerObserver& observer_;
  // Most models have a few inputs and outputs, whose bindings are then not allocated.
  std::array<std::byte, 4096> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::unordered_map<int, Binding> by_slot_{&memory_};
};

}  // namespace foveal::graph
