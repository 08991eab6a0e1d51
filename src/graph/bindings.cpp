#include "graph/bindings.hpp"

#include <chrono>

#include "core/backend.hpp"

namespace foveal::graph {

Binding& Bindings::operator[](int slot) {
  const auto [found, is_new] = by_slot_.try_emplace(slot);
  if (is_new && constants_.contains(slot)) found->second.tensor = constants_.at(slot);
  return found->second;
}

Binding& Bindings::at(int slot) {
  if (slot == no_slot) invalid("a value that is left out is needed");
  Binding& binding = (*this)[slot];
  if (!binding.tensor.present()) invalid("\"{}\" is never computed", names_[slot]);
  return binding;
}

const Tensor& Bindings::on_host(int slot) {
  Binding& binding = at(slot);
  if (binding.tensor.on_host()) return binding.tensor;
  if (!binding.host_copy.present()) binding.host_copy = download(binding.tensor, slot);
  return binding.host_copy;
}

const Tensor& Bindings::as_operand(int slot) {
  Binding& binding = at(slot);
  if (!binding.tensor.info().is_dense()) binding.tensor = binding.tensor.clone();
  if (binding.tensor.on_host() && device_.backend().has_own_memory()) {
    binding.host_copy = std::exchange(binding.tensor, upload(binding.tensor, slot));
  }
  return binding.tensor;
}

Tensor Bindings::upload(const Tensor& tensor, int slot) const {
  const bool moves = tensor.on_host() && device_.backend().has_own_memory();
  return moves ? transfer("upload", tensor, slot) : tensor;
}

Tensor Bindings::download(const Tensor& tensor, int slot) const {
  return tensor.on_host() ? tensor : transfer("download", tensor, slot);
}

Tensor Bindings::transfer(const char* direction, const Tensor& tensor, int slot) const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  Tensor copy = tensor.on_host() ? tensor.to(device_) : tensor.to_host();
  if (observer_) {
    const std::string& name = names_[slot];
    observer_({.name = name,
               .op = direction,
               .kernel = "transfer",
               .inputs = {name},
               .outputs = {{name, tensor.on_host() ? tensor : copy}},
               .seconds = std::chrono::duration<double>(Clock::now() - start).count()});
  }
  return copy;
}

}  // namespace foveal::graph
