// Along each axis the output is a few runs that walk the input forwards, backwards or not at all.
// A run of rows by a run of columns is a strided rectangle, which the copy engine moves.

#include "foveal/ops/pad.hpp"
#include <cstring>
#include "core/elements.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/pad.hpp"

namespace foveal::cpu {

namespace {

struct Run {
  int64_t length;
  // The input index of its first element, or `filled` for the constant.
  int64_t source;
  int64_t step;
};

constexpr int64_t filled = -1;

struct PadAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t before = 0;
  int64_t x_stride = 0;
  int64_t out_stride = 0;

  bool is_plain() const { return before == 0 && input == output; }

  // The run from output `position` up to at most `end`.
  Run run_at(int64_t position, int64_t end, PadMode mode) const {
    Run run = unbounded_run_at(position - before, mode);
    run.length = std::min(run.length, end - position);
    return run;
  }

  Run unbounded_run_at(int64_t index, PadMode mode) const {
    if (index >= 0 && index < input) return {input - index, index, 1};
    const int64_t rest = index < 0 ? -index : INT64_MAX;
    if (mode == PadMode::constant) return {rest, filled, 0};
    if (mode == PadMode::edge || input == 1) return {rest, index < 0 ? 0 : input - 1, 0};
    // One period is the input forwards, then a mirror image of this length.
    const int64_t mirrored = mode == PadMode::wrap      ? 0
                             : mode == PadMode::reflect ? input - 2
                                                        : input;
    const int64_t phase = modulo(index, input + mirrored);
    if (phase < input) return {input - phase, phase, 1};
    const int64_t left = input + mirrored - phase;
    return {left, mode == PadMode::reflect ? left : left - 1, -1};
  }
};

// In the output's memory order, at least two, with neighbours merged where neither is padded.
std::vector<PadAxis> pad_axes(const Pad& op, const TensorInfo& x, const TensorInfo& out) {
  std::vector<PadAxis> axes(2);
  for (const int64_t i : memory_order(out)) {
    const PadAxis axis{x.shape[i], out.shape[i], op.padding[i].first, x.strides[i], out.strides[i]};
    PadAxis& outer = axes.back();
    if (axis.is_plain() && axis.input == 1) continue;
    if (axis.is_plain() && outer.is_plain() && outer.x_stride == axis.x_stride * axis.input &&
        outer.out_stride == axis.out_stride * axis.input) {
      outer = {outer.input * axis.input, outer.input * axis.input, 0, axis.x_stride,
               axis.out_stride};
    } else {
      axes.push_back(axis);
    }
  }
  return axes;
}

class PadKernel final : public LoopKernel {
 public:
  explicit PadKernel(Request& request)
      : mode_(request.options<Pad>().mode),
        copier_(isa_of(request), request.inputs[0], request.outputs[0]),
        outer_(pad_axes(request.options<Pad>(), request.inputs[0], request.outputs[0])),
        depth_(take_channels(outer_)),
        rows_(outer_.end()[-2]),
        columns_(outer_.back()) {
    const uint64_t value = encode_real(request.outputs[0], request.options<Pad>().value);
    for (int64_t i = 0; i < depth_; ++i) {
      std::memcpy(value_.data() + i * copier_.to_size(), &value, copier_.to_size());
    }
    outer_.resize(outer_.size() - 2);
    std::erase_if(outer_, [](const PadAxis& axis) { return axis.is_plain() && axis.input == 1; });
    // Without the row kernel, a tile's middle must stay in the first-level cache until its borders
    // are done.
    const int64_t elements = (plan_row_kernel(request) ? 128 << 10 : 16 << 10) / pixel_bytes();
    across_ = ceil_div(columns_.output, elements);
    down_ = std::min(rows_.output, ceil_div(rows_.output * columns_.output, elements * across_));
    items_ = across_ * down_;
    for (const PadAxis& axis : outer_) items_ *= axis.output;
    item_cost_ =
        30 + 0.04 * static_cast<double>(request.outputs[0].bytes()) / static_cast<double>(items_);
  }

  void run(const RunContext& context) const override {
    parallel_for(context.executor, items_, item_cost_, [&](Window window, int /*worker*/) {
      for (int64_t item = window.begin; item < window.end; ++item) {
        pad_tile(item, context.input(0), context.output());
      }
    });
  }

 private:
  // An output this large will have left the cache before it is read.
  static constexpr int64_t streaming_bytes = 12 << 20;

  int64_t pixel_bytes() const { return depth_ * copier_.to_size(); }

  // A few unpadded channels count as one element of the axis before.
  int64_t take_channels(std::vector<PadAxis>& axes) const {
    const PadAxis last = axes.back();
    const int64_t bytes = last.input * copier_.to_size();
    if (axes.size() < 3 || !last.is_plain() || last.x_stride != 1 || last.out_stride != 1 ||
        last.input > 4 || bytes > std::ssize(value_)) {
      return 1;
    }
    axes.pop_back();
    return last.input;
  }

  // Short borders would be rectangles a few elements wide. One pass along each row is faster.
  bool plan_row_kernel(const Request& request) {
    const int64_t after = columns_.output - columns_.input - columns_.before;
    const int64_t row_bytes = columns_.input * pixel_bytes();
    if (columns_.x_stride != depth_ || columns_.out_stride != depth_ ||
        row_bytes < BorderedRows::min_row_bytes || row_bytes > 64 << 10 ||
        std::min(columns_.before, after) < 0 ||
        std::max(columns_.before, after) > BorderedRows::max_border) {
      return false;
    }
    for (int64_t i = 0; i < columns_.before + after; ++i) {
      const int64_t position = i < columns_.before ? i : i + columns_.input;
      border_sources_[i] = columns_.run_at(position, position + 1, mode_).source;
    }
    row_kernel_ = kernels_for<PadKernels>(request).pad_rows;
    streams_ = rows_.out_stride == columns_.output * depth_ &&
               request.outputs[0].bytes() >= streaming_bytes;
    return true;
  }

  void pad_tile(int64_t item, const std::byte* x, std::byte* out) const {
    const int64_t size = copier_.to_size();
    const Window columns = Window{0, columns_.output}.part(item % across_, across_);
    const Window rows = Window{0, rows_.output}.part(item / across_ % down_, down_);
    item /= across_ * down_;
    bool outside = false;
    for (auto axis = outer_.rbegin(); axis != outer_.rend(); item /= axis->output, ++axis) {
      const int64_t position = item % axis->output;
      const int64_t source = axis->run_at(position, position + 1, mode_).source;
      outside = outside || source == filled;
      if (!outside) x += source * axis->x_stride * size;
      out += position * axis->out_stride * size;
    }
    for (int64_t row = rows.begin; row < rows.end;) {
      Run down = rows_.run_at(row, rows.end, mode_);
      if (outside) down.source = filled;
      std::byte* out_row = out + row * rows_.out_stride * size;
      if (row_kernel_ != nullptr && down.source != filled) {
        row_kernel_({.rows = down.length,
                     .width = columns_.input,
                     .x = x + down.source * rows_.x_stride * size,
                     .x_stride = down.step * rows_.x_stride * size,
                     .out = out_row,
                     .out_stride = rows_.out_stride * size,
                     .before = columns_.before,
                     .after = columns_.output - columns_.input - columns_.before,
                     .sources = mode_ == PadMode::constant ? nullptr : border_sources_.data(),
                     .value = value_.data(),
                     .streams = streams_ && down.length >= 8},
                    pixel_bytes());
      } else {
        copy_rectangles(down, columns, x, out_row);
      }
      row += down.length;
    }
  }

  void copy_rectangles(const Run& down, Window columns, const std::byte* x, std::byte* out) const {
    const int64_t size = copier_.to_size();
    for (int64_t column = columns.begin; column < columns.end;) {
      const Run across = columns_.run_at(column, columns.end, mode_);
      Plane plane{down.length,
                  across.length,
                  value_.data(),
                  0,
                  0,
                  out + column * columns_.out_stride * size,
                  rows_.out_stride,
                  columns_.out_stride,
                  depth_};
      if (down.source != filled && across.source != filled) {
        plane.from = x + (down.source * rows_.x_stride + across.source * columns_.x_stride) * size;
        plane.from_row = down.step * rows_.x_stride;
        plane.from_column = across.step * columns_.x_stride;
      }
      // The constant is the same in every channel.
      if (plane.from == value_.data() && columns_.out_stride == depth_) {
        plane.columns *= std::exchange(plane.depth, 1);
        plane.to_column = 1;
      }
      copier_(plane);
      column += across.length;
    }
  }

  PadMode mode_;
  // One pixel of the constant.
  std::array<std::byte, 16> value_{};
  PlaneCopier copier_;
  std::vector<PadAxis> outer_;
  int64_t depth_;
  PadAxis rows_;
  PadAxis columns_;
  int64_t across_ = 1;
  int64_t down_ = 1;
  int64_t items_ = 0;
  double item_cost_ = 0;
  void (*row_kernel_)(const BorderedRows&, int64_t) = nullptr;
  std::array<int64_t, 2 * BorderedRows::max_border> border_sources_{};
  bool streams_ = false;
};

}  // namespace

Implementations pad_implementations() { return {implement<Pad, PadKernel>("simd")}; }

}  // namespace foveal::cpu
