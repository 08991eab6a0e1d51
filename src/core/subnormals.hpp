#pragma once

#include <cstdint>

#include "core/window.hpp"

namespace foveal {

// While it lives, this thread takes subnormal numbers for 0, or keeps them.
template <bool Flush>
class SubnormalMode {
 public:
  SubnormalMode() : saved_(read()) { write(Flush ? saved_ | flush_bits : saved_ & ~flush_bits); }
  SubnormalMode(const SubnormalMode&) = delete;
  SubnormalMode& operator=(const SubnormalMode&) = delete;
  ~SubnormalMode() { write(saved_); }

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

// For products alone. Many CPUs multiply subnormals a hundred times more slowly, and trained
// weights hold plenty. Elsewhere they matter, as in x / (x + 1e-38).
using FlushSubnormals = SubnormalMode<true>;
using KeepSubnormals = SubnormalMode<false>;

// Calls `work(item, worker)` for each item, in parallel, with subnormal numbers flushed.
template <class Work>
void for_each_flushed(Executor& executor, int64_t items, double item_cost, const Work& work) {
  parallel_for(executor, items, item_cost, [&](Window window, int worker) {
    const FlushSubnormals flush;
    for (int64_t item = window.begin; item < window.end; ++item) work(item, worker);
  });
}

}  // namespace foveal
