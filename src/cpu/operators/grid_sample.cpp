#include "ops/grid_sample.hpp"

#include "cpu/engines/copy.hpp"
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

// Finds the taps of blocks of points.
class GridLocator {
 public:
  GridLocator() = default;
  // `x` is as it will be read. With `in_runs`, that is across the points.
  GridLocator(Kernel& kernel, Request& request, const TensorInfo& x, bool in_runs)
      : locate_(kernels_for<GridSampleKernels>(request).locate) {
    const auto& op = request.options<GridSample>();
    Argument& grid = request.inputs[1];
    want_f32(grid);
    want_dense(grid);
    points_ = grid.shape.slice(1, grid.rank() - 1).product();
    const int64_t taps = ops::taps_of(op.interpolation);
    run_ = in_runs && x.strides.back() == 1 && x.shape.back() >= taps ? taps : 1;
    maps_ = {.rank = x.rank() - 2,
             .taps = taps,
             .has_zeros = op.padding == GridPadding::zeros,
             .reflects = op.padding == GridPadding::reflection,
             .mirror = op.align_corners ? 0 : 0.5f,
             .max_position = ops::max_grid_position};
    for (int i = 0; i < maps_.rank; ++i) {
      maps_.axes[i] = grid_axis(op, x.shape.end()[-1 - i], x.strides.end()[-1 - i]);
      weights_per_point_ *= taps;
    }

    // The taps stay in the first-level cache. But many planes would push each other out of the
    // second between blocks, so those get longer ones.
    constexpr int64_t few_planes = 4;
    const int64_t most_weights = in_runs && x.shape[1] > few_planes ? 32768 : 1024;
    const int64_t blocks = std::max(ceil_div(points_ * weights_per_point_, most_weights),
                                    ceil_div(shares_of(request), x.shape[0]));
    block_ = round_up(ceil_div(points_, blocks), lanes_of(isa_of(request)));
    offsets_ = kernel.reserve<int32_t>(block_ * weights_per_point_ / run_, workers_of(request));
    weights_ = kernel.reserve<float>(block_ * weights_per_point_, workers_of(request));
  }

  // Of one image.
  int64_t points() const { return points_; }
  int64_t block() const { return block_; }
  int64_t blocks() const { return ceil_div(points_, block_); }
  // Of a block, in nanoseconds, given what one tap costs over all channels.
  double cost(double blending) const {
    return static_cast<double>(block_ * weights_per_point_) * (0.15 + blending);
  }

  GridTaps taps(const RunContext& context, int worker, int64_t image, int64_t first) const {
    const GridTaps found{std::min(block_, points_ - first), weights_per_point_ / run_, run_,
                         offsets_.in(context, worker), weights_.in(context, worker)};
    locate_(maps_, context.input<float>(1) + (image * points_ + first) * maps_.rank, found);
    return found;
  }

 private:
  decltype(GridSampleKernels::locate) locate_ = nullptr;
  GridMaps maps_{};
  int64_t run_ = 1;
  int64_t weights_per_point_ = 1;
  int64_t points_ = 0;
  int64_t block_ = 0;
  Scratch<int32_t> offsets_;
  Scratch<float> weights_;
};

// In nanoseconds, for one tap of one channel.
constexpr double tap_cost_in_planes = 0.1;
constexpr double tap_cost_in_pixels = 0.03;

// Planes that become planes are not worth copying whole.
bool reads_whole_pixels(const Request& request) {
  const TensorInfo& x = request.inputs[0];
  return ops::samples_by_pixel(x, request.inputs[1].shape) &&
         (x.strides[1] == 1 || request.outputs[0].strides[1] == 1);
}

// Applies each block's taps to every channel: to whole pixels, or plane by plane.
class GridSampleKernel final : public LoopKernel {
 public:
  explicit GridSampleKernel(Request& request)
      : kernels_(kernels_for<GridSampleKernels>(request)), by_pixel_(reads_whole_pixels(request)) {
    Argument& x = request.inputs[0];
    Argument& out = request.outputs[0];
    const auto order = [&](int rank) {
      return by_pixel_ ? channels_last_order(rank) : identity_order(rank);
    };
    want_f32(x);
    want_f32(out);
    want_order(out, order(out.rank()));
    const Extent extent = extent_of(x);
    const bool has_small_offsets =
        (extent.end - extent.begin) / int64_t{sizeof(float)} <= INT32_MAX;
    if (!has_small_offsets || (by_pixel_ && x.strides[1] != 1)) want_order(x, order(x.rank()));
    x_ = x;
    locator_ = GridLocator(*this, request, x, !by_pixel_);
  }

  void run(const RunContext& context) const override {
    const int64_t channels = x_.shape[1];
    const int64_t points = locator_.points();
    const int64_t blocks = locator_.blocks();
    const double cost = locator_.cost(static_cast<double>(channels) *
                                      (by_pixel_ ? tap_cost_in_pixels : tap_cost_in_planes));
    for_each_item(context.executor, x_.shape[0] * blocks, cost, [&](int64_t item, int worker) {
      const int64_t image = item / blocks;
      const int64_t first = item % blocks * locator_.block();
      const GridTaps taps = locator_.taps(context, worker, image, first);
      const float* x = context.input<float>(0) + image * x_.strides[0];
      float* out = context.output<float>() + image * points * channels;
      if (by_pixel_) return kernels_.blend_pixels(taps, x, channels, out + first * channels);
      for (int64_t channel = 0; channel < channels; ++channel) {
        kernels_.blend_plane(taps, x + channel * x_.strides[1], out + channel * points + first);
      }
    });
  }

 private:
  const GridSampleKernels& kernels_;
  bool by_pixel_;
  TensorInfo x_;
  GridLocator locator_;
};

// For many planes that are densely sampled. A slab of them is interleaved in the cache, so that
// one load serves all.
class GridSampleSlabsKernel final : public LoopKernel {
 public:
  static bool accepts(const Request& request) {
    const Shape& x = request.inputs[0].shape;
    const Shape& out = request.outputs[0].shape;
    const int64_t pixels = x.slice(2, x.size()).product();
    constexpr int64_t max_pixels = 1 << 17;
    constexpr int64_t max_pixels_per_point = 4;
    return !reads_whole_pixels(request) && x[1] >= depth && pixels <= max_pixels &&
           pixels / max_pixels_per_point <= out.slice(2, out.size()).product();
  }

  explicit GridSampleSlabsKernel(Request& request)
      : blend_(kernels_for<GridSampleKernels>(request).blend_pixels),
        copy_(kernels_for<CopyKernels>(request).copy_plane),
        images_(request.inputs[0].shape[0]),
        channels_(request.inputs[0].shape[1]),
        pixels_(request.inputs[0].elements() / images_ / channels_),
        slab_(reserve<float>(pixels_ * depth, workers_of(request))) {
    for (Argument* argument : {&request.inputs[0], &request.outputs[0]}) {
      want_f32(*argument);
      want_dense(*argument);
    }
    TensorInfo slab = request.inputs[0];
    slab.shape[1] = depth;
    locator_ =
        GridLocator(*this, request, packed_in_order(slab, channels_last_order(slab.rank())), false);
    samples_ = reserve<float>(locator_.block() * depth, workers_of(request));
    parts_ = std::min(ceil_div(workers_of(request), images_ * ceil_div(channels_, depth)),
                      locator_.blocks());
  }

  void run(const RunContext& context) const override {
    const int64_t slabs = ceil_div(channels_, depth);
    const int64_t points = locator_.points();
    const double cost = locator_.cost(2 * depth * tap_cost_in_pixels) *
                        static_cast<double>(ceil_div(locator_.blocks(), parts_));
    for_each_item(context.executor, images_ * slabs * parts_, cost, [&](int64_t item, int worker) {
      const int64_t image = item / parts_ / slabs;
      const int64_t channel = item / parts_ % slabs * depth;
      const int64_t count = std::min(depth, channels_ - channel);
      const int64_t plane = image * channels_ + channel;
      float* slab = slab_.in(context, worker);
      float* samples = samples_.in(context, worker);
      copy_({pixels_, count, as_bytes(context.input<float>(0) + plane * pixels_), 1, pixels_,
             as_bytes(slab), depth, 1},
            sizeof(float));
      const Window blocks = Window{0, locator_.blocks()}.part(item % parts_, parts_);
      for (int64_t block = blocks.begin; block < blocks.end; ++block) {
        const int64_t first = block * locator_.block();
        const GridTaps taps = locator_.taps(context, worker, image, first);
        blend_(taps, slab, count, samples);
        copy_({count, taps.points, as_bytes(samples), 1, count,
               as_bytes(context.output<float>() + plane * points + first), points, 1},
              sizeof(float));
      }
    });
  }

 private:
  // A slab's pixel is a cache line.
  static constexpr int64_t depth = cache_line / sizeof(float);

  decltype(GridSampleKernels::blend_pixels) blend_;
  decltype(CopyKernels::copy_plane) copy_;
  int64_t images_;
  int64_t channels_;
  int64_t pixels_;
  int64_t parts_ = 1;
  Scratch<float> slab_;
  Scratch<float> samples_;
  GridLocator locator_;
};

}  // namespace

Implementations grid_sample_implementations() {
  return {implement<GridSample, GridSampleSlabsKernel>("slabs", GridSampleSlabsKernel::accepts),
          implement<GridSample, GridSampleKernel>("simd")};
}

}  // namespace foveal::cpu
