#include "foveal/ops/keypoints.hpp"
#include "opencl/families.hpp"
#include "opencl/launcher.hpp"

namespace foveal::opencl {

namespace {

constexpr int64_t pixels_per_work_item = 16;

std::string keypoint_defines(const Request& request) {
  return fmt::format(" -DPIXELS={}", pixels_per_work_item) +
         index_define(request.inputs[0].elements());
}

class ThresholdKeypointsKernel final : public Kernel {
 public:
  explicit ThresholdKeypointsKernel(Request& request)
      : op_(request.options<ThresholdKeypoints>()),
        size_(request.inputs[0].elements()),
        width_(request.inputs[0].shape[1]),
        scan_pixels_(request, "keypoints", "scan_pixels", keypoint_defines(request)),
        counts_to_starts_(request, "keypoints", "counts_to_starts", keypoint_defines(request)),
        groups_(ceil_div(size_, pixels_per_work_item * scan_pixels_.group_size())),
        starts_(request.backend.allocate(groups_ * int64_t{sizeof(cl_long)})) {}

  void run(const RunContext& context) const override {
    const auto scan = [&](cl_int writes) {
      scan_pixels_(ceil_div(size_, pixels_per_work_item), context.inputs[0], size_, width_,
                   op_.threshold, starts_, writes, context.outputs[0], op_.capacity);
    };
    scan(0);
    counts_to_starts_(1, starts_, groups_, context.outputs[1]);
    scan(1);
  }

 private:
  ThresholdKeypoints op_;
  cl_long size_;
  cl_long width_;
  Launcher scan_pixels_;
  Launcher counts_to_starts_;
  cl_long groups_;
  std::shared_ptr<DeviceMemory> starts_;
};

}  // namespace

Implementations keypoint_implementations() {
  return {implement<ThresholdKeypoints, ThresholdKeypointsKernel>("opencl")};
}

}  // namespace foveal::opencl
