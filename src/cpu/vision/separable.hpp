#pragma once

#include <optional>

#include "cpu/kernels/vision/linear.hpp"
#include "cpu/vision/lines.hpp"
#include "ops/vision/taps.hpp"

namespace foveal::cpu {

// Σ down × across × pixel / divisor + offset.
struct SeparableTaps {
  ops::Taps down;
  ops::Taps across;
  double divisor = 1;
  double offset = 0;
  // The taps are whole and not negative, the divisor is their sum, and halves round up.
  bool is_mean = false;

  static SeparableTaps mean(ops::Taps down, ops::Taps across);
};

// How bytes can be filtered in 16-bit arithmetic.
struct WordPlan {
  WordFinish finish;
  // Where the sums would not fit, the first pass has 8 bits of fraction, and the second keeps the
  // high halves of its products.
  bool is_approximate = false;

  static std::optional<WordPlan> of(const SeparableTaps& taps, DataType from, DataType to);
};

// None if 16 bits cannot give the exact mean of so many bytes.
std::optional<WordFinish> exact_mean(int64_t divisor);
FloatFinish float_finish(DataType type, double divisor, double offset);

// Makes one row at a time: down into a line, and then across it. It keeps nothing between rows.
class SeparableFilter {
 public:
  SeparableFilter(RowKernel& owner, const ImageShape& image, DataType from, DataType to,
                  const SeparableTaps& taps, Edges edges);

  void apply(const Band& band, RowSource source, int64_t y, void* out) const;

 private:
  // The taps of one axis, without the zeros.
  struct Pass {
    std::vector<int64_t> offsets;
    std::vector<float> floats;
    std::vector<uint16_t> words;
    double sum = 0;
    WordProduct product = WordProduct::ones;

    // With `total`, the taps are scaled to that sum.
    Pass(const ops::Taps& taps, double total);
  };

  Edges edges_of_sums(Edges edges) const;

  const LinearKernels& kernels_;
  int64_t size_;
  DataType from_;
  std::optional<WordPlan> plan_;
  FloatFinish finish_;
  Pass down_;
  Pass across_;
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
