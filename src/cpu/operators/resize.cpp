#include <cstring>
#include <numeric>

#include "cpu/engines/copy.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/resample.hpp"
#include "tables/resize_table.hpp"

namespace foveal::cpu {

namespace {

// One pass per axis that changes, between dense f32 buffers.
class ResizeKernel final : public Kernel {
 public:
  explicit ResizeKernel(Request& request) : kernels_(kernels_for<ResampleKernels>(request)) {
    const auto& op = request.options<Resize>();
    const Dims order = memory_order(request.outputs[0]);
    want_f32(request.inputs[0]);
    want_order(request.inputs[0], order);
    want_order(request.outputs[0], order);
    Shape shape = permuted(request.inputs[0], order).shape;
    const auto add_pass = [&](int level) {
      const int axis = static_cast<int>(order[level]);
      Pass pass{{op, axis, shape[level], op.shape[axis]},
                shape.slice(0, level).product(),
                shape.slice(level + 1, shape.size()).product(),
                shape.slice(level, shape.size()).product()};
      if (pass.inner < lanes_of(isa_of(request)) / 2) {
        pass.table = pass.table.spread(std::exchange(pass.inner, 1));
      }
      shape[level] = op.shape[axis];
      pass.result_size = shape.product();
      passes_.push_back(std::move(pass));
    };
    for (const int64_t axis : resized_axes(op, request.inputs[0].shape, order)) {
      add_pass(static_cast<int>(std::find(order.begin(), order.end(), axis) - order.begin()));
    }
    for (size_t i = 0; i + 1 < passes_.size(); ++i) {
      passes_[i].result = reserve<float>(passes_[i].result_size);
    }
    elements_ = shape.product();
    narrow_ = PlaneCopier(isa_of(request), {}, request.outputs[0]);
    narrows_ = request.outputs[0].type != DataType::f32;
    if (narrows_ && !passes_.empty()) {
      buffer_ =
          reserve<float>(piece_of(passes_.back()) * passes_.back().inner, workers_of(request));
    }
  }

  bool is_only_loops() const override { return !passes_.empty(); }

  void run(const RunContext& context) const override {
    const auto* x = context.input<float>(0);
    if (passes_.empty()) narrow_({1, elements_, as_bytes(x), 0, 1, context.output(), 0, 1});
    for (const Pass& pass : passes_) {
      const int64_t size = std::ssize(pass.table.bases);
      const double cost =
          static_cast<double>(pass.table.taps * pass.inner) * (pass.inner == 1 ? 0.5 : 0.1);
      parallel_for(context.executor, pass.outer * size, cost, [&](Window window, int worker) {
        for (int64_t first = window.begin, count = 0; first < window.end; first += count) {
          count = std::min({window.end - first, size - first % size, piece_of(pass)});
          blend(context, pass, x + first / size * pass.line_size, first, count, worker);
        }
      });
      x = pass.result.in(context);
    }
  }

 private:
  // Resamples `outer` lines of `line_size` values, in runs of `inner`.
  struct Pass {
    ResizeTable table;
    int64_t outer;
    int64_t inner;
    int64_t line_size;
    int64_t result_size = 0;
    Scratch<float> result = {};
  };

  // So many entries' results stay in the first-level cache until they are narrowed.
  static int64_t piece_of(const Pass& pass) { return std::max<int64_t>(4096 / pass.inner, 1); }

  void blend(const RunContext& context, const Pass& pass, const float* line, int64_t first,
             int64_t count, int worker) const {
    const bool last = &pass == &passes_.back();
    float* out = last && narrows_ ? buffer_.in(context, worker)
                                  : (last ? context.output<float>() : pass.result.in(context)) +
                                        first * pass.inner;
    const BlendTable table{pass.table.indices.data(), pass.table.weights.data(),
                           pass.table.bases.data(), std::ssize(pass.table.bases), pass.table.taps};
    const int64_t begin = first % table.size;
    pass.inner == 1 ? kernels_.blend_values(table, begin, begin + count, line, out)
                    : kernels_.blend_runs(table, begin, begin + count, pass.inner, line, out);
    if (!last || !narrows_) return;
    narrow_({1, count * pass.inner, as_bytes(out), 0, 1,
             context.output() + first * pass.inner * narrow_.to_size(), 0, 1});
  }

  const ResampleKernels& kernels_;
  PlaneCopier narrow_;
  bool narrows_ = false;
  Scratch<float> buffer_;
  std::vector<Pass> passes_;
  int64_t elements_ = 0;
};

// Quantized maps with their channels last, whose pixels are only copied.
class NearestBytes final : public LoopKernel {
 public:
  static bool accepts(const Request& request) {
    const auto& op = request.options<Resize>();
    const TensorInfo& x = request.inputs[0];
    const TensorInfo& out = request.outputs[0];
    if (op.interpolation != Interpolation::nearest || op.coordinates == CoordinateMode::crop ||
        x.rank() != 4 || size_of(x.type) != 1 || !x.is_quantized() || x.type != out.type ||
        x.quantization != out.quantization || x.quantization.is_per_channel() ||
        !has_small_axes(request)) {
      return false;
    }
    const Dims order = memory_order(out);
    const Dims axes = resized_axes(op, x.shape, order);
    const auto is_spatial = [&](int64_t axis) { return axis == order[1] || axis == order[2]; };
    return x.strides[order[3]] == 1 && out.strides[order[3]] == 1 &&
           std::all_of(axes.begin(), axes.end(), is_spatial);
  }

  explicit NearestBytes(Request& request) {
    const Dims order = memory_order(request.outputs[0]);
    x_ = permuted(request.inputs[0], order);
    out_ = permuted(request.outputs[0], order);
    const auto& op = request.options<Resize>();
    const Dims axes = resized_axes(op, request.inputs[0].shape, order);
    for (const int level : {1, 2}) {
      const auto axis = static_cast<int>(order[level]);
      std::vector<int32_t>& own = sources_[level - 1] =
          ResizeTable(op, axis, x_.shape[level], out_.shape[level]).indices;
      if (std::find(axes.begin(), axes.end(), axis) == axes.end()) {
        std::iota(own.begin(), own.end(), 0);
      }
    }
  }

  void run(const RunContext& context) const override {
    const int64_t height = out_.shape[1];
    const int64_t channels = out_.shape[3];
    const double row_cost =
        static_cast<double>(out_.shape[2]) * (2 + 0.02 * static_cast<double>(channels));
    for_each_item(
        context.executor, out_.shape[0] * height, row_cost, [&](int64_t row, int /*worker*/) {
          const std::byte* from = context.input(0) + row / height * x_.strides[0] +
                                  sources_[0][row % height] * x_.strides[1];
          std::byte* to =
              context.output() + row / height * out_.strides[0] + row % height * out_.strides[1];
          for (int64_t i = 0; i < out_.shape[2]; ++i) {
            std::memcpy(to + i * out_.strides[2], from + sources_[1][i] * x_.strides[2], channels);
          }
        });
  }

 private:
  // In the result's order in memory.
  TensorInfo x_;
  TensorInfo out_;
  // Of each row, and of each column.
  std::array<std::vector<int32_t>, 2> sources_;
};

}  // namespace

Implementations resize_implementations() {
  return {implement<Resize, ResizeKernel>("separable", has_small_axes),
          implement<Resize, NearestBytes>("copy", NearestBytes::accepts).with_priority(1)};
}

}  // namespace foveal::cpu
