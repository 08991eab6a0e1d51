#include "core/subnormals.hpp"
#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/packed_weights.hpp"
#include "cpu/engines/sliding_rows.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/panels.hpp"

namespace foveal::cpu {

namespace {

bool is_depthwise(const Request& request) {
  const Shape& weights = request.inputs[in::weights].shape;
  return weights[1] == 1 && weights[0] == request.options<Convolution>().groups;
}

class DepthwiseConvolution final : public LoopKernel {
 public:
  explicit DepthwiseConvolution(Request& request)
      : setup_(request),
        out_type_(request.outputs[0].type),
        residual_type_(request.inputs[in::residual].type),
        rows_(*this, workers_of(request), setup_.x, request.inputs[in::x].type, setup_.axes),
        taps_(ops::tap_count(setup_.axes)),
        lanes_(lanes_of(isa_of(request))) {
    const ops::SlidingAxis& along = rows_.axes()[2];
    kernel_ =
        kernels_with_bf16<SlidingKernels>(full_isa_of(request))
            .depthwise(request.inputs[in::x].type, along.window, along.stride, along.dilation);
    // Each vector of channels is packed like a panel whose depth is the taps.
    const auto pack = [this, gather = kernels_for<PanelKernels>(request).gather,
                       type = request.inputs[in::weights].type](int64_t vector,
                                                                const PackedWeights::Job& job) {
      const int64_t channel = vector * lanes_;
      const auto* scale = reinterpret_cast<const float*>(job.companion);
      gather({.from = job.weights + channel * taps_ * size_of(type),
              .type = type,
              .column_stride = taps_,
              .depth_stride = 1,
              .columns = std::min(lanes_, setup_.out.channels - channel),
              .order = {taps_},
              .scale = scale != nullptr ? scale + channel : nullptr,
              .to = reinterpret_cast<float*>(job.packed) + channel * taps_,
              .width = lanes_});
    };
    const int64_t vectors = ceil_div(setup_.out.channels, lanes_);
    weights_ = PackedWeights(*this, request,
                             {.key = {"depthwise"},
                              .weights = in::weights,
                              .companion = in::scale,
                              .bytes = 4 * vectors * lanes_ * taps_,
                              .parts = vectors,
                              .pack = pack});
  }

  void run(const RunContext& context) const override {
    const auto* weights = reinterpret_cast<const float*>(weights_.get(context));
    const ActivationPass& activation = setup_.activation;
    const UnaryKind curve = setup_.op.activation.kind;
    const int64_t out_stride = setup_.out.pixel_stride();
    const int64_t residual_stride = setup_.residual.pixel_stride();
    const int64_t element = size_of(out_type_);
    const int64_t residual_element = size_of(residual_type_);
    for_each_flushed(
        context.executor, rows_.items(), rows_.item_cost(), [&](int64_t index, int worker) {
          SlidingRows::Item item = rows_.item(context, index, worker);
          const auto offset = [&](const ops::MapView& map, int64_t pixel_stride) {
            return item.image * map.batch_stride + item.pixel * pixel_stride + item.channel;
          };
          std::byte* out = context.output() + offset(setup_.out, out_stride) * element;
          SlidingRow& row = item.row;
          row.out = out;
          row.out_type = out_type_;
          row.out_pixel_stride = out_stride;
          const std::byte* residual =
              residual_type_ == DataType::none
                  ? nullptr
                  : context.input(in::residual) +
                        offset(setup_.residual, residual_stride) * residual_element;
          kernel_(row, {weights + item.channel * taps_, taps_ * lanes_, item.first_taps,
                        setup_.has_bias ? context.input<float>(in::bias) + item.channel : nullptr,
                        residual, residual_type_, residual_stride, activation.low(),
                        activation.high(), curve});
          if (activation.needs_pass() && !is_fused_curve(curve)) {
            activation.apply(out_type_, out, row.output_width, row.channels, out_stride);
          }
        });
  }

 private:
  ConvolutionSetup setup_;
  DataType out_type_;
  DataType residual_type_;
  SlidingRows rows_;
  int64_t taps_;
  int64_t lanes_;
  DepthwiseKernel kernel_ = nullptr;
  PackedWeights weights_;
};

}  // namespace

Implementations depthwise_implementations() {
  return {implement<Convolution, DepthwiseConvolution>("depthwise", is_depthwise).with_priority(2)};
}

}  // namespace foveal::cpu
