// The same indirect GEMM as for floats. A deconvolution is a convolution, with its kernel flipped
// round, over an input whose pixels are spread apart.

#include "ops/convolution.hpp"

#include <cstring>

#include "cpu/engines/byte_products.hpp"
#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/engines/gemm.hpp"
#include "cpu/hardware.hpp"
#include "cpu/kernels/quantized.hpp"
#include "cpu/vision/lines.hpp"
#include "foveal/ops/matmul.hpp"

namespace foveal::cpu {

namespace {

class ByteConvolution final : public Kernel {
 public:
  explicit ByteConvolution(Request& request)
      : isa_(isa_of(request)),
        copier_(isa_, request.inputs[0], request.inputs[0]),
        flip_(flip_of(request.inputs[0].type)),
        zero_point_(unsigned_zero_point(request.inputs[0])),
        out_size_(size_of(request.outputs[0].type)) {
    const auto* transposed = inner_options<Deconvolution>(request);
    const auto* op = inner_options<Convolution>(request);
    const Layout layout = op != nullptr ? op->layout : transposed->layout;
    groups_ = op != nullptr ? op->groups : transposed->groups;
    axes_ = op != nullptr ? ops::sliding_window(*op, request.inputs)
                          : flipped(ops::sliding_window(*transposed, request.inputs));
    x_ = {request.inputs[0], layout};
    out_ = want_even_pixels(request.outputs[0], layout, request.outputs[0].type);
    group_inputs_ = x_.channels / groups_;

    const bool padded = axes_[0].is_padded() || axes_[1].is_padded() || axes_[2].is_padded();
    copies_bands_ = padded || op == nullptr || flip_ != 0 || !x_.has_contiguous_channels() ||
                    group_inputs_ % 4 != 0;
    is_flat_ = op != nullptr && flatten_if_pointwise(x_, axes_, {out_});
    const int64_t width = axes_[2].output;
    const int64_t line_bytes =
        width * (x_.channels * axes_[1].stride * axes_[2].stride + out_.channels * out_size_);
    // Weights that outgrow the cache are fetched once per band, so their bands are large.
    const int64_t budget = request.inputs[1].bytes() > l2_cache_bytes() / 2 ? l2_cache_bytes() / 2
                           : request.inputs[1].bytes() > 16384              ? l2_cache_bytes() / 6
                                                                            : 24576;
    const int64_t max_lines =
        std::clamp<int64_t>(std::max(budget / line_bytes, ceil_div(48, width)), 1, axes_[1].output);
    strides_ = {x_.stride[0] * axes_[0].dilation, x_.stride[1], x_.stride[2]};
    if (copies_bands_) {
      strides_[2] = x_.channels;
      strides_[1] = checked_multiply(axes_[2].reach(width), x_.channels);
      strides_[0] = checked_multiply(axes_[1].reach(max_lines), strides_[1]);
      band_ =
          reserve<uint8_t>(checked_multiply(axes_[0].window, strides_[0]) + 4, workers_of(request));
    }
    gemm_.emplace(*this, request, gemm_layout(request.inputs[1], op == nullptr));
    split_ =
        WorkSplit({x_.batch * axes_[0].output, axes_[1].output, gemm_->units(), max_lines,
                   static_cast<double>(width) * gemm_->row_cost(),
                   exchange_cost(width * x_.channels) / 4, fetch_cost(gemm_->unit_bytes()) / 4},
                  shares_of(request));
    for (int64_t pixel = 0; pixel < split_.band_lines() * width; ++pixel) {
      row_offsets_.push_back(pixel / width * axes_[1].stride * strides_[1] +
                             pixel % width * axes_[2].stride * strides_[2]);
    }
    gemm_->reserve_rows(*this, std::ssize(row_offsets_), workers_of(request));
  }

  static bool accepts(const Request& request) {
    return inner_options<MatMul>(request) == nullptr && is_byte_product(request);
  }

  void run(const RunContext& context) const override {
    const ByteGemm::Run weights = gemm_->prepare(context);
    parallel_for(
        context.executor, split_.tasks(), split_.task_cost(), [&](Window tasks, int worker) {
          for (int64_t index = tasks.begin; index < tasks.end; ++index) {
            const WorkSplit::Task task = split_[index];
            const int64_t image = task.image / axes_[0].output;
            const int64_t slice = task.image % axes_[0].output;
            const uint8_t* x = context.input<uint8_t>(0) + image * x_.batch_stride;
            if (copies_bands_) {
              copy_band(x, slice, task.lines, band_.in(context, worker));
              x = band_.in(context, worker);
            } else {
              x += axes_[0].start(slice) * x_.stride[0] +
                   axes_[1].start(task.lines.begin) * x_.stride[1];
            }
            const int64_t pixel = (slice * axes_[1].output + task.lines.begin) * axes_[2].output;
            gemm_->multiply(
                context, weights,
                {x, group_inputs_, row_offsets_.data(), task.lines.size() * axes_[2].output, 0,
                 task.units,
                 context.output() +
                     (image * out_.batch_stride + pixel * out_.pixel_stride()) * out_size_,
                 out_.pixel_stride()},
                worker);
          }
        });
  }

 private:
  // The convolution that a deconvolution is.
  ops::SlidingWindow flipped(ops::SlidingWindow axes) {
    for (size_t i = 0; i < axes.size(); ++i) {
      ops::SlidingAxis& axis = axes[i];
      spread_[i] = std::exchange(axis.stride, 1);
      std::swap(axis.input, axis.output);
      axis.before = axis.span() - 1 - axis.before;
    }
    return axes;
  }

  ByteGemm::Layout gemm_layout(const TensorInfo& weights, bool transposed) const {
    ByteGemm::Layout layout{.groups = groups_,
                            .group_columns = out_.channels / groups_,
                            .key = transposed ? "flipped" : "bytes"};
    // In a copied band, the taps of a kernel's row lie side by side.
    const int64_t joined =
        copies_bands_ && groups_ == 1 && axes_[2].dilation == 1 ? axes_[2].window : 1;
    const ops::MapView kernel(weights, Layout::nchw);
    std::vector<int64_t> taps;
    for (int64_t tap = 0; tap < ops::tap_count(axes_); ++tap) {
      const std::array at = {tap / axes_[2].window / axes_[1].window,
                             tap / axes_[2].window % axes_[1].window, tap % axes_[2].window};
      if (at[2] % joined == 0) {
        layout.runs.emplace_back(at[0] * strides_[0] + at[1] * axes_[1].dilation * strides_[1] +
                                     at[2] * axes_[2].dilation * strides_[2],
                                 joined * group_inputs_);
      }
      taps.push_back(at[0] * kernel.stride[0] + at[1] * kernel.stride[1] +
                     at[2] * kernel.stride[2]);
    }
    if (transposed) std::reverse(taps.begin(), taps.end());
    layout.read = [=, inputs = group_inputs_, outputs = layout.group_columns](
                      const std::byte* values, int64_t /*matrix*/, int64_t filter, uint8_t* out) {
      const auto* first = reinterpret_cast<const uint8_t*>(values) +
                          (transposed ? filter / outputs * inputs * kernel.batch_stride +
                                            filter % outputs * kernel.channel_stride
                                      : filter * kernel.batch_stride);
      const int64_t step = transposed ? kernel.batch_stride : kernel.channel_stride;
      for (const int64_t tap : taps) {
        for (int64_t c = 0; c < inputs; ++c) *out++ = first[tap + c * step];
      }
    };
    return layout;
  }

  // The input position at a place of the spread and padded axis, or −1.
  int64_t position_at(size_t axis, int64_t place) const {
    if (spread_[axis] > 1) place = place % spread_[axis] == 0 ? place / spread_[axis] : -1;
    return place >= 0 && place < axes_[axis].input ? place : -1;
  }

  void copy_pixels(const uint8_t* from, int64_t stride, uint8_t* to, int64_t step,
                   int64_t count) const {
    const int64_t channels = x_.channels;
    const auto& kernels = kernels_for<QuantizedKernels>(isa_);
    const bool dense = step == channels;
    if (!x_.has_contiguous_channels()) {
      if (channels <= 4 && stride == 1 && dense) {
        Planes::Pointers planes{};
        for (int64_t c = 0; c < channels; ++c) {
          planes[c] = const_cast<uint8_t*>(from + c * x_.channel_stride);
        }
        channel_moves(isa_, DataType::u8, channels).merge(planes.data(), to, count);
      } else {
        copier_({count, channels, reinterpret_cast<const std::byte*>(from), stride,
                 x_.channel_stride, reinterpret_cast<std::byte*>(to), step, 1});
      }
      for (int64_t x = 0; flip_ != 0 && x < count; ++x) {
        for (int64_t c = 0; c < channels; ++c) to[x * step + c] ^= flip_;
      }
    } else if (dense && stride == channels) {
      kernels.copy_flipped({from, 0, 1, flip_}, to, 0, count * channels);
    } else {
      kernels.copy_flipped({from, stride, count, flip_}, to, step, channels);
    }
  }

  // Copies what the output rows `lines` of one slice read, as unsigned bytes with their padding.
  void copy_band(const uint8_t* x, int64_t slice, Window lines, uint8_t* band) const {
    const int64_t channels = x_.channels;
    const ops::SlidingAxis& along = axes_[2];
    const int64_t width = along.reach(along.output);
    if (is_flat_) {
      return copy_pixels(x + lines.begin * x_.stride[1], x_.stride[1], band, channels,
                         lines.size());
    }
    const int64_t first = along.before >= 0 ? 0 : ceil_div(-along.before, spread_[2]);
    const int64_t left = std::min(along.before + first * spread_[2], width);
    const int64_t count =
        std::clamp<int64_t>(along.input - first, 0, ceil_div(width - left, spread_[2]));
    for (int64_t tap = 0; tap < axes_[0].window; ++tap) {
      const int64_t depth = position_at(0, axes_[0].start(slice) + tap * axes_[0].dilation);
      for (int64_t i = 0; i < axes_[1].reach(lines.size()); ++i) {
        const int64_t y = position_at(1, axes_[1].start(lines.begin) + i);
        uint8_t* row = band + tap * strides_[0] + i * strides_[1];
        if (depth < 0 || y < 0 || spread_[2] > 1) {
          std::memset(row, zero_point_, width * channels);
        } else {
          std::memset(row, zero_point_, left * channels);
          std::memset(row + (left + count) * channels, zero_point_,
                      (width - left - count) * channels);
        }
        if (depth < 0 || y < 0 || count == 0) continue;
        copy_pixels(x + depth * x_.stride[0] + y * x_.stride[1] + first * x_.stride[2],
                    x_.stride[2], row + left * channels, spread_[2] * channels, count);
      }
    }
  }

  Isa isa_;
  PlaneCopier copier_;
  uint8_t flip_;
  uint8_t zero_point_;
  int64_t out_size_;
  int64_t groups_ = 1;
  int64_t group_inputs_ = 0;
  std::array<int64_t, 3> spread_ = {1, 1, 1};
  ops::SlidingWindow axes_;
  ops::MapView x_;
  ops::MapView out_;
  bool copies_bands_ = false;
  bool is_flat_ = false;
  // In what the GEMM reads: between taps in depth, between rows, and between pixels.
  std::array<int64_t, 3> strides_{};
  std::optional<ByteGemm> gemm_;
  WorkSplit split_;
  std::vector<int64_t> row_offsets_;
  Scratch<uint8_t> band_;
};

}  // namespace

Implementations byte_convolution_implementations() {
  return {implement<Quantized, ByteConvolution>("8-bit gemm", ByteConvolution::accepts)};
}

}  // namespace foveal::cpu
