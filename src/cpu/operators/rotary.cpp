#include "cpu/engines/tiling.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/attention.hpp"
#include "ops/fusions.hpp"

namespace foveal::cpu {

namespace {

class RotaryKernel final : public LoopKernel {
 public:
  explicit RotaryKernel(Request& request)
      : kernel_(kernels_for<AttentionKernels>(request).rotate),
        half_(request.inputs[0].shape.back() / 2),
        second_angle_(request.inputs[1].shape.back() - half_) {
    Shape rows = request.inputs[0].shape;
    rows.end()[-1] = 1;
    const auto row_strides = [&](Argument& argument) {
      want_f32(argument);
      want_contiguous_axis(argument, argument.rank() - 1);
      TensorInfo firsts = argument;
      firsts.shape.end()[-1] = 1;
      return broadcast_strides(firsts, rows);
    };
    Nest nest(rows, {row_strides(request.outputs[0]), row_strides(request.inputs[0]),
                     row_strides(request.inputs[1]), row_strides(request.inputs[2])});
    const Nest::Loop across = nest.take_innermost();
    tiling_ = Tiling(nest, {}, across, ceil_div(2048, half_), 0);
  }

  void run(const RunContext& context) const override {
    tiling_.run(context.executor, 0.3 * static_cast<double>(half_), [&](const Tiling::Tile& tile) {
      const Nest::Offsets& strides = tiling_.columns().strides;
      const auto rows_of = [&](size_t input) {
        return FloatRows{context.input<float>(input) + tile.at[input + 1], strides[input + 1]};
      };
      kernel_({tile.columns, half_, second_angle_, rows_of(0), rows_of(1), rows_of(2),
               context.output<float>() + tile.at[0], strides[0]});
    });
  }

 private:
  void (*kernel_)(const RotatedRows&);
  int64_t half_;
  int64_t second_angle_;
  Tiling tiling_;
};

}  // namespace

Implementations rotary_implementations() { return {implement<ops::Rotary, RotaryKernel>("simd")}; }

}  // namespace foveal::cpu
