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

struct Overlap {
  Floats both;
  Floats either;
};

// The lanes past the end hold empty boxes, which overlap nothing.
HWY_INLINE Overlap overlap_of(const float* box, const BoxColumns& others, int64_t i, auto count) {
  Floats shared[2];
  Floats sides[2];
  FOVEAL_UNROLL
  for (int axis = 0; axis < 2; ++axis) {
    const Floats low = load(others.corner[axis] + i, count);
    const Floats high = load(others.corner[axis + 2] + i, count);
    shared[axis] =
        at_least(hn::Min(high, splat(box[axis + 2])) - hn::Max(low, splat(box[axis])), zeros());
    sides[axis] = high - low;
  }
  const Floats both = shared[0] * shared[1];
  return {both, splat((box[2] - box[0]) * (box[3] - box[1])) + sides[0] * sides[1] - both};
}

bool overlaps_any(const float* box, const BoxColumns& others, float threshold) {
  const auto exceeds = [&](int64_t i, auto count) FOVEAL_INLINE {
    const auto [both, either] = overlap_of(box, others, i, count);
    // Only near the threshold does the division's rounding matter.
    return !hn::AllFalse(floats, both > either * splat(0.99f * threshold)) &&
           !hn::AllFalse(floats, both / either > splat(threshold));
  };
  int64_t i = 0;
  for (; i + lanes <= others.count; i += lanes) {
    if (exceeds(i, Whole{})) return true;
  }
  return i < others.count && exceeds(i, others.count - i);
}

void overlaps(const float* box, const BoxColumns& others, float* out) {
  for_each_vector(others.count, [&](int64_t i, auto count) FOVEAL_INLINE {
    const auto [both, either] = overlap_of(box, others, i, count);
    store(both / either, out + i, count);
  });
}

void region_maximum(const MapRegion& given, float* out) {
  const MapRegion region = given;
  for_each_vector(region.channels, [&](int64_t c, auto count) FOVEAL_INLINE {
    Floats best = splat(-infinity);
    for (int64_t y = 0; y < region.rows; ++y) {
      for (int64_t x = 0; x < region.columns; ++x) {
        best = maximum(
            best, load(region.first + y * region.row_stride + x * region.column_stride + c, count));
      }
    }
    store(best, out + c, count);
  });
}

constexpr BoxKernels table = {prior_row, overlaps_any, overlaps, region_maximum};

}  // namespace

template <Isa isa>
const BoxKernels& BoxKernels::compiled() {
  return table;
}
template const BoxKernels& BoxKernels::compiled<this_isa>();

}  // namespace foveal::cpu
