// Convolution as an indirect GEMM, with no im2col matrix. Tap t of output pixel p is at
// row_offsets[p] + segments[t].offset in the input, so the indirection is two short tables.
//
// That sum needs an input without borders. Where there is padding, or the channels are not last, as
// in a network's first layer, each band of rows is first copied into that form within the cache.

#include <cstring>

#include "core/subnormals.hpp"
#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/engines/gemm.hpp"
#include "cpu/engines/packed_weights.hpp"
#include "cpu/families.hpp"

namespace foveal::cpu {

namespace {

class GemmConvolution final : public Kernel {
 public:
  explicit GemmConvolution(Request& request)
      : setup_(request),
        axes_(setup_.axes),
        x_(request.inputs[in::x], setup_.op.layout),
        copier_(isa_of(request), request.inputs[in::x], {}),
        group_inputs_(x_.channels / setup_.op.groups),
        group_outputs_(setup_.out.channels / setup_.op.groups) {
    const bool padded = axes_[0].is_padded() || axes_[1].is_padded() || axes_[2].is_padded();
    copies_bands_ =
        padded || request.inputs[in::x].type != DataType::f32 || !x_.has_contiguous_channels();
    if (!copies_bands_) {
      flatten_if_pointwise(x_, axes_,
                           {setup_.out, setup_.has_residual ? setup_.residual : setup_.out});
    }
    if (is_mostly_padding()) {
      x_ = want_channels_last(request.inputs[in::x], setup_.op.layout);
      copies_bands_ = false;
      tap_gemms_ = {{{isa_of(request), group_outputs_, {{0, group_inputs_}}},
                     {isa_of(request), group_outputs_, {}}}};
    }

    const int64_t width = axes_[2].output;
    const int64_t weights = request.inputs[in::weights].elements();
    const int64_t max_lines =
        rows_per_band(x_.channels * axes_[1].stride * axes_[2].stride + setup_.out.channels,
                      weights) /
        width;
    set_strides(std::clamp<int64_t>(max_lines, 1, axes_[1].output));
    gemm_ = Gemm(isa_of(request), group_outputs_, segments());
    split_ = WorkSplit(
        {x_.batch * axes_[0].output, axes_[1].output, setup_.op.groups * gemm_.panels(), max_lines,
         static_cast<double>(width) * gemm_.row_cost(), exchange_cost(width * x_.channels),
         fetch_cost(gemm_.depth() * gemm_.panel_width())},
        shares_of(request));
    row_offsets_ = grid_offsets(split_.band_lines(), axes_[1].stride * strides_[1], width,
                                axes_[2].stride * strides_[2]);
    if (copies_bands_) {
      band_ = reserve<float>(checked_multiply(axes_[0].window, strides_[0]), workers_of(request));
    }
    const int64_t units = setup_.op.groups * gemm_.panels();
    weights_ = PackedWeights(*this, request,
                             {.key = {"gemm", {setup_.op.groups}},
                              .weights = in::weights,
                              .scale = in::scale,
                              .size = setup_.op.groups * gemm_.packed_columns() * gemm_.depth(),
                              .parts = units,
                              .pack = [this](auto... arguments) { pack(arguments...); },
                              .make_undo =
                                  [this, units] {
                                    return unpacking(
                                        units, [&](int64_t unit) { return panel_at(unit); },
                                        gemm_.lanes());
                                  }});
  }

  void run(const RunContext& context) const override {
    const float* weights = weights_.get(context);
    for_each_flushed(
        context.executor, split_.tasks(), split_.task_cost(),
        [&](int64_t task, int worker) { convolve(context, split_[task], weights, worker); });
  }

 private:
  // As with a wide dilation on a small map. Such a layer goes tap by tap, and skips the padding.
  bool is_mostly_padding() const {
    double inside = 1;
    for (const ops::SlidingAxis& axis : axes_) {
      int64_t taps = 0;
      for (int64_t tap = 0; tap < axis.window; ++tap) taps += axis.outputs_inside(tap).size();
      inside *= static_cast<double>(taps) / static_cast<double>(axis.window * axis.output);
    }
    return inside < 0.75 && group_inputs_ >= 64 && axes_[0].input == 1 && axes_[0].window == 1 &&
           !axes_[0].is_padded() && axes_[2].output >= 8;
  }

  void set_strides(int64_t max_lines) {
    strides_ = x_.stride;
    strides_[0] *= axes_[0].dilation;
    if (!copies_bands_) return;
    strides_[2] = x_.channels;
    strides_[1] = checked_multiply(axes_[2].reach(axes_[2].output), x_.channels);
    strides_[0] = checked_multiply(axes_[1].reach(max_lines), strides_[1]);
  }

  std::vector<GemmSegment> segments() const {
    std::vector<GemmSegment> taps;
    taps.reserve(ops::tap_count(axes_));
    for (int64_t d = 0; d < axes_[0].window; ++d) {
      for (int64_t h = 0; h < axes_[1].window; ++h) {
        for (int64_t w = 0; w < axes_[2].window; ++w) {
          taps.push_back({d * strides_[0] + h * axes_[1].dilation * strides_[1] +
                              w * axes_[2].dilation * strides_[2],
                          group_inputs_});
        }
      }
    }
    return taps;
  }

  // A unit is one panel of one group.
  struct Unit {
    int64_t group;
    int64_t first_filter;
    int64_t filters;
    int64_t packed_offset;
  };

  Unit unit_at(int64_t index, int64_t count = 1) const {
    const int64_t group = index / gemm_.panels();
    const Window columns = gemm_.columns_of(index % gemm_.panels(), count);
    return {group, group * group_outputs_ + columns.begin, columns.size(),
            (group * gemm_.packed_columns() + columns.begin) * gemm_.depth()};
  }

  PlacedPanel panel_at(int64_t index) const {
    const Unit unit = unit_at(index);
    return {{.column_stride = gemm_.depth(),
             .depth_stride = 1,
             .columns = unit.filters,
             .depth = gemm_.depth(),
             .taps = ops::tap_count(axes_),
             .factor = 1},
            unit.first_filter * gemm_.depth(),
            unit.packed_offset};
  }

  void pack(int64_t index, const float* weights, const float* scale, float* packed) const {
    GemmPanel panel = panel_at(index).at(weights, packed);
    if (scale != nullptr) panel.scale = scale + unit_at(index).first_filter;
    gemm_.pack(panel);
  }

  // Copies what the output rows `lines` of one slice read, with zeros for the padding.
  void copy_band(const std::byte* x, int64_t image, int64_t slice, Window lines,
                 float* band) const {
    const int64_t channels = x_.channels;
    const int64_t width = axes_[2].reach(axes_[2].output);
    const int64_t left = std::min(axes_[2].before, width);
    const int64_t inside = std::min(axes_[2].input, width - left);
    const bool dense_rows = x_.has_contiguous_channels() && x_.stride[2] == channels;
    for (int64_t tap = 0; tap < axes_[0].window; ++tap) {
      const int64_t depth = axes_[0].start(slice) + tap * axes_[0].dilation;
      for (int64_t i = 0; i < axes_[1].reach(lines.size()); ++i) {
        const int64_t y = axes_[1].start(lines.begin) + i;
        float* row = band + tap * strides_[0] + i * strides_[1];
        if (depth < 0 || depth >= axes_[0].input || y < 0 || y >= axes_[1].input) {
          std::fill_n(row, width * channels, 0.0f);
          continue;
        }
        const std::byte* from =
            x + (image * x_.batch_stride + depth * x_.stride[0] + y * x_.stride[1]) *
                    copier_.from_size();
        std::byte* to = as_bytes(row + left * channels);
        std::fill_n(row, left * channels, 0.0f);
        copier_(dense_rows ? Plane{1, inside * channels, from, 0, 1, to, 0, 1}
                           : Plane{inside, channels, from, x_.stride[2], x_.channel_stride, to,
                                   channels, 1});
        std::fill(row + (left + inside) * channels, row + width * channels, 0.0f);
      }
    }
  }

  // `block` covers the task's lines, and its `a` is the image's first pixel.
  void convolve_by_tap(GemmBlock block, Window lines) const {
    const auto& [one_tap, no_taps] = tap_gemms_.value();
    no_taps.multiply(block);
    block.bias = nullptr;
    block.addend = block.out;
    block.addend_stride = block.out_stride;
    GemmBlock line = block;
    for (int64_t h = 0; h < axes_[1].window; ++h) {
      const Window rows = axes_[1].outputs_inside(h);
      for (int64_t w = 0; w < axes_[2].window;
           ++w, line.b += group_inputs_ * round_up(block.columns, one_tap.lanes())) {
        const Window columns = axes_[2].outputs_inside(w);
        line.rows = columns.size();
        for (int64_t y = std::max(rows.begin, lines.begin);
             y < std::min(rows.end, lines.end) && line.rows > 0; ++y) {
          line.a = block.a + (axes_[1].start(y) + h * axes_[1].dilation) * x_.stride[1] +
                   (axes_[2].start(columns.begin) + w * axes_[2].dilation) * x_.stride[2];
          line.addend = line.out =
              block.out + ((y - lines.begin) * axes_[2].output + columns.begin) * block.out_stride;
          one_tap.multiply(line);
        }
      }
    }
    no_taps.multiply(block, setup_.epilogue);
  }

  void convolve(const RunContext& context, const WorkSplit::Task& task, const float* weights,
                int worker) const {
    const int64_t image = task.image / axes_[0].output;
    const int64_t slice = task.image % axes_[0].output;
    const float* x = band_.in(context, worker);
    if (copies_bands_) {
      copy_band(context.input(in::x), image, slice, task.lines, band_.in(context, worker));
    } else {
      x = context.input<float>(in::x) + image * x_.batch_stride;
      if (!tap_gemms_) {
        x += axes_[0].start(slice) * x_.stride[0] + axes_[1].start(task.lines.begin) * x_.stride[1];
      }
    }
    const int64_t pixel = (slice * axes_[1].output + task.lines.begin) * axes_[2].output;
    const int64_t rows = task.lines.size() * axes_[2].output;
    for (int64_t index = task.units.begin, count = 0; index < task.units.end; index += count) {
      const int64_t panel = index % gemm_.panels();
      count = tap_gemms_ ? 1 : gemm_.panels_at_once({panel, panel + task.units.end - index}, rows);
      const Unit unit = unit_at(index, count);
      const GemmBlock block{.a = x + unit.group * group_inputs_,
                            .row_offsets = row_offsets_.data(),
                            .rows = rows,
                            .b = weights + unit.packed_offset,
                            .columns = unit.filters,
                            .bias = setup_.bias(context, unit.first_filter),
                            .addend = setup_.residual_at(context, image, pixel, unit.first_filter),
                            .addend_stride = setup_.residual_stride,
                            .out = setup_.out_at(context, image, pixel, unit.first_filter),
                            .out_stride = setup_.out_stride};
      tap_gemms_ ? convolve_by_tap(block, task.lines) : gemm_.multiply(block, setup_.epilogue);
    }
  }

  ConvolutionSetup setup_;
  ops::SlidingWindow axes_;
  ops::MapView x_;
  PlaneCopier copier_;
  int64_t group_inputs_;
  int64_t group_outputs_;
  bool copies_bands_ = false;
  // In what the GEMM reads: between taps in depth, between rows, and between pixels.
  std::array<int64_t, 3> strides_{};
  Gemm gemm_;
  // For going tap by tap: a GEMM over one tap, and one over none for the addends and the epilogue.
  std::optional<std::array<Gemm, 2>> tap_gemms_;
  WorkSplit split_;
  std::vector<int64_t> row_offsets_;
  Scratch<float> band_;
  PackedWeights weights_;
};

}  // namespace

Implementations convolution_implementations() {
  return {implement<Convolution, GemmConvolution>("gemm")};
}

}  // namespace foveal::cpu
