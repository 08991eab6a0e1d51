#pragma once

#include "cpu/kernels/vision/linear.hpp"
#include "cpu/vision/lines.hpp"
#include "cpu/vision/picker.hpp"
#include "tables/axis_taps.hpp"

namespace foveal::cpu {

// Makes one row at a time: down into a line of floats, and then across it with permutes.
class Resampler {
 public:
  Resampler(RowKernel& owner, const ImageShape& image, DataType type, const vision::Resize& op,
            bool antialias = false);

  Window needs(Window rows) const {
    return {down_.first[rows.begin], down_.first[rows.end - 1] + down_.taps};
  }
  // The most rows that one output row reads.
  int64_t taps_down() const { return down_.taps; }
  // In nanoseconds.
  double row_cost() const;
  void apply(const Band& band, RowSource source, int64_t y, const FloatFinish& finish,
             void* out) const;

 private:
  const LinearKernels& kernels_;
  DataType type_;
  int64_t input_size_;
  int64_t output_size_;
  AxisTaps down_;
  std::vector<int32_t> bases_;
  std::vector<int32_t> offsets_;
  std::vector<float> weights_;
  ResampleTable across_{};
  // Where the taps leave most pixels out, those that they read are first copied together.
  std::optional<PixelPicker> picker_;
  int64_t picked_pitch_ = 0;
  Scratch<std::byte> picked_;
  Scratch<float> line_;
  Scratch<const void*> rows_;
  Scratch<float> row_weights_;
};

}  // namespace foveal::cpu
