#pragma once

// The sum or the extreme of a sliding window, along one axis, in a time that hardly grows with the
// window. Nothing is subtracted, so sums do not drift, and an ∞ stays within its own windows.

#include "core/kernel.hpp"
#include "cpu/kernels/folds.hpp"

namespace foveal::cpu {

struct FoldSetup {
  Isa isa;
  int workers;
  FoldKind kind;
  DataType type;
};

// Down the rows, by van Herk's method. They are cut into blocks as high as the window, so a window
// is the end of one block and the start of the next.
class FoldDown {
 public:
  using Source = FunctionRef<const void*(int64_t)>;

  // For rows of up to `size` elements, and up to `results` windows.
  FoldDown(Kernel& owner, const FoldSetup& setup, int64_t window, int64_t size, int64_t results);

  // Of the window that begins at row `first`. A worker takes those of its `band` in order.
  void apply(const RunContext& context, int worker, Source source, int64_t first, Window band,
             void* out, int64_t size) const;

 private:
  const Fold& fold_;
  int64_t window_;
  bool is_direct_;
  int64_t pitch_;
  int64_t slots_;
  Scratch<std::byte> running_;
  Scratch<std::byte> ends_;
};

// Along a line. Each level folds four runs of the level before, and a few runs make up a window.
class FoldAcross {
 public:
  struct Parts {
    std::array<const void*, 64> rows;
    int64_t count = 0;
  };

  // A window's elements are `step` apart, and there are up to `size` results.
  FoldAcross(Kernel& owner, const FoldSetup& setup, int64_t window, int64_t step, int64_t size);

  // The rows whose fold is the result. `line` begins with the first window.
  Parts parts(const RunContext& context, int worker, const void* line, int64_t size) const;
  void apply(const RunContext& context, int worker, const void* line, void* out, int64_t size,
             float factor = 1) const;

 private:
  const Fold& fold_;
  bool may_overlap_;
  int64_t window_;
  int64_t step_;
  int64_t element_;
  int levels_ = 0;
  int64_t pitch_;
  Scratch<std::byte> lines_;
};

}  // namespace foveal::cpu
