#include "ops/grid_sample.hpp"

#include "opencl/engines/copy.hpp"
#include "opencl/families.hpp"

namespace foveal::opencl {
namespace {

// As Sampling in the kernel.
struct GridSampling {
  int32_t padding;
  int32_t align_corners;
  int32_t normalized;
  float max_position;
};

void record_grid_sample(Recorder& recorder, const GridSample& op) {
  const Array x = recorder.input(0);
  const Array given = recorder.input(1);
  const int64_t rank = given.shape.back();
  const int64_t points = given.shape.slice(1, given.rank() - 1).product();
  const Array grid = reshaped(recorder, given, {x.shape[0], points, rank});
  const Array out = reshaped_result(recorder, recorder.output(), {x.shape[0], x.shape[1], points});
  const Array maps = x.with_axes({x.shape[0], x.shape[1], 1}, {x.strides[0], x.strides[1], 0});
  const Walk walk = walk_sharing({out, maps, grid.picked(2, 0).unsqueezed(1)}, 2);
  recorder.launch({"grid_sample", "grid_sample",
                   fmt::format(" -DTAPS={} -DRANK={}", ops::taps_of(op.interpolation), rank)},
                  walk.items, walk, out, x, grid,
                  GridSampling{static_cast<int32_t>(op.padding), op.align_corners, op.normalized,
                               ops::max_grid_position});
}

}  // namespace

Implementations grid_sample_implementations() {
  return {recorded<GridSample, record_grid_sample>("points")};
}

}  // namespace foveal::opencl
