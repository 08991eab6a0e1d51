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

// These two are as in kernels/stencil.cl.
struct Tap {
  int32_t down;
  int32_t across;
  float weight = 1;
};

struct Stencil {
  enum class Arithmetic : int32_t { floats, whole, high_halves };

  Edges edges;
  Arithmetic arithmetic = Arithmetic::floats;
  int32_t step_down = 1;
  int32_t step_across = 1;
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

// Launches one of the kernels that take a list of taps.
template <class... Args>
void apply_taps(Recorder& recorder, const char* kernel, const Array& image, const Array& out,
                const std::vector<Tap>& taps, const Stencil& how, const Args&... arguments) {
  const Array list = recorder.constant(
      Tensor::view(reinterpret_cast<const int32_t*>(taps.data()), {3 * std::ssize(taps)}));
  recorder.launch({"stencil", kernel}, out.elements(), image, out, Plain{list},
                  static_cast<int32_t>(taps.size()), how, arguments...);
}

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
