#include "ops/pooling.hpp"

#include <cmath>

#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/sliding_rows.hpp"
#include "cpu/engines/window_folds.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/reduce.hpp"

namespace foveal::cpu {

namespace {

bool has_countable_pixels(const Request& request) {
  const auto& op = request.options<Pooling>();
  return !op.indices || ops::MapView(request.inputs[0], op.layout).pixels() <= INT32_MAX;
}

class PoolingOperator final : public LoopKernel {
 public:
  explicit PoolingOperator(Request& request)
      : op_(request.options<Pooling>()),
        x_type_(map_type(request, request.inputs[0])),
        out_type_(map_type(request, request.outputs[0])),
        rows_(*this, workers_of(request),
              want_channels_last(request.inputs[0], op_.layout, x_type_), x_type_,
              ops::sliding_window(op_, request.inputs[0])),
        out_(want_even_pixels(request.outputs[0], op_.layout, out_type_)),
        kernel_(kernels_with_bf16<SlidingKernels>(full_isa_of(request))
                    .pooling(x_type_, op_.kind, op_.indices)) {
    if (op_.indices) {
      want_order(request.outputs[1], channels_last_order(request.outputs[1].rank(), op_.layout));
    }
  }

  void run(const RunContext& context) const override {
    const ops::SlidingWindow& axes = rows_.axes();
    const int64_t out_stride = out_.pixel_stride();
    const int64_t element = size_of(out_type_);
    parallel_for(
        context.executor, rows_.items(), rows_.item_cost(), [&](Window window, int worker) {
          for (int64_t index = window.begin; index < window.end; ++index) {
            SlidingRows::Item item = rows_.item(context, index, worker);
            item.row.out =
                context.output() +
                (item.image * out_.batch_stride + item.pixel * out_stride + item.channel) * element;
            item.row.out_type = out_type_;
            item.row.out_pixel_stride = out_stride;
            PoolingRow pool{item.row.row_count, 0, axes[2].input, nullptr, out_.channels,
                            item.first_pixels};
            if (op_.count_padding) {
              pool.counted_rows =
                  axes[0].taps_within_padding(item.slice) * axes[1].taps_within_padding(item.line);
              pool.first_counted -= axes[2].before;
              pool.end_counted += axes[2].after;
            }
            if (op_.indices) {
              pool.indices = context.output<int64_t>(1) +
                             (item.image * out_.pixels() + item.pixel) * out_.channels +
                             item.channel;
            }
            kernel_(item.row, pool);
          }
        });
  }

 private:
  Pooling op_;
  DataType x_type_;
  DataType out_type_;
  SlidingRows rows_;
  ops::MapView out_;
  PoolingKernel kernel_;
};

// The axes down and across a map that has no depth. A single column counts as a row.
std::array<ops::SlidingAxis, 2> plane_axes(const Request& request) {
  const ops::SlidingWindow axes =
      ops::sliding_window(request.options<Pooling>(), request.inputs[0]);
  if (request.inputs[0].rank() == 3) return {axes[2], axes[1]};
  return {axes[1], axes[2]};
}

bool is_faster_in_two_passes(const Request& request) {
  const auto& op = request.options<Pooling>();
  const TensorInfo& x = request.inputs[0];
  if (op.indices || x.rank() > 4 || !is_float(x.type) || x.elements() == 0) return false;
  // In vector loads for each row of the result. A pass costs a few more, to store and to finish.
  constexpr double pass_cost = 4;
  constexpr double row_cost = 100;
  constexpr double least_gain = 2;
  const auto [down, across] = plane_axes(request);
  const auto number = [](int64_t count) { return static_cast<double>(count); };
  const double channels = number(ops::MapView(x, op.layout).channels);
  const double lanes = number(lanes_of(isa_of(request)));
  const double direct = number(across.output) * std::ceil(channels / lanes) *
                        (number(down.window) * number(across.window) + pass_cost);
  const double reach = number(across.reach(across.output));
  const double passes = channels / lanes *
                        (reach * (number(down.window) + pass_cost) +
                         (reach - number(across.span() - 1)) * (number(across.window) + pass_cost));
  const double picks = across.stride > 1 ? number(across.output) * channels : 0;
  return least_gain * (passes + picks + row_cost) < direct;
}

// Reduces down the window's rows into a line, and then along that line. Vectors run through pixels
// and channels alike, so this suits wide windows and few channels.
class SeparablePooling final : public LoopKernel {
 public:
  explicit SeparablePooling(Request& request)
      : op_(request.options<Pooling>()),
        down_(plane_axes(request)[0]),
        across_(plane_axes(request)[1]) {
    for (Argument* map : {request.inputs.data(), request.outputs.data()}) {
      want_f32(*map);
      want_order(*map, channels_last_order(map->rank(), op_.layout));
    }
    const ops::MapView x(request.inputs[0], op_.layout);
    batch_ = x.batch;
    channels_ = x.channels;
    const FoldSetup setup{isa_of(request), workers_of(request),
                          op_.kind == PoolingKind::max ? FoldKind::max_or_nan : FoldKind::sum,
                          DataType::f32};
    first_pass_ = kernels_for<ReduceKernels>(request).down_columns(
        op_.kind == PoolingKind::l2    ? ReduceKind::sum_of_squares
        : op_.kind == PoolingKind::max ? ReduceKind::max
                                       : ReduceKind::sum,
        DataType::f32);
    // Long enough that little of a line is made again for the next.
    block_ =
        std::min(across_.output,
                 ceil_div(std::max(line_floats / channels_, 4 * across_.span()), across_.stride));
    line_ = reserve<float>(across_.reach(block_) * channels_, workers_of(request));
    results_ = reserve<float>(across_.stride > 1 ? across_.reach(block_) * channels_ : 0,
                              workers_of(request));
    const int64_t size = across_.reach(block_) * channels_;
    second_pass_.emplace(*this, setup, across_.window, across_.dilation * channels_, size);
    // Windows then share all but one of their rows.
    if (down_.stride == 1 && down_.dilation == 1 && op_.kind != PoolingKind::l2) {
      sliding_.emplace(*this, setup, down_.window, size, down_.output);
      neutral_row_.assign(size, neutral());
    }
  }

  void run(const RunContext& context) const override {
    const int64_t blocks = ceil_div(across_.output, block_);
    const double cost = 0.03 * static_cast<double>(across_.reach(block_) * channels_) *
                        static_cast<double>(std::min<int64_t>(down_.window + across_.window, 24));
    parallel_for(context.executor, batch_ * down_.output * blocks, cost,
                 [&](Window window, int worker) {
                   for (int64_t index = window.begin; index < window.end;) {
                     const int64_t strip = index / down_.output;
                     const int64_t top = index % down_.output;
                     const Window rows{top, std::min(down_.output, top + window.end - index)};
                     const int64_t first = strip % blocks * block_;
                     const Window pixels{first, std::min(first + block_, across_.output)};
                     for (int64_t y = rows.begin; y < rows.end; ++y, ++index) {
                       pool(context, strip / blocks * down_.output + y, rows, pixels, worker);
                     }
                   }
                 });
  }

 private:
  // A line stays in the L1 cache.
  static constexpr int64_t line_floats = 4096;

  float neutral() const { return op_.kind == PoolingKind::max ? -HUGE_VALF : 0; }

  int64_t counted(const ops::SlidingAxis& axis, int64_t position) const {
    return std::max<int64_t>(
        op_.count_padding ? axis.taps_within_padding(position) : axis.taps_inside(position).size(),
        1);
  }

  // `row` counts through the results of all images, and `band` through those of its own.
  void reduce_down(const RunContext& context, int64_t row, Window band, Window pixels,
                   int worker) const {
    float* line = line_.in(context, worker);
    const int64_t y = row % down_.output;
    const Window taps = down_.taps_inside(y);
    const int64_t start = across_.start(pixels.begin);
    const int64_t reach = across_.reach(pixels.size());
    const int64_t begin =
        sliding_ || taps.size() > 0 ? std::clamp<int64_t>(-start, 0, reach) : reach;
    const int64_t end = std::clamp(across_.input - start, begin, reach);
    std::fill(line, line + begin * channels_, neutral());
    std::fill(line + end * channels_, line + reach * channels_, neutral());
    if (begin == end) return;
    const auto row_at = [&](int64_t i) -> const void* {
      i += down_.start(0);
      if (i < 0 || i >= down_.input) return neutral_row_.data();
      return context.input<float>(0) +
             ((row / down_.output * down_.input + i) * across_.input + start + begin) * channels_;
    };
    float* inside = line + begin * channels_;
    const int64_t size = (end - begin) * channels_;
    if (sliding_) return sliding_->apply(context, worker, row_at, y, band, inside, size);
    first_pass_({row_at(y * down_.stride + taps.begin * down_.dilation),
                 down_.dilation * across_.input * channels_, taps.size(), size, inside, 1, 1,
                 false});
  }

  void pool(const RunContext& context, int64_t row, Window band, Window pixels, int worker) const {
    reduce_down(context, row, band, pixels, worker);
    float* out = context.output<float>() + (row * across_.output + pixels.begin) * channels_;
    float* all = across_.stride > 1 ? results_.in(context, worker) : out;
    const bool averages = op_.kind == PoolingKind::average;
    const int64_t divisor = averages ? counted(down_, row % down_.output) * across_.window : 1;
    second_pass_->apply(context, worker, line_.in(context, worker), all,
                        ((pixels.size() - 1) * across_.stride + 1) * channels_,
                        1 / static_cast<float>(divisor));
    for (int64_t channel = 0; channel < channels_ && across_.stride > 1; ++channel) {
      for (int64_t i = 0; i < pixels.size(); ++i) {
        out[i * channels_ + channel] = all[i * across_.stride * channels_ + channel];
      }
    }
    if (averages) correct_edges(pixels, out);
    if (op_.kind == PoolingKind::l2) {
      std::transform(out, out + pixels.size() * channels_, out,
                     [](float sum) { return std::sqrt(sum); });
    }
  }

  // For the windows of which fewer columns count.
  void correct_edges(Window pixels, float* out) const {
    const auto corrects = [&](int64_t pixel) {
      const int64_t columns = counted(across_, pixel);
      float* values = out + (pixel - pixels.begin) * channels_;
      const float factor = static_cast<float>(across_.window) / static_cast<float>(columns);
      for (int64_t i = 0; i < channels_; ++i) values[i] *= factor;
      return columns != across_.window;
    };
    int64_t left = pixels.begin;
    while (left < pixels.end && corrects(left)) ++left;
    int64_t right = pixels.end - 1;
    while (right > left && corrects(right)) --right;
  }

  Pooling op_;
  ops::SlidingAxis down_;
  ops::SlidingAxis across_;
  int64_t batch_ = 0;
  int64_t channels_ = 0;
  // Of a row of the result, in pixels.
  int64_t block_ = 0;
  ReduceKernel first_pass_ = nullptr;
  std::optional<FoldDown> sliding_;
  std::vector<float> neutral_row_;
  std::optional<FoldAcross> second_pass_;
  Scratch<float> line_;
  Scratch<float> results_;
};

}  // namespace

Implementations pooling_implementations() {
  return {implement<Pooling, SeparablePooling>("separable", is_faster_in_two_passes),
          implement<Pooling, PoolingOperator>("simd", has_countable_pixels)};
}

}  // namespace foveal::cpu
