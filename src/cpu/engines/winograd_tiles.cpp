#include "cpu/engines/winograd_tiles.hpp"

#include "cpu/engines/tile_choice.hpp"
#include "cpu/families.hpp"
#include "cpu/hardware.hpp"
#include "ops/quantized.hpp"

namespace foveal::cpu {

namespace {

// In nanoseconds: fetching a byte of weights that are packed already, and of others, and
// transforming one point of a vector of channels.
constexpr double packed_byte_cost = 0.03;
constexpr double unpacked_byte_cost = 0.11;
constexpr double point_cost = 1.35;
// A core of the servers that have AMX gets half as much from memory.
constexpr double server_memory_factor = 2;
// The share of the shorter of fetching and multiplying that the longer does not hide.
constexpr double exposed_share = 0.3;

// A block has so many tiles. Large weights are fetched again for each, so theirs grow even past
// the cache.
constexpr int64_t min_block = 12;
constexpr int64_t min_block_for_large_weights = 30;
constexpr int64_t max_tile_block = 48;

const Convolution& convolution_of(const Request& request) {
  return *ops::wrapped(request.op).as<Convolution>();
}

// An odd number of cache lines, or a tile's points would all fall into the same sets.
int64_t spread_over_cache(int64_t bytes) { return (ceil_div(bytes, cache_line) | 1) * cache_line; }

Patch patch_of(std::byte* data, DataType type, const ops::MapView& map, int64_t image,
               int64_t channel, int64_t top, int64_t left) {
  return {data + (image * map.batch_stride + channel) * size_of(type),
          type,
          map.stride[1],
          map.stride[2],
          map.size[1],
          map.size[2],
          top,
          left};
}

}  // namespace

int fastest_winograd_tile(const Request& request, const TileKernel& tiles) {
  const auto* op = ops::wrapped(request.op).as<Convolution>();
  const Shape& weights = request.inputs[in::weights].shape;
  if (op == nullptr || op->algorithm == ConvolutionAlgorithm::direct || weights.size() != 4 ||
      op->groups != 1 || weights[1] == 0 || weights[2] != 3 || weights[3] != 3) {
    return 1;
  }
  const ops::SlidingWindow axes = ops::sliding_window(*op, request.inputs);
  const auto fits = [](const ops::SlidingAxis& axis) {
    return axis.stride == 1 && axis.dilation == 1;
  };
  if (!fits(axes[1]) || !fits(axes[2])) return 1;
  if (op->algorithm == ConvolutionAlgorithm::winograd2) return 2;
  if (op->algorithm == ConvolutionAlgorithm::winograd4) return 4;
  const TileKernel& direct = tiles_for(request);
  if (direct.arithmetic == Arithmetic::f16 ||
      (!tiles.is_integer() && backend_of(request).precision() == Precision::strict)) {
    return 1;
  }

  // For one image. Neither the batch nor the threads count, since results must not depend on them.
  const double byte_cost =
      (request.inputs[in::weights].constant.present() ? packed_byte_cost : unpacked_byte_cost) *
      (direct.is_matrix_unit() ? server_memory_factor : 1);
  const auto time = [&](int side) {
    const TileKernel& own = side == 1 ? direct : tiles;
    const int64_t count = ceil_div(axes[1].output, side) * ceil_div(axes[2].output, side);
    const int64_t points = side == 1 ? 9 : (side + 2) * (side + 2);
    const int64_t vectors = ceil_div(weights[0], own.lanes);
    const int64_t steps = points * ceil_div(weights[1], own.max_step) * vectors;
    const double multiply = static_cast<double>(count) * static_cast<double>(steps) * own.step_cost;
    const double fetch =
        static_cast<double>(points * weights[1] * vectors * own.lanes * own.weight_element) *
        byte_cost;
    const int64_t transforms =
        side == 1 ? 0 : count * points * (ceil_div(weights[1], own.lanes * own.group) + vectors);
    return std::max(multiply, fetch) + exposed_share * std::min(multiply, fetch) +
           static_cast<double>(transforms) * point_cost;
  };
  return std::min({1, 2, 4}, [&](int a, int b) { return time(a) < time(b); });
}

WinogradTiles::WinogradTiles(Request& request, int tile_side, const TileKernel& tiles)
    : side(tile_side),
      points(int64_t{side + 2} * (side + 2)),
      axes(ops::sliding_window(convolution_of(request), request.inputs)),
      x(request.inputs[in::x], convolution_of(request).layout),
      out(request.outputs[0], convolution_of(request).layout),
      gemm(tiles, out.channels, x.channels),
      across(ceil_div(out.size[2], side)),
      x_type_(request.inputs[in::x].type),
      weights_type_(request.inputs[in::weights].type),
      out_type_(request.outputs[0].type),
      per_image_(across * ceil_div(out.size[1], side)),
      tile_stride_(round_up(x.channels * tiles.row_element, 4 * tiles.lanes)) {
  if (request.has(in::residual)) {
    residual_ = {request.inputs[in::residual], convolution_of(request).layout};
    residual_type_ = request.inputs[in::residual].type;
  }
  const int64_t max_tiles = std::clamp<int64_t>(
      l2_cache_bytes() / 2 / (points * (tile_stride_ + 4 * gemm.panel_width())),
      points_bytes() > l2_cache_bytes() ? min_block_for_large_weights : min_block, max_tile_block);
  const int64_t transforms = points * ceil_div(tile_stride_, 4 * tiles.lanes);
  split_ = WorkSplit(
      {1, x.batch * per_image_, gemm.panels(), max_tiles,
       static_cast<double>(points) * gemm.row_cost(), static_cast<double>(transforms) * point_cost,
       fetch_cost(points * gemm.panel_stride()), min_block},
      shares_of(request));
  row_offsets_ = grid_offsets(block_tiles(), 1);
  input_stride_ = spread_over_cache(block_tiles() * tile_stride_);
  product_stride_ = spread_over_cache(block_tiles() * 4 * gemm.panel_width());
  inputs_ = reserve<std::byte>(points * input_stride_, workers_of(request));
  products_ = reserve<std::byte>(points * product_stride_, workers_of(request));
}

void WinogradTiles::run(const RunContext& context) const {
  const std::byte* packed = weights.get(context);
  const TileKernel& tiles = gemm.tiles();
  split_.run(context.executor, [&](const WorkSplit::Task& task, int worker) {
    std::byte* inputs = inputs_.in(context, worker);
    std::byte* products = products_.in(context, worker);
    // Taking these from another core would cost more than transforming them again.
    for (int64_t tile = 0; !task.has_lines && tile < task.lines.size(); ++tile) {
      transform_input(input_patch(context, corner_of(task.lines.begin + tile)),
                      inputs + tile * tile_stride_, input_stride_ / tiles.row_element);
    }
    Block block{.row_offsets = row_offsets_.data(),
                .row_stride = tile_stride_,
                .rows = task.lines.size(),
                .epilogue = {tiles.is_integer() ? DataType::i32 : DataType::f32}};
    for (int64_t panel = task.units.begin; panel < task.units.end; ++panel) {
      block.columns = gemm.packed_width(panel);
      block.out_stride = 4 * block.columns;
      for (int64_t point = 0; point < points; ++point) {
        block.a = inputs + point * input_stride_;
        block.b = packed + panel_offset(panel) +
                  point * gemm.depth() * block.columns * tiles.weight_element;
        block.out = products + point * product_stride_;
        gemm.multiply(block);
      }
      transform_output(context, {task.lines, panel, packed, products, product_stride_ / 4}, worker);
    }
  });
}

Window WinogradTiles::first_weights(const Executor& executor, int worker) const {
  if (!weights.is_substituted()) return {};
  const Window panels = split_.first_units(executor, worker);
  return worth_prefetching(
      {panel_offset(panels.begin), std::min(panel_offset(panels.end), points_bytes())});
}

Gathering WinogradTiles::gathering_of(int64_t panel, const PackedWeights::Job& job,
                                      float* to) const {
  const Window filters = gemm.columns_of(panel);
  const int64_t depth = 9 * x.channels;
  return {.from = job.weights + filters.begin * depth * size_of(weights_type_),
          .type = weights_type_,
          .column_stride = depth,
          .depth_stride = 1,
          .columns = filters.size(),
          .order = {.channels = x.channels, .taps = 9, .tap_pitch = gemm.depth()},
          .to = to,
          .width = gemm.packed_width(panel)};
}

Patch WinogradTiles::input_patch(const RunContext& context, const Corner& corner) const {
  return patch_of(context.inputs[in::x].data, x_type_, x, corner.image, 0, axes[1].start(corner.y),
                  axes[2].start(corner.x));
}

Patch WinogradTiles::output_patch(const RunContext& context, const Corner& corner,
                                  int64_t filter) const {
  return patch_of(context.output(), out_type_, out, corner.image, filter, corner.y, corner.x);
}

Patch WinogradTiles::residual_patch(const RunContext& context, const Corner& corner,
                                    int64_t filter) const {
  if (residual_type_ == DataType::none) return {};
  return patch_of(context.inputs[in::residual].data, residual_type_, residual_, corner.image,
                  filter, corner.y, corner.x);
}

}  // namespace foveal::cpu
