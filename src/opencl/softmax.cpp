#include <bit>

#include "foveal/ops/softmax.hpp"
#include "opencl/families.hpp"
#include "opencl/launcher.hpp"

namespace foveal::opencl {

namespace {

// Values that each work item keeps in registers.
constexpr int64_t held = 8;

class SoftmaxKernel final : public Kernel {
 public:
  explicit SoftmaxKernel(Request& request)
      : op_(request.options<Softmax>()),
        x_mapping_(mapping_of(request.inputs[0])),
        out_mapping_(mapping_of(request.outputs[0])),
        launch_(request, "softmax", "softmax",
                fmt::format(" -DHELD={}", held) + element_define(request.inputs[0].type) +
                    index_define(request.inputs[0].elements())) {
    const Shape& shape = request.inputs[0].shape;
    const int axis = resolve_axis(op_.axis, shape.size());
    length_ = shape[axis];
    inner_ = shape.slice(axis + 1, shape.size()).product();
    rows_ = shape.product() / length_;
    // Along an inner axis, neighbouring work items read neighbouring values by working alone.
    const int64_t team = inner_ >= 16 ? 1 : std::min(ceil_div(length_, held), launch_.group_size());
    team_bits_ = std::countr_zero(std::bit_ceil(static_cast<uint64_t>(team)));
  }

  void run(const RunContext& context) const override {
    launch_(rows_ << team_bits_, context.inputs[0], context.outputs[0], rows_, length_, inner_,
            team_bits_, op_.beta, cl_int{op_.log}, x_mapping_, out_mapping_);
  }

 private:
  Softmax op_;
  cl_float2 x_mapping_;
  cl_float2 out_mapping_;
  Launcher launch_;
  cl_long rows_ = 0;
  cl_long length_ = 0;
  cl_long inner_ = 0;
  cl_int team_bits_ = 0;
};

}  // namespace

Implementations softmax_implementations() { return {implement<Softmax, SoftmaxKernel>("opencl")}; }

}  // namespace foveal::opencl
