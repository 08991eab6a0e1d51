// Pooling and reductions of bytes. A window is reduced down into a line, and then along it.

#include "ops/pooling.hpp"

#include <cstring>

#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/integer_terms.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/quantized.hpp"
#include "foveal/ops/reduction.hpp"
#include "ops/checks.hpp"
#include "tables/integers.hpp"

namespace foveal::cpu {

namespace {

// Turns sums of an input's bytes into means in the output's steps.
class Averager {
 public:
  explicit Averager(const Request& request)
      : kernels_(kernels_for<QuantizedKernels>(request)),
        ratio_(mean_ratio(request)),
        input_zero_point_(unsigned_zero_point(request.inputs[0])),
        zero_point_(unsigned_zero_point(request.outputs[0])),
        flip_(flip_of(request.outputs[0].type)) {}

  // `runs` lines of sums hold `summed` bytes for each channel.
  void operator()(const int32_t* sums, int64_t stride, int64_t runs, int64_t summed,
                  int64_t divisor, uint8_t* out, int64_t size) const {
    kernels_.average(sums, stride, runs, static_cast<int32_t>(-summed * input_zero_point_),
                     ratio_ / static_cast<float>(std::max<int64_t>(divisor, 1)), zero_point_, flip_,
                     out, size);
  }

 private:
  const QuantizedKernels& kernels_;
  float ratio_;
  int32_t input_zero_point_;
  int32_t zero_point_;
  uint8_t flip_;
};

class BytePooling final : public LoopKernel {
 public:
  explicit BytePooling(Request& request)
      : kernels_(kernels_for<QuantizedKernels>(request)),
        op_(*options_of(request)),
        axes_(ops::sliding_window(op_, request.inputs[0])),
        x_(want_channels_last(request.inputs[0], op_.layout, request.inputs[0].type)),
        out_(want_even_pixels(request.outputs[0], op_.layout, request.outputs[0].type)),
        flip_(flip_of(request.inputs[0].type)),
        averager_(request),
        line_(reserve<int32_t>(axes_[2].input * x_.channels + 64, workers_of(request))) {}

  static bool accepts_maximum(const Request& request) {
    const Pooling& op = request.options<Pooling>();
    return size_of(request.inputs[0].type) == 1 && !op.indices && request.inputs[0].rank() <= 4;
  }

  void run(const RunContext& context) const override {
    const double cost =
        0.02 * static_cast<double>(x_.channels * (axes_[1].window * axes_[2].input +
                                                  axes_[2].window * axes_[2].output));
    const int64_t lines = axes_[0].output * axes_[1].output;
    parallel_for(context.executor, x_.batch * lines, cost, [&](Window items, int worker) {
      for (int64_t item = items.begin; item < items.end; ++item) {
        const uint8_t* image = context.input<uint8_t>(0) + item / lines * x_.batch_stride;
        uint8_t* out = context.output<uint8_t>() + item / lines * out_.batch_stride +
                       item % lines * axes_[2].output * out_.pixel_stride();
        op_.kind == PoolingKind::max
            ? maximum(image, item % lines, reinterpret_cast<uint8_t*>(line_.in(context, worker)),
                      out)
            : average(image, item % lines, line_.in(context, worker), out);
      }
    });
  }

 private:
  static const Pooling* options_of(const Request& request) {
    return request.op.as<Pooling>() != nullptr ? request.op.as<Pooling>()
                                               : inner_options<Pooling>(request);
  }

  // The rows of a slice under the windows of output row `y`.
  ByteRuns rows_under(const uint8_t* slice, int64_t y) const {
    const Window taps = axes_[1].taps_inside(y);
    const int64_t first = taps.size() == 0 ? 0 : axes_[1].start(y) + taps.begin * axes_[1].dilation;
    return {slice + first * x_.stride[1], axes_[1].dilation * x_.stride[1], taps.size(), flip_};
  }

  int64_t first_column(int64_t x, Window taps) const {
    return taps.size() == 0 ? 0 : axes_[2].start(x) + taps.begin * axes_[2].dilation;
  }

  void maximum(const uint8_t* image, int64_t y, uint8_t* line, uint8_t* out) const {
    const ops::SlidingAxis& along = axes_[2];
    const int64_t channels = x_.channels;
    const bool dense = x_.stride[2] == channels;
    kernels_.maximum(rows_under(image, y), dense ? 1 : along.input, x_.stride[2], line, channels,
                     dense ? along.input * channels : channels);
    const Window whole{along.outputs_inside(0).begin, along.outputs_inside(along.window - 1).end};
    for (int64_t x = 0, count = 1; x < along.output; x += count) {
      const Window taps = along.taps_inside(x);
      count = taps.size() == along.window ? whole.end - x : 1;
      kernels_.maximum(
          {line + first_column(x, taps) * channels, along.dilation * channels, taps.size(), flip_},
          count, along.stride * channels, out + x * out_.pixel_stride(), out_.pixel_stride(),
          channels);
    }
  }

  void average(const uint8_t* image, int64_t line_number, int32_t* line, uint8_t* out) const {
    const ops::SlidingAxis& along = axes_[2];
    const int64_t channels = x_.channels;
    const std::array at = {line_number / axes_[1].output, line_number % axes_[1].output};
    const Window slices = axes_[0].taps_inside(at[0]);
    const bool dense = x_.stride[2] == channels;
    std::memset(line, 0, along.input * channels * sizeof *line);
    for (int64_t d = slices.begin; d < slices.end; ++d) {
      ByteRuns rows =
          rows_under(image + (axes_[0].start(at[0]) + d * axes_[0].dilation) * x_.stride[0], at[1]);
      for (int64_t x = 0; x < (dense ? 1 : along.input); ++x, rows.first += x_.stride[2]) {
        kernels_.accumulate(rows, line + x * channels, dense ? along.input * channels : channels);
      }
    }
    const int64_t summed = slices.size() * axes_[1].taps_inside(at[1]).size();
    const int64_t counted =
        axes_[0].taps_within_padding(at[0]) * axes_[1].taps_within_padding(at[1]);
    for (int64_t x = 0; x < along.output; ++x) {
      const Window taps = along.taps_inside(x);
      averager_(line + first_column(x, taps) * channels, along.dilation * channels, taps.size(),
                summed * taps.size(),
                op_.count_padding ? counted * along.taps_within_padding(x) : summed * taps.size(),
                out + x * out_.pixel_stride(), channels);
    }
  }

  const QuantizedKernels& kernels_;
  Pooling op_;
  ops::SlidingWindow axes_;
  ops::MapView x_;
  ops::MapView out_;
  uint8_t flip_;
  Averager averager_;
  Scratch<int32_t> line_;
};

// Has a reduction's input staged as [outer, reduced, inner], and its output to match.
struct ReducedLayout {
  int64_t outer = 1;
  int64_t reduced = 1;
  int64_t inner = 1;

  // With `reduced_last` there are no inner axes, and the reduced ones are in row order.
  ReducedLayout(Request& request, const Reduce& op, bool reduced_last) {
    Argument& x = request.inputs[0];
    const auto is_reduced = ops::axis_mask(op.axes, x.rank());
    Dims order = reduced_last ? identity_order(x.rank()) : memory_order(x);
    int64_t* first =
        std::find_if(order.begin(), order.end(), [&](int64_t axis) { return is_reduced[axis]; });
    if (!reduced_last && !order.empty() && is_reduced[order.back()]) first = order.begin();
    std::stable_partition(first, order.end(),
                          [&](int64_t axis) { return is_reduced[axis] != reduced_last; });
    want_order(x, order);
    Dims result_order;
    bool past = false;
    for (const int64_t axis : order) {
      past = past || is_reduced[axis];
      (is_reduced[axis] ? reduced : past ? inner : outer) *= x.shape[axis];
      const int64_t removed =
          op.keep_dims ? 0 : std::count(is_reduced.begin(), is_reduced.begin() + axis, true);
      if (op.keep_dims || !is_reduced[axis]) result_order.push_back(axis - removed);
    }
    want_order(request.outputs[0], result_order);
  }
};

class ByteMean final : public LoopKernel {
 public:
  explicit ByteMean(Request& request)
      : kernels_(kernels_for<QuantizedKernels>(request)),
        layout_(request, *inner_options<Reduce>(request), false),
        flip_(flip_of(request.inputs[0].type)),
        averager_(request) {}

  void run(const RunContext& context) const override {
    constexpr int64_t piece = 256;
    const int64_t pieces = ceil_div(layout_.inner, piece);
    parallel_for(
        context.executor, layout_.outer * pieces,
        0.02 * static_cast<double>(layout_.reduced * std::min(layout_.inner, piece)),
        [&](Window items, int /*worker*/) {
          for (int64_t item = items.begin; item < items.end; ++item) {
            const int64_t first = item % pieces * piece;
            const int64_t size = std::min(piece, layout_.inner - first);
            std::array<int32_t, piece> sums{};
            kernels_.accumulate({context.input<uint8_t>(0) +
                                     item / pieces * layout_.reduced * layout_.inner + first,
                                 layout_.inner, layout_.reduced, flip_},
                                sums.data(), size);
            averager_(sums.data(), 0, 1, layout_.reduced, layout_.reduced,
                      context.output<uint8_t>() + item / pieces * layout_.inner + first, size);
          }
        });
  }

 private:
  const QuantizedKernels& kernels_;
  ReducedLayout layout_;
  uint8_t flip_;
  Averager averager_;
};

class ByteArgMax final : public LoopKernel {
 public:
  explicit ByteArgMax(Request& request)
      : kernels_(kernels_for<QuantizedKernels>(request)),
        layout_(request, request.options<Reduce>(), true),
        flip_(flip_of(request.inputs[0].type) ^
              (request.options<Reduce>().kind == ReduceKind::arg_min ? 255 : 0)) {}

  static bool accepts(const Request& request) {
    const Reduce& op = request.options<Reduce>();
    return op.kind >= ReduceKind::arg_min && !op.last_index && size_of(request.inputs[0].type) == 1;
  }

  void run(const RunContext& context) const override {
    const int64_t size = layout_.reduced;
    parallel_for(context.executor, layout_.outer, 2 + 0.1 * static_cast<double>(size),
                 [&](Window rows, int /*worker*/) {
                   kernels_.arg_max(
                       {context.input<uint8_t>(0) + rows.begin * size, size, rows.size(), flip_},
                       size, context.output<int64_t>() + rows.begin);
                 });
  }

 private:
  const QuantizedKernels& kernels_;
  ReducedLayout layout_;
  uint8_t flip_;
};

}  // namespace

Implementations byte_pooling_implementations() {
  return {implement<Pooling, BytePooling>("8-bit", BytePooling::accepts_maximum).with_priority(1),
          implement<Quantized, BytePooling>("8-bit", is_byte_average),
          implement<Quantized, ByteMean>("8-bit", is_byte_mean),
          implement<Reduce, ByteArgMax>("8-bit", ByteArgMax::accepts)};
}

}  // namespace foveal::cpu
