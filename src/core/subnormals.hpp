#pragma once

#include <cstdint>

#include "core/window.hpp"

namespace foveal {

// While it lives, this thread takes subnormal numbers for 0. Many CPUs are a hundred times slower
// on them, and trained weights hold plenty.
class FlushSubnormals {
 public:
  FlushSubnormals() : saved_(read()) { write(saved_ | flush_bits); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { write(saved_); }

 private:
#if defined(__x86_64__)
  static constexpr uint64_t flush_bits = 0x8040;
  static uint64_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#else
  static constexpr uint64_t flush_bits = 1 << 24;
  static uint64_t read() { return __builtin_aarch64_get_fpcr(); }
  static void write(uint64_t mode) { __builtin_aarch64_set_fpcr(static_cast<unsigned>(mode)); }
#endif

  uint64_t saved_;
};

// Runs another executor's workers with subnormal numbers flushed.
class FlushingExecutor final : public Executor {
 public:
  explicit FlushingExecutor(Executor& inner) : inner_(inner) {}

  int threads() const override { return inner_.threads(); }
  int64_t grain() const override { return inner_.grain(); }
  void run(int count, FunctionRef<void(int)> worker) override {
    inner_.run(count, [&](int number) {
      const FlushSubnormals flush;
      worker(number);
    });
  }

 private:
  Executor& inner_;
};

// Calls `work(item, worker)` for each item, in parallel, with subnormal numbers flushed.
template <class Work>
void for_each_flushed(Executor& executor, int64_t items, double item_cost, const Work& work) {
  parallel_for(executor, items, item_cost, [&](Window window, int worker) {
    const FlushSubnormals flush;
    for (int64_t item = window.begin; item < window.end; ++item) work(item, worker);
  });
}

}  // namespace foveal
