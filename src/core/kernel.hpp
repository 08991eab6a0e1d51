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

// Where a kernel's scratch memory is. Each worker's lies apart, so that a plan can give it the same
// for every kernel, which then stays in its cache.
struct ScratchMemory {
  std::byte* shared = nullptr;
  std::byte* first_worker = nullptr;
  int64_t worker_stride = 0;
};

struct RunContext {
  std::span<const Operand> inputs;
  std::span<const Operand> outputs;
  ScratchMemory scratch;
  Executor& executor;
  FaultLog faults = {};
  // Null, or the weights that the worker who calls run() will read after this kernel's.
  const std::byte* next_weights = nullptr;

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
  bool is_shared = true;

  T* in(const RunContext& context, int worker = 0) const {
    const ScratchMemory& memory = context.scratch;
    return reinterpret_cast<T*>(
        (is_shared ? memory.shared : memory.first_worker + worker * memory.worker_stride) + offset);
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

  // Whether run() cannot throw, and touches tensors and scratch memory only within parallel_for.
  // All the workers of a plan then call it, and each does its share of the loops.
  virtual bool is_only_loops() const { return false; }
  // Empty, or the bytes of its first Substitute with which this one of the workers will begin.
  virtual Window first_weights(const Executor& /*executor*/, int /*worker*/) const { return {}; }

  int64_t shared_bytes() const { return shared_bytes_; }
  int64_t worker_bytes() const { return worker_bytes_; }
  int workers() const { return workers_; }
  // For scratch memory in one piece.
  int64_t scratch_bytes() const { return shared_bytes_ + workers_ * worker_bytes_; }
  ScratchMemory scratch_at(std::byte* piece) const {
    return {piece, piece + shared_bytes_, worker_bytes_};
  }

  // While configuring: `count` elements for all, or for each of `workers`.
  template <class T>
  Scratch<T> reserve(int64_t count) {
    return {grow<T>(shared_bytes_, count), true};
  }
  template <class T>
  Scratch<T> reserve(int64_t count, int workers) {
    workers_ = std::max(workers_, workers);
    return {grow<T>(worker_bytes_, count), false};
  }

 private:
  template <class T>
  int64_t grow(int64_t& total, int64_t count) {
    const int64_t offset = total;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the elements may be pointers.
    total = checked_add(total, round_up(checked_multiply(count, sizeof(T)), cache_line));
    // Now, since a kernel goes on to make tables in proportion.
    expect_room(checked_add(shared_bytes_, checked_multiply(worker_bytes_, workers_)));
    return offset;
  }

  int64_t shared_bytes_ = 0;
  int64_t worker_bytes_ = 0;
  int workers_ = 1;
};

class LoopKernel : public Kernel {
 public:
  bool is_only_loops() const override { return true; }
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
