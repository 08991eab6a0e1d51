#include "ops/grid_sample.hpp"

#include "cpu/families.hpp"
#include "cpu/kernels/grid_sample.hpp"

namespace foveal::cpu {

namespace {

GridAxis grid_axis(const GridSample& op, int64_t side, int64_t stride) {
  const auto size = static_cast<float>(side);
  GridAxis axis{
      static_cast<int32_t>(side), side > 1 ? static_cast<int32_t>(stride) : 0, 0, 1, 0, 1};
  if (op.normalized) {
    axis.shift = 1;
    axis.factor = op.align_corners ? 0.5f : size;
    axis.back = op.align_corners ? 0 : 1;
    axis.scale = op.align_corners ? size - 1 : 0.5f;
  }
  return axis;
}

// Finds the taps of a block of points once, and then applies them to every channel.
class GridSampleKernel final : public Kernel {
 public:
  explicit GridSampleKernel(Request& request) : kernels_(kernels_for<GridSampleKernels>(request)) {
    const auto& op = request.options<GridSample>();
    Argument& x = request.inputs[0];
    Argument& grid = request.inputs[1];
    Argument& out = request.outputs[0];
    // Planes that become planes are quicker to read as they are.
    by_pixel_ = ops::samples_by_pixel(x, grid.shape) && (x.strides[1] == 1 || out.strides[1] == 1);
    for (Argument* argument : {&x, &grid, &out}) want_f32(*argument);
    want_dense(grid);
    want_order(out, by_pixel_ ? channels_last_order(out.rank()) : identity_order(out.rank()));
    const Extent extent = extent_of(x);
    const bool has_small_offsets =
        (extent.end - extent.begin) / int64_t{sizeof(float)} <= INT32_MAX;
    if (!has_small_offsets || (by_pixel_ && x.strides[1] != 1)) {
      want_order(x, by_pixel_ ? channels_last_order(x.rank()) : identity_order(x.rank()));
    }

    const int64_t taps = ops::taps_of(op.interpolation);
    maps_ = {.rank = x.rank() - 2,
             .taps = taps,
             .run = !by_pixel_ && x.strides.back() == 1 && x.shape.back() >= taps ? taps : 1,
             .has_zeros = op.padding == GridPadding::zeros,
             .reflects = op.padding == GridPadding::reflection,
             .mirror = op.align_corners ? 0 : 0.5f,
             .max_position = ops::max_grid_position,
             .channels = x.shape[1],
             .channel_stride = x.strides[1]};
    for (int i = 0; i < maps_.rank; ++i) {
      maps_.axes[i] = grid_axis(op, x.shape.end()[-1 - i], x.strides.end()[-1 - i]);
      weights_per_point_ *= taps;
    }
    images_ = x.shape[0];
    image_stride_ = x.strides[0];
    points_ = out.shape.slice(2, out.rank()).product();

    // The taps stay in the first-level cache. But many planes would push each other out of the
    // second between blocks, so those get longer ones.
    constexpr int64_t few_planes = 4;
    const int64_t most_weights = by_pixel_ || maps_.channels <= few_planes ? 2048 : 32768;
    const int64_t blocks = std::max(ceil_div(points_ * weights_per_point_, most_weights),
                                    ceil_div(shares_of(request), images_));
    block_ = round_up(ceil_div(points_, blocks), lanes_of(isa_of(request)));
    offsets_ = reserve<int32_t>(block_ * weights_per_point_ / maps_.run, workers_of(request));
    weights_ = reserve<float>(block_ * weights_per_point_, workers_of(request));
  }

  void run(const RunContext& context) const override {
    const int64_t blocks = ceil_div(points_, block_);
    const double cost = static_cast<double>(block_ * weights_per_point_) *
                        (0.3 + static_cast<double>(maps_.channels) * (by_pixel_ ? 0.03 : 0.12));
    for_each_item(context.executor, images_ * blocks, cost, [&](int64_t item, int worker) {
      const int64_t image = item / blocks;
      const int64_t first = item % blocks * block_;
      const GridTaps taps{std::min(block_, points_ - first), weights_per_point_ / maps_.run,
                          offsets_.in(context, worker), weights_.in(context, worker)};
      kernels_.locate(maps_, context.input<float>(1) + (image * points_ + first) * maps_.rank,
                      taps);
      const float* x = context.input<float>(0) + image * image_stride_;
      float* out = context.output<float>() + image * points_ * maps_.channels;
      by_pixel_
          ? kernels_.blend_pixels(maps_, taps, x, out + first * maps_.channels, maps_.channels)
          : kernels_.blend_planes(maps_, taps, x, out + first, points_);
    });
  }

 private:
  const GridSampleKernels& kernels_;
  GridMaps maps_{};
  bool by_pixel_ = false;
  int64_t weights_per_point_ = 1;
  int64_t images_ = 0;
  int64_t image_stride_ = 0;
  int64_t points_ = 0;
  int64_t block_ = 0;
  Scratch<int32_t> offsets_;
  Scratch<float> weights_;
};

}  // namespace

Implementations grid_sample_implementations() {
  return {implement<GridSample, GridSampleKernel>("simd")};
}

}  // namespace foveal::cpu
