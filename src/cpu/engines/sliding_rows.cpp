#include "cpu/engines/sliding_rows.hpp"

namespace foveal::cpu {

SlidingRows::SlidingRows(Kernel& kernel, int workers, const ops::MapView& x, DataType type,
                         const ops::SlidingWindow& axes)
    : x_(x), element_(size_of(type)), axes_(axes) {
  if (axes_[2].input == 1 && axes_[2].output == 1 && axes_[2].window == 1 &&
      !axes_[2].is_padded()) {
    std::swap(axes_[1], axes_[2]);
    std::swap(x_.stride[1], x_.stride[2]);
  }
  // Channels are split only where there are too few rows to go round.
  const int64_t rows = x.batch * axes_[0].output * axes_[1].output;
  channel_block_ = round_up(ceil_div(x.channels, std::max<int64_t>(workers / rows, 1)), 64);
  channel_blocks_ = ceil_div(x.channels, channel_block_);
  const auto most_inside = [](const ops::SlidingAxis& axis) {
    return std::min(axis.window, axis.input);
  };
  tables_ = kernel.reserve<int64_t>(3 * most_inside(axes_[0]) * most_inside(axes_[1]), workers);
}

double SlidingRows::item_cost() const {
  return 0.015 * static_cast<double>(axes_[2].output * channel_block_) *
         static_cast<double>(ops::tap_count(axes_) + 4);
}

SlidingRows::Item SlidingRows::item(const RunContext& context, int64_t index, int worker) const {
  Item item{};
  // Most maps need none of these divisions.
  const auto take = [&](int64_t count) {
    const int64_t outer = count == 1 ? index : index < count ? 0 : index / count;
    return std::exchange(index, outer) - outer * count;
  };
  item.channel = take(channel_blocks_) * channel_block_;
  item.line = take(axes_[1].output);
  item.slice = take(axes_[0].output);
  item.image = index;
  item.pixel = (item.slice * axes_[1].output + item.line) * axes_[2].output;

  const Window slices = axes_[0].taps_inside(item.slice);
  const Window rows = axes_[1].taps_inside(item.line);
  const int64_t count = slices.size() * rows.size();
  int64_t* offsets = tables_.in(context, worker);
  int64_t* next = offsets;
  for (int64_t d = slices.begin; d < slices.end; ++d) {
    for (int64_t h = rows.begin; h < rows.end; ++h, ++next) {
      const int64_t depth = axes_[0].start(item.slice) + d * axes_[0].dilation;
      const int64_t y = axes_[1].start(item.line) + h * axes_[1].dilation;
      next[0] = depth * x_.stride[0] + y * x_.stride[1];
      next[count] = (d * axes_[1].window + h) * axes_[2].window;
      next[2 * count] = (depth * axes_[1].input + y) * axes_[2].input;
    }
  }
  item.first_taps = offsets + count;
  item.first_pixels = offsets + 2 * count;
  const ops::SlidingAxis& along = axes_[2];
  item.row = {.x = context.input(0) + (item.image * x_.batch_stride + item.channel) * element_,
              .rows = offsets,
              .row_count = count,
              .pixel_stride = x_.stride[2],
              .channels = std::min(channel_block_, x_.channels - item.channel),
              .input_width = along.input,
              .output_width = along.output,
              .window = along.window,
              .stride = along.stride,
              .dilation = along.dilation,
              .before = along.before};
  return item;
}

}  // namespace foveal::cpu
