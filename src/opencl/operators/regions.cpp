#include "foveal/ops/regions.hpp"

#include "core/strides.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/families.hpp"
#include "ops/roi_align.hpp"

namespace foveal::opencl {
namespace {

// A cache line of f32.
constexpr int64_t block_quads = 8;

// As in kernels/roi_align.cl.
struct Bins {
  Divisor quads;
  Divisor columns;
  Divisor rows;
  Divisor boxes;
  int64_t items;
};

template <class... Args>
void pool_regions(Recorder& recorder, const char* kernel, Layout layout, float spatial_scale,
                  const Args&... arguments) {
  const auto as_nchw = [&](const Array& array) { return array.as(ops::as_nchw(array, layout)); };
  Array x = as_nchw(recorder.input(0));
  const Array out = as_nchw(recorder.output());
  // Neighbouring work items take neighbouring channels. For many boxes, it pays to move those
  // together.
  const Dims channels_last = channels_last_order(4);
  if (x.strides[1] != 1 && 16 * out.elements() > x.elements()) {
    x = staged(recorder, x, packed_in_order(x, channels_last));
  }

  const std::string defines = one_type_define({x.type});
  const Array boxes = recorder.temporary({DataType::f32, {out.shape[0], 5}});
  recorder.launch({"roi_align", "read_boxes", defines}, out.shape[0], recorder.input(1), x.shape[0],
                  spatial_scale, ops::max_roi_coordinate, Plain{boxes}, LogFaults());
  const int64_t quads = ceil_div(out.shape[1], 4);
  const int64_t block = std::min(quads, block_quads);
  const Bins bins{block, out.shape[3], out.shape[2], out.shape[0],
                  out.elements() / out.shape[1] * round_up(quads, block)};
  recorder.launch({"roi_align", kernel, defines}, bins.items, bins, x, Plain{boxes}, out,
                  arguments...);
}

void record_roi_align(Recorder& recorder, const RoiAlign& op) {
  pool_regions(recorder, "roi_align", op.layout, op.spatial_scale, op.sampling_ratio, op.convention,
               op.mode == RoiMode::max);
}

void record_roi_pool(Recorder& recorder, const RoiPool& op) {
  pool_regions(recorder, "roi_pool", op.layout, op.spatial_scale);
}

}  // namespace

Implementations region_implementations() {
  return {recorded<RoiAlign, record_roi_align>("bins"), recorded<RoiPool, record_roi_pool>("bins")};
}

}  // namespace foveal::opencl
