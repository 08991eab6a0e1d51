#pragma once

#include <optional>

#include "cpu/kernels/vision/linear.hpp"
#include "cpu/vision/lines.hpp"
#include "ops/vision/taps.hpp"
#include "tables/separable.hpp"

namespace foveal::cpu {

// Makes one row at a time: down into a line, and then across it. It keeps nothing between rows.
class SeparableFilter {
 public:
  SeparableFilter(RowKernel& owner, const ImageShape& image, DataType from, DataType to,
                  const SeparableTaps& taps, Edges edges);

  void apply(const Band& band, RowSource source, int64_t y, void* out) const {
    sum_across(band, sum_down(band, source, y), out);
  }
  // Its two passes. Filters with the same taps down, and as many across, can share the first.
  const std::byte* sum_down(const Band& band, RowSource source, int64_t y) const;
  void sum_across(const Band& band, const std::byte* line, void* out) const;

 private:
  const LinearKernels& kernels_;
  int64_t size_;
  DataType from_;
  SeparablePlan plan_;
  RowWindow rows_;
  Lines line_;
  Scratch<const void*> shifted_;
};

// dx and dy, a row at a time.
class GradientFilter {
 public:
  GradientFilter(RowKernel& owner, const ImageShape& image, DataType from, DataType to,
                 const ops::GradientTaps& taps, Edges edges, double divisor = 1);

  // Call it at the start of each band.
  void forget(const Band& band) const;
  void apply(const Band& band, RowSource source, int64_t y, void* dx, void* dy) const;

 private:
  const LinearKernels& kernels_;
  ImageShape image_;
  ops::Taps smoothing_;
  // Either this, for 3×3 on bytes, or the two filters.
  std::optional<LineWindow> window_;
  std::vector<SeparableFilter> filters_;
};

}  // namespace foveal::cpu
