// The outputs that share a remainder modulo the stride, a phase, are all reached by the same taps.
// Each phase is thus a small convolution of the input, and no zero is inserted or multiplied.

#include "core/subnormals.hpp"
#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/engines/gemm.hpp"
#include "cpu/engines/packed_weights.hpp"
#include "cpu/families.hpp"

namespace foveal::cpu {

namespace {

// One phase along one axis.
struct AxisPhase {
  // Outputs first, first + stride, and so on.
  int64_t first;
  int64_t count;
  // Each tap, with the input that it reads for the first output.
  std::vector<std::pair<int64_t, int64_t>> taps;
};

std::vector<AxisPhase> phases_of(const ops::SlidingAxis& axis) {
  std::vector<AxisPhase> phases;
  for (int64_t first = 0; first < std::min(axis.stride, axis.input); ++first) {
    AxisPhase& phase =
        phases.emplace_back(AxisPhase{first, ceil_div(axis.input - first, axis.stride)});
    for (int64_t tap = axis.window - 1; tap >= 0; --tap) {
      const int64_t distance = first + axis.before - tap * axis.dilation;
      if (distance % axis.stride == 0) phase.taps.emplace_back(tap, distance / axis.stride);
    }
  }
  return phases;
}

// The inputs that the phases read, which may reach past both ends.
Window reach_of(const std::vector<AxisPhase>& phases, int64_t size) {
  Window reach{0, size};
  for (const AxisPhase& phase : phases) {
    for (const auto& [tap, input] : phase.taps) {
      reach = {std::min(reach.begin, input), std::max(reach.end, input + phase.count)};
    }
  }
  return reach;
}

class PhaseDeconvolution final : public Kernel {
 public:
  explicit PhaseDeconvolution(Request& request)
      : op_(request.options<Deconvolution>()),
        axes_(ops::sliding_window(op_, request.inputs)),
        epilogue_(isa_of(request), op_.activation),
        out_(want_channels_last(request.outputs[0], op_.layout)),
        group_inputs_(request.inputs[in::weights].shape[0] / op_.groups),
        group_outputs_(out_.channels / op_.groups) {
    std::array along = {phases_of(axes_[0]), phases_of(axes_[1]), phases_of(axes_[2])};
    plan_padding(request, along);
    if (request.inputs[in::x].rank() == 3) {
      // A GEMM takes one row, so a 1-D map is transposed from a column into a row.
      std::swap(along[1], along[2]);
      std::swap(axes_[1], axes_[2]);
      std::swap(padded_.stride[1], padded_.stride[2]);
      std::swap(out_.stride[1], out_.stride[2]);
    }
    int64_t packed = 0;
    for (const AxisPhase& d : along[0]) {
      for (const AxisPhase& h : along[1]) {
        for (const AxisPhase& w : along[2]) {
          phases_.push_back(make_phase(isa_of(request), {d, h, w}, packed));
          packed += op_.groups * phases_.back().gemm.packed_columns() * phases_.back().gemm.depth();
        }
      }
    }
    row_offsets_ = grid_offsets(along[2][0].count, padded_.stride[2]);

    // The first phase has the most outputs along every axis.
    const Gemm& gemm = phases_[0].gemm;
    const int64_t width = along[2][0].count;
    const auto phase_count = static_cast<double>(phases_.size());
    split_ =
        WorkSplit({out_.batch * along[0][0].count, along[1][0].count, op_.groups * gemm.panels(),
                   rows_per_band(padded_.channels + out_.channels, packed) / width,
                   phase_count * static_cast<double>(width) * gemm.row_cost(),
                   exchange_cost(width * padded_.channels),
                   phase_count * fetch_cost(gemm.depth() * gemm.panel_width())},
                  shares_of(request));

    Argument& weights = request.inputs[in::weights];
    want_f32(weights);
    want_order(weights, channels_last_order(weights.rank()));
    want_f32(request.inputs[in::bias]);
    want_dense(request.inputs[in::bias]);
    Creations::Key key{"deconvolution", {op_.groups}};
    for (const Phase& phase : phases_) key.detail += join(phase.taps) + ";";
    weights_ =
        PackedWeights(*this, request,
                      {.key = key,
                       .weights = in::weights,
                       .size = packed,
                       .parts = op_.groups * gemm.panels(),
                       .pack = [this](int64_t unit, const float* from, const float* /*scale*/,
                                      float* to) { pack(unit, from, to); }});
  }

  void run(const RunContext& context) const override {
    const float* weights = weights_.get(context);
    float* padded = padded_input_.in(context);
    std::fill_n(padded, padded_.batch * padded_.batch_stride, 0.0f);
    pad_.run(context.executor, context.input(in::x), as_bytes(padded + origin_));
    for_each_flushed(context.executor, split_.tasks(), split_.task_cost(),
                     [&](int64_t index, int /*worker*/) {
                       const WorkSplit::Task task = split_[index];
                       for (int64_t unit = task.units.begin; unit < task.units.end; ++unit) {
                         for (const Phase& phase : phases_) {
                           convolve(context, phase, task, unit, weights);
                         }
                       }
                     });
  }

 private:
  struct Phase {
    std::array<int64_t, 3> count;
    int64_t out_offset;
    std::vector<int64_t> taps;
    Gemm gemm;
    int64_t packed_offset;
  };

  void plan_padding(const Request& request, const std::array<std::vector<AxisPhase>, 3>& along) {
    const TensorInfo& x = request.inputs[in::x];
    const ops::MapView given(x, op_.layout);
    const std::array reach = {reach_of(along[0], given.size[0]), reach_of(along[1], given.size[1]),
                              reach_of(along[2], given.size[2])};
    const TensorInfo floats(DataType::f32, x.shape);
    const TensorInfo padded = ops::sliding_output(
        floats, op_.layout, given.channels, {reach[0].size(), reach[1].size(), reach[2].size()});
    padded_ = {padded, op_.layout};
    for (int i = 0; i < 3; ++i) origin_ -= reach[i].begin * padded_.stride[i];
    pad_ = StridedCopy(isa_of(request), x, floats.with_strides(padded.strides));
    padded_input_ = reserve<float>(padded_.batch * padded_.batch_stride);
  }

  Phase make_phase(Isa isa, const std::array<AxisPhase, 3>& along, int64_t packed_offset) const {
    Phase phase{.packed_offset = packed_offset};
    for (int i = 0; i < 3; ++i) {
      phase.count[i] = along[i].count;
      phase.out_offset += along[i].first * out_.stride[i];
    }
    std::vector<GemmSegment> segments;
    for (const auto& [d, slice] : along[0].taps) {
      for (const auto& [h, row] : along[1].taps) {
        for (const auto& [w, column] : along[2].taps) {
          phase.taps.push_back((d * axes_[1].window + h) * axes_[2].window + w);
          segments.push_back(
              {slice * padded_.stride[0] + row * padded_.stride[1] + column * padded_.stride[2],
               group_inputs_});
        }
      }
    }
    phase.gemm = Gemm(isa, group_outputs_, segments);
    return phase;
  }

  // A unit is one panel of one group.
  static int64_t packed_offset(const Phase& phase, int64_t unit) {
    const Gemm& gemm = phase.gemm;
    return phase.packed_offset + (unit / gemm.panels() * gemm.packed_columns() +
                                  gemm.columns_of(unit % gemm.panels()).begin) *
                                     gemm.depth();
  }

  // The weights are [input][tap][output].
  void pack(int64_t unit, const float* weights, float* packed) const {
    const int64_t per_input = ops::tap_count(axes_) * group_outputs_;
    for (const Phase& phase : phases_) {
      const int64_t panel = unit % phase.gemm.panels();
      const Window columns = phase.gemm.columns_of(panel);
      const float* from =
          weights + unit / phase.gemm.panels() * group_inputs_ * per_input + columns.begin;
      float* to = packed + packed_offset(phase, unit);
      for (const int64_t tap : phase.taps) {
        phase.gemm.pack({.from = from + tap * group_outputs_,
                         .column_stride = 1,
                         .depth_stride = per_input,
                         .columns = columns.size(),
                         .depth = group_inputs_,
                         .taps = 1,
                         .scale = nullptr,
                         .factor = 1,
                         .to = to});
        to += group_inputs_ * phase.gemm.packed_width(panel);
      }
    }
  }

  void convolve(const RunContext& context, const Phase& phase, const WorkSplit::Task& task,
                int64_t unit, const float* weights) const {
    const int64_t image = task.image / phases_[0].count[0];
    const int64_t slice = task.image % phases_[0].count[0];
    if (slice >= phase.count[0]) return;
    const int64_t group = unit / phase.gemm.panels();
    const Window columns = phase.gemm.columns_of(unit % phase.gemm.panels());
    const int64_t filter = group * group_outputs_ + columns.begin;
    const float* x = padded_input_.in(context) + origin_ + image * padded_.batch_stride +
                     slice * padded_.stride[0] + group * group_inputs_;
    float* out = context.output<float>() + image * out_.batch_stride + phase.out_offset +
                 slice * axes_[0].stride * out_.stride[0] + filter;
    const auto* bias = context.input<float>(in::bias);
    for (int64_t line = task.lines.begin; line < std::min(task.lines.end, phase.count[1]); ++line) {
      phase.gemm.multiply({.a = x + line * padded_.stride[1],
                           .row_offsets = row_offsets_.data(),
                           .rows = phase.count[2],
                           .b = weights + packed_offset(phase, unit),
                           .columns = columns.size(),
                           .bias = bias != nullptr ? bias + filter : nullptr,
                           .out = out + line * axes_[1].stride * out_.stride[1],
                           .out_stride = axes_[2].stride * out_.stride[2]},
                          epilogue_);
    }
  }

  Deconvolution op_;
  ops::SlidingWindow axes_;
  Epilogue epilogue_;
  ops::MapView out_;
  int64_t group_inputs_;
  int64_t group_outputs_;
  // The input with a border of zeros, and the offset of its own first pixel there.
  ops::MapView padded_;
  int64_t origin_ = 0;
  StridedCopy pad_;
  Scratch<float> padded_input_;
  std::vector<Phase> phases_;
  std::vector<int64_t> row_offsets_;
  WorkSplit split_;
  PackedWeights weights_;
};

}  // namespace

Implementations deconvolution_implementations() {
  return {implement<Deconvolution, PhaseDeconvolution>("gemm")};
}

}  // namespace foveal::cpu
