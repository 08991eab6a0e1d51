#include "cpu/engines/copy.hpp"
#include "cpu/families.hpp"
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

class TensorCast final : public Kernel {
 public:
  explicit TensorCast(Request& request)
      : copy_(isa_of(request), request.inputs[0], request.outputs[0], Rounding::toward_zero) {}
  void run(const RunContext& context) const override {
    copy_.run(context.executor, context.input(0), context.output());
  }

 private:
  StridedCopy copy_;
};

class ChannelCast final : public Kernel {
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

}  // namespace

Implementations cast_implementations() {
  return {implement<Cast, ChannelCast>("per channel", has_channels),
          implement<Cast, TensorCast>("simd", has_one_scale)};
}

}  // namespace foveal::cpu
