#include "core/subnormals.hpp"
#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/packed_weights.hpp"
#include "cpu/engines/sliding_rows.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/gemm.hpp"

namespace foveal::cpu {

namespace {

bool is_depthwise(const Request& request) {
  const Shape& weights = request.inputs[in::weights].shape;
  return weights[1] == 1 && weights[0] == request.options<Convolution>().groups;
}

class DepthwiseConvolution final : public Kernel {
 public:
  explicit DepthwiseConvolution(Request& request)
      : setup_(request),
        rows_(*this, workers_of(request),
              want_channels_last(request.inputs[in::x], setup_.op.layout), setup_.axes),
        taps_(ops::tap_count(setup_.axes)),
        lanes_(lanes_of(isa_of(request))) {
    const ops::SlidingAxis& along = rows_.axes()[2];
    kernel_ =
        kernels_for<SlidingKernels>(request).depthwise(along.window, along.stride, along.dilation);
    // Each vector of channels is packed like a GEMM panel whose depth is the taps.
    const auto pack = [this, panel = kernels_for<GemmKernels>(request).pack](
                          int64_t vector, const float* weights, const float* scale, float* packed) {
      const int64_t channel = vector * lanes_;
      panel({.from = weights + channel * taps_,
             .column_stride = taps_,
             .depth_stride = 1,
             .columns = std::min(lanes_, setup_.out.channels - channel),
             .depth = taps_,
             .taps = 1,
             .scale = scale != nullptr ? scale + channel : nullptr,
             .factor = 1,
             .to = packed + channel * taps_});
    };
    const int64_t vectors = ceil_div(setup_.out.channels, lanes_);
    weights_ = PackedWeights(*this, request,
                             {.key = {"depthwise"},
                              .weights = in::weights,
                              .scale = in::scale,
                              .size = vectors * lanes_ * taps_,
                              .parts = vectors,
                              .pack = pack});
  }

  void run(const RunContext& context) const override {
    const float* weights = weights_.get(context);
    for_each_flushed(
        context.executor, rows_.items(), rows_.item_cost(), [&](int64_t index, int worker) {
          SlidingRows::Item item = rows_.item(context, context.input<float>(in::x), index, worker);
          SlidingRow& row = item.row;
          row.out = setup_.out_at(context, item.image, item.pixel, item.channel);
          row.out_pixel_stride = setup_.out_stride;
          kernel_(row, {weights + item.channel * taps_, taps_ * lanes_, item.first_taps,
                        setup_.bias(context, item.channel),
                        setup_.residual_at(context, item.image, item.pixel, item.channel),
                        setup_.residual_stride, setup_.epilogue.low(), setup_.epilogue.high()});
          setup_.epilogue.finish(row.out, row.output_width, row.channels, row.out_pixel_stride);
        });
  }

 private:
  ConvolutionSetup setup_;
  SlidingRows rows_;
  int64_t taps_;
  int64_t lanes_;
  DepthwiseKernel kernel_ = nullptr;
  PackedWeights weights_;
};

}  // namespace

Implementations depthwise_implementations() {
  return {implement<Convolution, DepthwiseConvolution>("depthwise", is_depthwise).with_priority(1)};
}

}  // namespace foveal::cpu
