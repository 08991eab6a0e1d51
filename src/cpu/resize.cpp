#include "cpu/families.hpp"
#include "cpu/resize_table.hpp"

namespace foveal::cpu {

namespace {

// Tables hold 32-bit indices.
bool has_small_axes(const Request& request) {
  const Shape& shape = request.inputs[0].shape;
  return std::all_of(shape.begin(), shape.end(), [](int64_t size) { return size < 1 << 27; });
}

// One pass per axis that changes, between dense f32 buffers.
class ResizeKernel final : public Kernel {
 public:
  explicit ResizeKernel(Request& request) : kernels_(kernels_for<ResampleKernels>(request)) {
    const auto& op = request.options<Resize>();
    const Dims order = memory_order(request.outputs[0]);
    for (Argument* argument : {request.inputs.data(), request.outputs.data()}) {
      want_f32(*argument);
      want_order(*argument, order);
    }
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
    // Inner axes cost the most per value, so they are done when the tensor is smallest.
    std::vector<int> growing;
    for (int level = 0; level < shape.size(); ++level) {
      const int64_t axis = order[level];
      const bool cropped =
          op.coordinates == CoordinateMode::crop && op.region[axis] != std::pair(0.0f, 1.0f);
      if (op.shape[axis] < shape[level]) {
        add_pass(level);
      } else if (op.shape[axis] > shape[level] || cropped ||
                 (!op.scales.empty() && op.scales[axis] != 1)) {
        growing.push_back(level);
      }
    }
    std::for_each(growing.rbegin(), growing.rend(), add_pass);
    for (size_t i = 0; i + 1 < passes_.size(); ++i) {
      passes_[i].result = reserve<float>(passes_[i].result_size);
    }
    elements_ = shape.product();
  }

  void run(const RunContext& context) const override {
    const auto* x = context.input<float>(0);
    if (passes_.empty()) std::copy_n(x, elements_, context.output<float>());
    for (const Pass& pass : passes_) {
      float* out = &pass == &passes_.back() ? context.output<float>() : pass.result.in(context);
      const BlendTable table = pass.table.view();
      const double cost =
          static_cast<double>(table.taps * pass.inner) * (pass.inner == 1 ? 0.5 : 0.1);
      parallel_for(
          context.executor, pass.outer * table.size, cost, [&](Window window, int /*worker*/) {
            for (int64_t line = window.begin / table.size; line * table.size < window.end; ++line) {
              const int64_t begin = std::max<int64_t>(window.begin - line * table.size, 0);
              const int64_t end = std::min(window.end - line * table.size, table.size);
              const float* from = x + line * pass.line_size;
              float* to = out + line * table.size * pass.inner;
              pass.inner == 1 ? kernels_.blend_values(table, begin, end, from, to)
                              : kernels_.blend_runs(table, begin, end, pass.inner, from, to);
            }
          });
      x = out;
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

  const ResampleKernels& kernels_;
  std::vector<Pass> passes_;
  int64_t elements_ = 0;
};

}  // namespace

Implementations resize_implementations() {
  return {implement<Resize, ResizeKernel>("separable", has_small_axes)};
}

}  // namespace foveal::cpu
