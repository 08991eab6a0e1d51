#include "ops/prior_box.hpp"
#include "opencl/families.hpp"
#include "opencl/launcher.hpp"

namespace foveal::opencl {

namespace {

class PriorBoxKernel final : public Kernel {
 public:
  explicit PriorBoxKernel(Request& request)
      : op_(request.options<PriorBox>()),
        pattern_(ops::prior_pattern(op_)),
        boxes_(request.outputs[0].shape[1] / 4),
        launch_(request, "prior_box", "prior_box", index_define(boxes_)) {
    const std::span bytes = std::as_bytes(std::span(pattern_.corners));
    corners_ = request.backend.allocate(std::ssize(bytes));
    corners_->write(bytes.data(), std::ssize(bytes));
  }

  void run(const RunContext& context) const override {
    launch_(boxes_, corners_, context.outputs[0], boxes_, cl_long{std::ssize(pattern_.corners) / 4},
            op_.map_size.width, cl_float2{{pattern_.step_x, pattern_.step_y}}, op_.offset,
            cl_int{op_.clip}, pattern_.variances);
  }

 private:
  PriorBox op_;
  ops::PriorPattern pattern_;
  cl_long boxes_;
  Launcher launch_;
  std::shared_ptr<DeviceMemory> corners_;
};

}  // namespace

Implementations prior_box_implementations() {
  return {implement<PriorBox, PriorBoxKernel>("opencl")};
}

}  // namespace foveal::opencl
