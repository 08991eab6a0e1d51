#include "cpu/kernels/vision/camera.hpp"

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

// Most cameras are not turned and have no k4 to k6, which spares both divisions.
template <bool Divides>
void distort_row(const LensTable& given, float row, float* map_x, float* map_y, int64_t size) {
  const LensTable lens = given;
  const float* const k = lens.distortion;
  const float starts[] = {lens.to_ray[1] * row + lens.to_ray[2],
                          lens.to_ray[4] * row + lens.to_ray[5],
                          lens.to_ray[7] * row + lens.to_ray[8]};
  const Floats one = splat(1);
  cover<lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Floats column = hn::Iota(floats, 0) + splat(static_cast<float>(i));
    const auto ray = [&](int axis) FOVEAL_INLINE {
      return hn::MulAdd(column, splat(lens.to_ray[3 * axis]), splat(starts[axis]));
    };
    const Floats per_depth = Divides ? one / ray(2) : one;
    const Floats x = ray(0) * per_depth;
    const Floats y = ray(1) * per_depth;
    const Floats r2 = hn::MulAdd(x, x, y * y);
    const auto series = [&](float a, float b, float c) FOVEAL_INLINE {
      return hn::MulAdd(hn::MulAdd(hn::MulAdd(splat(c), r2, splat(b)), r2, splat(a)), r2, one);
    };
    Floats gain = series(k[0], k[1], k[4]);
    if constexpr (Divides) gain /= series(k[5], k[6], k[7]);
    // The tangential terms are a share of x and y, and a share of r², like the thin prism's.
    gain = hn::MulAdd(splat(2 * k[2]), y, hn::MulAdd(splat(2 * k[3]), x, gain));
    const Floats u = hn::MulAdd(x, gain, r2 * hn::MulAdd(splat(k[9]), r2, splat(k[3] + k[8])));
    const Floats v = hn::MulAdd(y, gain, r2 * hn::MulAdd(splat(k[11]), r2, splat(k[2] + k[10])));
    const float* const m = lens.to_pixel;
    put(hn::MulAdd(u, splat(m[0]), hn::MulAdd(v, splat(m[1]), splat(m[2]))), floats, map_x + i,
        count);
    put(hn::MulAdd(v, splat(m[4]), splat(m[5])), floats, map_y + i, count);
  });
}

void map_row(const LensTable& lens, float row, float* map_x, float* map_y, int64_t size) {
  const float* const k = lens.distortion;
  const bool divides = lens.to_ray[6] != 0 || lens.to_ray[7] != 0 || lens.to_ray[8] != 1 ||
                       k[5] != 0 || k[6] != 0 || k[7] != 0;
  (divides ? distort_row<true> : distort_row<false>)(lens, row, map_x, map_y, size);
}

constexpr CameraKernels table = {map_row};

}  // namespace

template <Isa isa>
const CameraKernels& CameraKernels::compiled() {
  return table;
}
template const CameraKernels& CameraKernels::compiled<this_isa>();

}  // namespace foveal::cpu
