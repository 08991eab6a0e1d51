#include "cpu/kernels/vision/flow.hpp"

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

void load_patch(const uint8_t* pixels, int64_t pixel_stride, int64_t rows, float* patch,
                int64_t stride) {
  for (int64_t y = 0; y < rows; ++y) {
    cover<lanes>(stride, [&](int64_t x, auto count) FOVEAL_INLINE {
      store(widen<float>(pixels + y * pixel_stride + x, count), patch + y * stride + x);
    });
  }
}

HWY_INLINE Floats shifted(const float* patch, int64_t stride, float down, float across) {
  const auto row = [&](const float* from) FOVEAL_INLINE {
    return hn::MulAdd(load(from + 1) - load(from), splat(across), load(from));
  };
  const Floats upper = row(patch);
  return hn::MulAdd(row(patch + stride) - upper, splat(down), upper);
}

HWY_INLINE void add_up(const Floats (&vectors)[3], float (&sums)[3]) {
  for (int i = 0; i < 3; ++i) sums[i] = hn::GetLane(hn::SumOfLanes(floats, vectors[i]));
}

void describe(float* patch, float down, float across, const float* weights, const FlowWindow& given,
              float (&sums)[3]) {
  const FlowWindow window = given;
  const int64_t stride = window.stride;
  for (int64_t i = 0; i < window.size + 2 * stride; i += lanes) {
    store(shifted(patch + i, stride, down, across), patch + i);
  }
  Floats totals[] = {zeros(), zeros(), zeros()};
  for (int64_t i = 0; i < window.size; i += lanes) {
    const auto at = [&](int y, int x) FOVEAL_INLINE { return load(patch + i + y * stride + x); };
    const auto scharr = [&](Floats sides, Floats middle) FOVEAL_INLINE {
      return hn::MulAdd(sides, splat(3.0f / 32), middle * splat(10.0f / 32)) * load(weights + i);
    };
    const Floats falling = at(2, 2) - at(0, 0);
    const Floats rising = at(0, 2) - at(2, 0);
    const Floats dx = scharr(falling + rising, at(1, 2) - at(1, 0));
    const Floats dy = scharr(falling - rising, at(2, 1) - at(0, 1));
    store(at(1, 1), window.values + i);
    store(dx, window.dx + i);
    store(dy, window.dy + i);
    totals[0] = hn::MulAdd(dx, dx, totals[0]);
    totals[1] = hn::MulAdd(dx, dy, totals[1]);
    totals[2] = hn::MulAdd(dy, dy, totals[2]);
  }
  add_up(totals, sums);
}

void compare(const float* patch, float down, float across, const FlowWindow& window,
             float (&sums)[3]) {
  Floats totals[] = {zeros(), zeros(), zeros()};
  for (int64_t i = 0; i < window.size; i += lanes) {
    const Floats difference =
        shifted(patch + i, window.stride, down, across) - load(window.values + i);
    totals[0] = hn::MulAdd(difference, load(window.dx + i), totals[0]);
    totals[1] = hn::MulAdd(difference, load(window.dy + i), totals[1]);
    totals[2] = hn::MulAdd(hn::Abs(difference), load(window.mask + i), totals[2]);
  }
  add_up(totals, sums);
}

constexpr FlowKernels table = {load_patch, describe, compare};

}  // namespace

template <Isa isa>
const FlowKernels& FlowKernels::compiled() {
  return table;
}
template const FlowKernels& FlowKernels::compiled<this_isa>();

}  // namespace foveal::cpu
