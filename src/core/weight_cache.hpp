#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/fork.hpp"
#include "foveal/executor.hpp"
#include "foveal/tensor.hpp"

namespace foveal {

// What kernels derive from a model's constants, shared among its nodes and traces. An entry lasts
// as long as something holds it.
//
// A model with free axes may need its weights again, to trace or to choose another algorithm. So
// that it does not hold them twice, it gives back the pages of those whose packing can be undone,
// and fills them again when they are needed.
class WeightCache {
 public:
  // Rewrites the source from what was made of it.
  using Undo = std::function<void(const Tensor& made, const Tensor& source)>;

  // `key` must differ wherever `make` would give another result for the same `source`.
  Tensor get(const Tensor& source, const std::string& key, FunctionRef<Tensor()> make) {
    return get(source, key, make, [] { return Undo(); });
  }
  // `make_undo` is called only if the source could be given back, and may return null.
  Tensor get(const Tensor& source, const std::string& key, FunctionRef<Tensor()> make,
             FunctionRef<Undo()> make_undo);
  // The same, for so many bytes of a device's memory.
  std::shared_ptr<DeviceMemory> get_on_device(const Tensor& source, const std::string& key,
                                              int64_t bytes,
                                              FunctionRef<std::shared_ptr<DeviceMemory>()> make);

  // Constants side by side along an axis, as a source. Their own pages go, as if they were packed.
  Tensor join(const std::vector<Tensor>& parts, int axis);

  // Counts a constant's memory as the model's. Only if nobody else has it may it be `discardable`.
  void add_source(const Tensor& constant, bool discardable = false);
  bool is_source(const Tensor& constant);
  bool may_discard(const Tensor& constant);
  // Makes a constant readable for good.
  void keep(const Tensor& constant);

  // Keeps some constants readable while it lives.
  class Loan {
   public:
    explicit Loan(WeightCache& cache) : cache_(cache) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

    void add(const Tensor& constant);

   private:
    WeightCache& cache_;
    std::vector<std::shared_ptr<const void>> owners_;
  };

  int64_t packed_bytes();
  int64_t source_bytes();

 private:
  struct Entry {
    // Once this expires, other values may come to lie at the source's address.
    std::weak_ptr<const void> source;
    std::weak_ptr<const void> owner;
    TensorInfo info;
    std::byte* data = nullptr;
  };

  struct Source {
    std::weak_ptr<const void> owner;
    std::byte* data = nullptr;
    int64_t bytes = 0;
    bool is_discardable = false;
    bool is_discarded = false;
    int loans = 0;
    int restorations = 0;
    // Null until it is packed in a way that can be undone.
    std::function<void()> restore = {};
  };

  Entry& entry_for(const Tensor& source, const std::string& key);
  Source* source_of(const Tensor& constant);
  void record_source(const Tensor& constant, bool discardable);
  // Whether `source` is all of that memory, and its pages could go if there were a way back.
  static bool may_give_back(const Source* memory, const Tensor& source);
  void restore_from(const Tensor& whole, const Tensor& slot, const Tensor& part);
  static void restore(Source* source);
  static void discard(Source* source);

  ForkSafeMutex mutex_;
  std::map<std::string, Entry> entries_;
  // A join has an entry for each of its parts.
  std::map<std::string, Entry> joins_;
  std::map<const void*, Source> sources_;
  size_t sweep_entries_at_ = 0;
  size_t sweep_joins_at_ = 0;
  size_t sweep_sources_at_ = 0;
};

}  // namespace foveal
