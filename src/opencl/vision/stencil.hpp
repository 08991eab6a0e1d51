// Sums and other functions of the window around each pixel. Images have the axes H, W, C.
#pragma once

#include "opencl/recorder.hpp"
#include "tables/separable.hpp"

namespace foveal::opencl {

// As in kernels/image.cl.
struct Edges {
  vision::Border before;
  vision::Border after;
  float value;

  // The constant is the nearest that a pixel of this type can have.
  Edges(vision::Border border, double constant, DataType type);
};

// As in kernels/strips.cl.
inline constexpr int64_t strip_rows = 8;

// The work items of a kernel that takes an image by strips.
inline int64_t strips_of(const Array& image) {
  return ceil_div(image.shape[0], strip_rows) * (image.elements() / image.shape[0]);
}

// As in kernels/stencil.cl.
struct Tap {
  int32_t down;
  int32_t across;
  float weight = 1;
};

// As in kernels/folds.cl.
struct Stencil {
  // `high_halves` is a sum that drops the low 16 bits of each product across.
  enum class Fold : int32_t { floats, whole, high_halves, least, greatest };

  Edges edges;
  Fold fold = Fold::floats;
  float divisor = 1;
  float factor = 1;
  float offset = 0;
  int32_t bias = 0;
  int32_t limit = INT32_MAX;
  int32_t multiplier = 1;
  int32_t shift = 0;

  void finish_with(const FloatFinish& finish);
};

// The entries that are not 0.
std::vector<Tap> taps_of(const vision::Grid& grid);

void fold_taps(Recorder& recorder, const Array& image, const Array& out,
               const std::vector<Tap>& taps, const Stencil& how);

// The same for all the pixels of a rectangle, each with a weight of 1.
void fold_rectangle(Recorder& recorder, const Array& image, const Array& out, Size2D size,
                    const Stencil& how);

// The output's pixels are `step` apart in the image.
void filter_separably(Recorder& recorder, const Array& image, const Array& out,
                      const SeparableTaps& taps, const Edges& edges, int32_t step = 1);

void find_gradient(Recorder& recorder, const Array& image, const Array& dx, const Array& dy,
                   const ops::GradientTaps& taps, const Edges& edges, double divisor = 1);

// A size as OpenCL's int2.
inline std::array<int32_t, 2> pair_of(Size2D size) {
  return {static_cast<int32_t>(size.height), static_cast<int32_t>(size.width)};
}

}  // namespace foveal::opencl
