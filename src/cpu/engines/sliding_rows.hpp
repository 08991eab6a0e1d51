#pragma once

#include "core/kernel.hpp"
#include "cpu/kernels/sliding.hpp"
#include "ops/sliding_window.hpp"

namespace foveal::cpu {

// The sliding-window engine, behind depthwise convolution and pooling. Its work item is one output
// row of a block of channels. It finds the input rows under that row, and the kernel does the rest.
class SlidingRows {
 public:
  struct Item {
    // Complete, but for its output.
    SlidingRow row;
    int64_t image;
    // Its depth and height in the output, and its first pixel's number.
    int64_t slice;
    int64_t line;
    int64_t pixel;
    int64_t channel;
    // For each input row: the number of its first tap, and of its first pixel.
    const int64_t* first_taps;
    const int64_t* first_pixels;
  };

  SlidingRows() = default;
  // The map is the first input, and its channels must be contiguous.
  SlidingRows(Kernel& kernel, int workers, const ops::MapView& x, DataType type,
              const ops::SlidingWindow& axes);

  // As the kernel sees them: a 1-D map is transposed from a column into a row.
  const ops::SlidingWindow& axes() const { return axes_; }
  int64_t items() const { return x_.batch * axes_[0].output * axes_[1].output * channel_blocks_; }
  double item_cost() const;
  Item item(const RunContext& context, int64_t index, int worker) const;

 private:
  ops::MapView x_;
  int64_t element_ = 4;
  ops::SlidingWindow axes_;
  int64_t channel_block_ = 0;
  int64_t channel_blocks_ = 0;
  Scratch<int64_t> tables_;
};

}  // namespace foveal::cpu
