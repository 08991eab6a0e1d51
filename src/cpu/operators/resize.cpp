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

}  // namespace

Implementations resize_implementations() {
  return {implement<Resize, ResizeKernel>("separable", has_small_axes)};
}

}  // namespace foveal::cpu
