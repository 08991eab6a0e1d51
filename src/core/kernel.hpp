#pragma once

// The contract between an operator's implementation and whatever runs it.

#include <span>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/creations.hpp"
#include "core/memory.hpp"
#include "core/weight_cache.hpp"
#include "core/window.hpp"
#include "foveal/op.hpp"

namespace foveal {

class Backend;

// Where a tensor is during a run: on the host or in a device's memory.
struct Operand {
  std::byte* data = nullptr;
  DeviceMemory* memory = nullptr;
  // In that memory.
  int64_t offset = 0;

  Operand advanced(int64_t bytes) const {
    return memory != nullptr ? Operand{nullptr, memory, offset + bytes} : Operand{data + bytes};
  }

  static Operand of(const Tensor& tensor) {
    return {tensor.on_host() ? tensor.raw_data() : nullptr, tensor.device_memory()};
  }
};

// Where a device's kernels report invalid data, so that the host need not wait after each of them.
struct FaultLog {
  DeviceMemory* memory = nullptr;
  // Comes back with the fault.
  int32_t step = 0;
};

struct RunContext {
  std::span<const Operand> inputs;
  std::span<const Operand> outputs;
  std::byte* scratch;
  Executor& executor;
  FaultLog faults = {};

  template <class T = std::byte>
  const T* input(size_t index) const {
    return reinterpret_cast<const T*>(inputs[index].data);
  }
  template <class T = std::byte>
  T* output(size_t index = 0) const {
    return reinterpret_cast<T*>(outputs[index].data);
  }
};

// A kernel's claim on scratch memory, which holds nothing from one run to the next.
template <class T>
struct Scratch {
  int64_t offset = 0;
  int64_t stride = 0;

  T* in(const RunContext& context, int worker = 0) const {
    return reinterpret_cast<T*>(context.scratch + offset + worker * stride);
  }
};

// An operator for one set of sizes. It does not change in a run, so threads may share it.
class Kernel {
 public:
  virtual ~Kernel() = default;
  // Allocates nothing. If the data is invalid, it throws before it writes any output on the host.
  virtual void run(const RunContext& context) const = 0;
  // Whether, given a FaultLog, it reports there instead.
  virtual bool logs_faults() const { return false; }

  int64_t scratch_bytes() const { return scratch_bytes_; }

  // While configuring: `count` elements for each of `workers`.
  template <class T>
  Scratch<T> reserve(int64_t count, int workers = 1) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the elements may be pointers.
    const int64_t bytes = checked_multiply(count, sizeof(T));
    const Scratch<T> claim{scratch_bytes_, round_up(bytes, cache_line)};
    scratch_bytes_ = checked_add(scratch_bytes_, checked_multiply(claim.stride, workers));
    // Now, since a kernel goes on to make tables in proportion.
    expect_room(scratch_bytes_);
    return claim;
  }

 private:
  int64_t scratch_bytes_ = 0;
};

// What a kernel has created from a constant input, and finds in that input's place in runs.
struct Substitute {
  size_t input;
  Creations::Key key;
  const std::byte* data;
};

// A validated operator with the exact views that it will run on. Left-out inputs are not present().
//
// A CPU kernel may change the type or strides of an input or output here. The back end then hands
// it a copy in that form.
struct Request {
  Op op;
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  Backend& backend;
  WeightCache& weights;
  // Whether the caller keeps only the rows in use of a list of key points, so that a kernel need
  // not write zeros in the others.
  bool trims_lists = false;
  // The node's, if it may be resized.
  const Creations* creations = nullptr;
  // Null unless whoever runs the kernel can put those in. Then it may serve nodes with other
  // weights.
  std::vector<Substitute>* substitutes = nullptr;
  // Whether the kernel depends on a constant's values. If not, it serves all nodes that look alike.
  mutable bool reads_constants = false;

  template <OpOptions T>
  const T& options() const {
    return *op.as<T>();
  }

  // Whether the operator has such an input, and it is not left out.
  bool has(size_t input) const { return input < inputs.size() && inputs[input].present(); }

  // A constant's values.
  const Tensor& values_of(size_t input) const {
    reads_constants = true;
    weights.keep(inputs[input].constant);
    return inputs[input].constant;
  }
  // Takes a constant that the kernel will not read in runs, which lets a model free it. Only the
  // `make` of a WeightCache may read it.
  Tensor consume(size_t input) {
    reads_constants = true;
    return std::exchange(inputs[input], {}).constant;
  }
  // As Creations::get.
  template <class Create>
  auto created(const Creations::Key& key, const Create& create) const {
    reads_constants = true;
    return creations != nullptr ? creations->get(key, create) : create();
  }
  // Asks that runs give the kernel `data`, which it has created for `key`, as that input. Returns
  // whether they will. `read_others` is whether it depends on any other constant's values.
  bool substitute(size_t input, const Creations::Key& key, const void* data,
                  bool read_others) const {
    const auto is_taken = [&](const Substitute& other) { return other.input == input; };
    if (substitutes == nullptr || std::any_of(substitutes->begin(), substitutes->end(), is_taken)) {
      return false;
    }
    substitutes->push_back({input, key, static_cast<const std::byte*>(data)});
    reads_constants = read_others;
    return true;
  }
};

}  // namespace foveal
