// Winograd's F(m×m, 3×3): the map is cut into tiles of m × m outputs, and a tile's (m + 2)² points
// each take one GEMM over the channels. F(4,3) does a quarter of the direct multiplications, on
// weights that are four times as large. A task takes a block of tiles through all three steps, so
// that the transformed data never leaves the cache.

#include "cpu/kernels/winograd.hpp"

#include <bit>

#include "core/subnormals.hpp"
#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/gemm.hpp"
#include "cpu/engines/packed_weights.hpp"
#include "cpu/families.hpp"
#include "cpu/hardware.hpp"

namespace foveal::cpu {

namespace {

// The outputs per side of the fastest tile, where 1 is the direct convolution.
int fastest_tile(const Request& request) {
  const auto& op = request.options<Convolution>();
  const Shape& weights = request.inputs[in::weights].shape;
  if (op.algorithm == ConvolutionAlgorithm::direct || weights.size() != 4 || op.groups != 1 ||
      weights[1] == 0 || weights[2] != 3 || weights[3] != 3) {
    return 1;
  }
  const ops::SlidingWindow axes = ops::sliding_window(op, request.inputs);
  const auto fits = [](const ops::SlidingAxis& axis) {
    return axis.stride == 1 && axis.dilation == 1;
  };
  if (!fits(axes[1]) || !fits(axes[2])) return 1;
  if (op.algorithm == ConvolutionAlgorithm::winograd2) return 2;
  if (op.algorithm == ConvolutionAlgorithm::winograd4) return 4;

  // Cycles for one image. Neither the batch nor the threads count, since results must not depend on
  // them.
  const int64_t lanes = lanes_of(isa_of(request));
  const auto inputs = static_cast<double>(weights[1]);
  const auto input_vectors = static_cast<double>(ceil_div(weights[1], lanes));
  const auto output_vectors = static_cast<double>(ceil_div(weights[0], lanes));
  const bool constant = request.inputs[in::weights].constant.present();
  const auto cycles = [&](int tile) {
    const auto tiles =
        static_cast<double>(ceil_div(axes[1].output, tile) * ceil_div(axes[2].output, tile));
    const double points = tile == 1 ? 9 : (tile + 2) * (tile + 2);
    const double multiply = tiles * points * inputs * output_vectors / 2;
    const double fetch =
        points * inputs * output_vectors * static_cast<double>(lanes) * (constant ? 0.4 : 1.5);
    const double transform =
        tile == 1 ? 0 : tiles * points * (input_vectors + output_vectors) * 4.5;
    return std::max(multiply, fetch) + 0.3 * std::min(multiply, fetch) + transform;
  };
  return std::min({1, 2, 4}, [&](int a, int b) { return cycles(a) < cycles(b); });
}

template <int Tile>
bool prefers(const Request& request) {
  return fastest_tile(request) == Tile;
}

template <int Tile>
class WinogradConvolution final : public Kernel {
 public:
  explicit WinogradConvolution(Request& request)
      : setup_(request),
        x_(want_channels_last(request.inputs[in::x], setup_.op.layout)),
        transforms_(Tile == 4 ? kernels_for<WinogradKernels>(request).f4
                              : kernels_for<WinogradKernels>(request).f2),
        gemm_(isa_of(request), setup_.out.channels, {{0, x_.channels}}),
        across_(ceil_div(setup_.out.size[2], Tile)),
        per_image_(across_ * ceil_div(setup_.out.size[1], Tile)),
        tile_stride_(round_up(x_.channels, lanes_of(isa_of(request)))) {
    const int64_t weights = points * x_.channels * gemm_.packed_columns();
    const int64_t cache = l2_cache_bytes() / 4;
    // Large weights are fetched again for each block, so blocks grow even past the cache.
    const int64_t max_tiles = std::clamp<int64_t>(
        cache / 2 / (points * (tile_stride_ + gemm_.panel_width())), weights > cache ? 30 : 12, 48);
    const int workers = workers_of(request);
    split_ = WorkSplit({1, x_.batch * per_image_, gemm_.panels(), max_tiles,
                        points * gemm_.row_cost(), 0.07 * static_cast<double>(points * x_.channels),
                        fetch_cost(points * x_.channels * gemm_.panel_width())},
                       shares_of(request));
    row_offsets_ = grid_offsets(split_.band_lines(), tile_stride_);
    input_stride_ = spread_over_cache(split_.band_lines() * tile_stride_);
    product_stride_ = spread_over_cache(split_.band_lines() * gemm_.panel_width());
    inputs_ = reserve<float>(points * input_stride_, workers);
    products_ = reserve<float>(points * product_stride_, workers);
    weights_ = PackedWeights(*this, request,
                             {.key = {"winograd", {Tile}},
                              .weights = in::weights,
                              .scale = in::scale,
                              .size = weights + weights / points,
                              .parts = gemm_.panels(),
                              .pack = [this](auto... arguments) { pack(arguments...); }});
  }

  void run(const RunContext& context) const override {
    const float* weights = weights_.get(context);
    for_each_flushed(
        context.executor, split_.tasks(), split_.task_cost(),
        [&](int64_t task, int worker) { convolve(context, split_[task], weights, worker); });
  }

 private:
  static constexpr int points = (Tile + 2) * (Tile + 2);

  // An odd number of cache lines, or a tile's points would all fall into the same sets.
  static int64_t spread_over_cache(int64_t floats) { return (ceil_div(floats, 16) | 1) * 16; }

  int64_t packed_offset(int64_t panel) const {
    return points * x_.channels * gemm_.columns_of(panel).begin;
  }

  // The signs are seldom read, so they come after all the points.
  int64_t signs_offset(int64_t panel) const {
    return x_.channels * (points * gemm_.packed_columns() + gemm_.columns_of(panel).begin);
  }

  void pack(int64_t panel, const float* weights, const float* scale, float* packed) const {
    const Window filters = gemm_.columns_of(panel);
    const int64_t depth = 9 * x_.channels;
    float* signs = packed + signs_offset(panel);
    packed += packed_offset(panel);
    gemm_.pack({.from = weights + filters.begin * depth,
                .column_stride = depth,
                .depth_stride = 1,
                .columns = filters.size(),
                .depth = depth,
                .taps = 9,
                .scale = scale != nullptr ? scale + filters.begin : nullptr,
                .factor = 1,
                .to = packed});
    transforms_.weights(packed, x_.channels * gemm_.packed_width(panel), packed, signs);
  }

  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  Corner corner_of(int64_t tile) const {
    return {tile / per_image_, tile % per_image_ / across_ * Tile, tile % across_ * Tile};
  }

  Patch<const float> input_patch(const RunContext& context, const Corner& corner) const {
    return {.image = context.input<float>(in::x) + corner.image * x_.batch_stride,
            .row_stride = x_.stride[1],
            .pixel_stride = x_.stride[2],
            .height = x_.size[1],
            .width = x_.size[2],
            .top = setup_.axes[1].start(corner.y),
            .left = setup_.axes[2].start(corner.x)};
  }

  void convolve(const RunContext& context, const WorkSplit::Task& task, const float* weights,
                int worker) const {
    float* inputs = inputs_.in(context, worker);
    float* products = products_.in(context, worker);
    const Window tiles = task.lines;
    for (int64_t i = 0; i < tiles.size(); ++i) {
      transforms_.input(input_patch(context, corner_of(tiles.begin + i)), x_.channels,
                        inputs + i * tile_stride_, input_stride_);
    }
    for (int64_t panel = task.units.begin; panel < task.units.end; ++panel) {
      const Window filters = gemm_.columns_of(panel);
      const int64_t width = gemm_.packed_width(panel);
      for (int64_t point = 0; point < points; ++point) {
        gemm_.multiply({.a = inputs + point * input_stride_,
                        .row_offsets = row_offsets_.data(),
                        .rows = tiles.size(),
                        .b = weights + packed_offset(panel) + point * x_.channels * width,
                        .columns = width,
                        .out = products + point * product_stride_,
                        .out_stride = width});
      }
      const WinogradFilters packed{weights + packed_offset(panel), weights + signs_offset(panel),
                                   width, x_.channels * width};
      for (int64_t i = 0; i < tiles.size(); ++i) {
        write_tile(context, corner_of(tiles.begin + i), filters, packed, products + i * width);
      }
    }
  }

  void write_tile(const RunContext& context, const Corner& corner, Window filters,
                  const WinogradFilters& packed, const float* products) const {
    const int64_t height = setup_.out.size[1];
    const int64_t width = setup_.out.size[2];
    const Epilogue& epilogue = setup_.epilogue;
    const Patch<const float> residual{setup_.residual_at(context, corner.image, 0, filters.begin),
                                      width * setup_.residual_stride,
                                      setup_.residual_stride,
                                      height,
                                      width,
                                      corner.y,
                                      corner.x};
    const Patch<float> out{setup_.out_at(context, corner.image, 0, filters.begin),
                           width * setup_.out_stride,
                           setup_.out_stride,
                           height,
                           width,
                           corner.y,
                           corner.x};
    const WinogradEpilogue in_registers{setup_.bias(context, filters.begin), residual,
                                        epilogue.low(), epilogue.high()};
    for (uint32_t unwritten =
             transforms_.output(products, product_stride_, filters.size(), in_registers, out);
         unwritten != 0; unwritten &= unwritten - 1) {
      const int64_t first = std::countr_zero(unwritten) * gemm_.lanes();
      transforms_.direct(input_patch(context, corner), x_.channels, packed, first,
                         std::min(gemm_.lanes(), filters.size() - first), in_registers, out);
    }
    for (int64_t y = corner.y; y < std::min(corner.y + Tile, height); ++y) {
      epilogue.finish(out.image + (y * width + corner.x) * out.pixel_stride,
                      std::min<int64_t>(Tile, width - corner.x), filters.size(), out.pixel_stride);
    }
  }

  ConvolutionSetup setup_;
  ops::MapView x_;
  WinogradTransforms transforms_;
  Gemm gemm_;
  // Tiles per row and per image.
  int64_t across_;
  int64_t per_image_;
  // The transformed inputs and the products are [point][tile][channel].
  int64_t tile_stride_;
  int64_t input_stride_ = 0;
  int64_t product_stride_ = 0;
  WorkSplit split_;
  std::vector<int64_t> row_offsets_;
  Scratch<float> inputs_;
  Scratch<float> products_;
  PackedWeights weights_;
};

}  // namespace

Implementations winograd_implementations() {
  return {implement<Convolution, WinogradConvolution<4>>("winograd F(4,3)", prefers<4>),
          implement<Convolution, WinogradConvolution<2>>("winograd F(2,3)", prefers<2>)};
}

}  // namespace foveal::cpu
