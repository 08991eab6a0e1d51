#pragma once

#include "core/kernel.hpp"
#include "cpu/kernels/reduce.hpp"
#include "cpu/kernels/tiles/tiles.hpp"

namespace foveal::cpu {

// The scales by which a DynamicProduct quantizes its input: one for each sample, which is the whole
// tensor, an image, or a row.
class RowRanges {
 public:
  // Has the input staged unless each sample is contiguous.
  static void stage(Request& request);

  RowRanges(Kernel& kernel, const Request& request);

  // Before the work is shared out.
  const RowScale* measure(const RunContext& context) const;
  // Of the input's element at that offset.
  int64_t sample_at(int64_t offset) const { return offset / std::max<int64_t>(sample_size_, 1); }
  bool has_one_per_row() const { return has_one_per_row_; }

 private:
  const ReduceKernels& kernels_;
  bool has_one_per_row_ = false;
  int64_t sample_size_ = 0;
  int64_t samples_ = 1;
  int64_t pieces_ = 1;
  Scratch<Bounds> bounds_;
  Scratch<RowScale> scales_;
};

}  // namespace foveal::cpu
