#include "cpu/kernels/boxes.hpp"

#include "cpu/kernels/simd.hpp"

namespace foveal::cpu {

namespace {

void prior_row(const PriorRow& given) {
  const PriorRow row = given;
  const Floats shift = hn::OddEven(splat(row.y), zeros());
  const Floats variances = hn::LoadDup128(floats, row.variances);
  for_each_vector(row.size, [&](int64_t i, auto count) FOVEAL_INLINE {
    store(clamp(load(row.first_row + i, count) + shift, splat(row.low), splat(row.high)),
          row.boxes_out + i, count);
    store(variances, row.variances_out + i, count);
  });
}

bool overlaps_any(const float* box, const BoxColumns& others, float threshold) {
  const Floats area = splat((box[2] - box[0]) * (box[3] - box[1]));
  for (int64_t i = 0; i < others.count; i += lanes) {
    // The lanes past the end hold empty boxes, which overlap nothing.
    const int64_t count = lesser(others.count - i, lanes);
    Floats shared = splat(1);
    Floats other_area = splat(1);
    FOVEAL_UNROLL
    for (int axis = 0; axis < 2; ++axis) {
      const Floats low = load(others.corner[axis] + i, count);
      const Floats high = load(others.corner[axis + 2] + i, count);
      shared *=
          at_least(hn::Min(high, splat(box[axis + 2])) - hn::Max(low, splat(box[axis])), zeros());
      other_area *= high - low;
    }
    if (!hn::AllFalse(floats, shared / (area + other_area - shared) > splat(threshold))) {
      return true;
    }
  }
  return false;
}

constexpr BoxKernels table = {prior_row, overlaps_any};

}  // namespace

template <Isa isa>
const BoxKernels& BoxKernels::compiled() {
  return table;
}
template const BoxKernels& BoxKernels::compiled<this_isa>();

}  // namespace foveal::cpu
