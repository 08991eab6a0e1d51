#include "cpu/engines/copy.hpp"
#include "cpu/engines/integer_terms.hpp"
#include "cpu/engines/tiling.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/quantized.hpp"
#include "foveal/ops/elementwise.hpp"

namespace foveal::cpu {

namespace {

int input_axis(const Request& request) { return request.inputs[0].quantization.axis(); }
int output_axis(const Request& request) { return request.outputs[0].quantization.axis(); }

bool has_one_scale(const Request& request) {
  return input_axis(request) < 0 && output_axis(request) < 0;
}

bool has_channels(const Request& request) {
  const int from = input_axis(request);
  const int to = output_axis(request);
  return !has_one_scale(request) && (from < 0 || to < 0 || from == to);
}

class TensorCast final : public LoopKernel {
 public:
  explicit TensorCast(Request& request)
      : copy_(isa_of(request), request.inputs[0], request.outputs[0], Rounding::toward_zero) {}
  void run(const RunContext& context) const override {
    copy_.run(context.executor, context.input(0), context.output());
  }

 private:
  StridedCopy copy_;
};

class ChannelCast final : public LoopKernel {
 public:
  explicit ChannelCast(Request& request) {
    TensorInfo x = request.inputs[0];
    TensorInfo out = request.outputs[0];
    const int axis = std::max(input_axis(request), output_axis(request));
    for (int64_t channel = 0; channel < x.shape[axis]; ++channel) {
      copiers_.emplace_back(isa_of(request), Encoding(x, channel), Encoding(out, channel),
                            Rounding::toward_zero);
    }
    x_step_ = x.strides[axis] * size_of(x.type);
    out_step_ = out.strides[axis] * size_of(out.type);
    x.shape[axis] = out.shape[axis] = 1;
    copy_ = StridedCopy(isa_of(request), x, out);
    channel_cost_ = 0.5 * static_cast<double>(x.elements());
  }

  void run(const RunContext& context) const override {
    parallel_for(context.executor, std::ssize(copiers_), channel_cost_,
                 [&](Window channels, int /*worker*/) {
                   for (int64_t c = channels.begin; c < channels.end; ++c) {
                     copy_.run(copiers_[c], context.input(0) + c * x_step_,
                               context.output() + c * out_step_);
                   }
                 });
  }

 private:
  std::vector<PlaneCopier> copiers_;
  StridedCopy copy_;
  int64_t x_step_ = 0;
  int64_t out_step_ = 0;
  double channel_cost_ = 0;
};

// Quantizes floats whose channels lie side by side, as a product leaves them.
class ColumnCast final : public LoopKernel {
 public:
  static bool accepts(const Request& request) {
    const TensorInfo& x = request.inputs[0];
    const TensorInfo& out = request.outputs[0];
    const int axis = output_axis(request);
    return x.type == DataType::f32 && size_of(out.type) == 1 && axis >= 0 && x.strides[axis] == 1 &&
           out.strides[axis] == 1;
  }

  explicit ColumnCast(Request& request)
      : kernels_(kernels_for<QuantizedKernels>(request)), flip_(flip_of(request.outputs[0].type)) {
    const TensorInfo& out = request.outputs[0];
    Shape shape = out.shape;
    columns_ = std::exchange(shape[output_axis(request)], 1);
    // A tile's columns are whole pixels, and so the kernel's rows.
    constexpr int64_t tile_elements = 4096;
    tiling_ = Tiling::innermost(Nest(shape, {out.strides, request.inputs[0].strides}),
                                ceil_div(tile_elements, columns_));
    scales_ = out.quantization.scales();
    for (const int32_t own : out.quantization.zero_points()) zero_points_.push_back(own + flip_);
    constexpr int64_t widest_block = 64;
    scales_.resize(columns_ + widest_block, 1);
    zero_points_.resize(columns_ + widest_block);
  }

  void run(const RunContext& context) const override {
    const Nest::Offsets& rows = tiling_.rows().strides;
    const Nest::Offsets& pixels = tiling_.columns().strides;
    tiling_.run(
        context.executor, 0.15 * static_cast<double>(columns_), [&](const Tiling::Tile& tile) {
          for (int64_t row = 0; row < tile.rows; ++row) {
            kernels_.quantize_columns({.from = context.input<float>(0) + tile.at[1] + row * rows[1],
                                       .from_stride = pixels[1],
                                       .scales = scales_.data(),
                                       .zero_points = zero_points_.data(),
                                       .flip = flip_,
                                       .to = context.output<uint8_t>() + tile.at[0] + row * rows[0],
                                       .to_stride = pixels[0],
                                       .rows = tile.columns,
                                       .columns = columns_});
          }
        });
  }

 private:
  const QuantizedKernels& kernels_;
  uint8_t flip_;
  int64_t columns_ = 0;
  Tiling tiling_;
  std::vector<float> scales_;
  std::vector<int32_t> zero_points_;
};

}  // namespace

Implementations cast_implementations() {
  return {implement<Cast, ColumnCast>("simd", ColumnCast::accepts).with_priority(1),
          implement<Cast, ChannelCast>("per channel", has_channels),
          implement<Cast, TensorCast>("simd", has_one_scale)};
}

}  // namespace foveal::cpu
