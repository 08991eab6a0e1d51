#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/kernel.hpp"

namespace foveal {

// A buffer that the host cannot address.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;
  virtual bool belongs_to(const Backend& backend) const = 0;
  // The driver's name for it.
  virtual void* handle() const = 0;
  // Both return when the copy is done.
  virtual void read(std::byte* destination, int64_t bytes, int64_t offset) const = 0;
  virtual void write(const std::byte* source, int64_t bytes, int64_t offset) = 0;
};

// What a kernel has put in a FaultLog.
struct Fault {
  int32_t step;
  Error error;
};

// One way to compute an operator.
struct Implementation {
  std::string_view op;
  std::string_view name;
  // Null if it takes every valid request.
  bool (*accepts)(const Request&);
  std::unique_ptr<Kernel> (*configure)(Request&);
  // Of those that accept a request, the highest is used. One that takes them all comes last.
  int priority = 0;

  Implementation with_priority(int given) const { return {op, name, accepts, configure, given}; }
};

// Lists the kernel class K, whose constructor takes a Request&, as an implementation of an
// operator.
template <OpOptions Options, class K>
Implementation implement(std::string_view name, bool (*accepts)(const Request&) = nullptr) {
  return {Options::name, name, accepts,
          [](Request& request) -> std::unique_ptr<Kernel> { return std::make_unique<K>(request); }};
}

using Implementations = std::vector<Implementation>;

class ImplementationIndex {
 public:
  explicit ImplementationIndex(Implementations all);

  // In the order in which they are asked.
  std::span<const Implementation> of(std::string_view op) const;

 private:
  std::unordered_map<std::string_view, Implementations> by_op_;
};

// What stands behind a Device.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;
  virtual std::string description() const = 0;
  virtual const ImplementationIndex& implementations() const = 0;
  // Null if none accepts it.
  const Implementation* choose(const Request& request) const;
  bool implements(std::string_view op) const { return !implementations().of(op).empty(); }
  virtual std::unique_ptr<Kernel> configure(const Implementation& chosen, Request& request) {
    return chosen.configure(request);
  }
  // Whether a graph should be fused and laid out for speed, or run as it was written.
  virtual bool optimizes_graphs() const { return true; }
  // Whether its kernels convert whole f16 and bf16 tensors to f32 and back.
  virtual bool widens_halves() const { return false; }
  // Whether f32 values may be stored as bf16 between the kernels that take those.
  virtual bool narrows_maps() const { return false; }

  virtual bool has_own_memory() const { return false; }
  virtual int64_t max_allocation() const { return INT64_MAX; }
  // These two are null unless has_own_memory().
  virtual std::shared_ptr<DeviceMemory> allocate(int64_t /*bytes*/) { return nullptr; }
  virtual std::shared_ptr<DeviceMemory> make_fault_log() { return nullptr; }
  // Waits for the device, and empties the log.
  virtual std::optional<Fault> take_fault(DeviceMemory& /*log*/) { return std::nullopt; }
  virtual void finish() {}

  Executor& executor() const { return *executor_; }

 protected:
  explicit Backend(std::shared_ptr<Executor> executor = make_thread_pool(1))
      : executor_(std::move(executor)) {}

 private:
  std::shared_ptr<Executor> executor_;
};

// Joins the lists of several operator families.
template <class T>
std::vector<T> concatenated(std::initializer_list<std::vector<T>> lists) {
  std::vector<T> all;
  for (const std::vector<T>& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

}  // namespace foveal
