#include "ops/roi_align.hpp"
#include "opencl/families.hpp"
#include "opencl/launcher.hpp"

namespace foveal::opencl {

namespace {

constexpr int64_t channels_per_work_item = 8;
constexpr int64_t box_bytes = 20;

std::string roi_defines(const Request& request) {
  return fmt::format(" -DCHANNELS={}", channels_per_work_item) +
         element_define(request.inputs[0].type) +
         index_define(std::max(request.inputs[0].elements(), request.outputs[0].elements()));
}

cl_long4 as_vector(const Dims& dims) { return {{dims[0], dims[1], dims[2], dims[3]}}; }

class RoiAlignKernel final : public Kernel {
 public:
  explicit RoiAlignKernel(Request& request)
      : op_(request.options<RoiAlign>()),
        map_(ops::as_nchw(request.inputs[0].dense(), op_.layout)),
        rois_(request.inputs[1].dense()),
        out_(ops::as_nchw(request.outputs[0].dense(), op_.layout)),
        read_boxes_(request, "roi_align", "read_boxes", roi_defines(request)),
        pool_(request, "roi_align", "roi_align", roi_defines(request)),
        boxes_(request.backend.allocate(rois_.shape[0] * box_bytes)),
        failed_(request.backend.allocate(sizeof(cl_int))),
        host_rois_(reserve<std::byte>(rois_.bytes())) {
    clear_failure();
  }

  void run(const RunContext& context) const override {
    const int64_t count = rois_.shape[0];
    const cl_int encoding = rois_.type == DataType::f32 ? 0 : rois_.type == map_.type ? 1 : 2;
    read_boxes_(count, context.inputs[1], encoding, count, map_.shape[0], op_.spatial_scale,
                ops::max_roi_coordinate, boxes_, failed_);
    cl_int failed = 0;
    failed_->read(reinterpret_cast<std::byte*>(&failed), sizeof failed);
    if (failed != 0) explain_failure(context);
    pool_(count * ceil_div(out_.shape[1], channels_per_work_item) * out_.shape[2] * out_.shape[3],
          context.inputs[0], as_vector(map_.shape), as_vector(map_.strides), mapping_of(map_),
          boxes_, context.outputs[0], as_vector(out_.shape), as_vector(out_.strides),
          mapping_of(out_), cl_int{op_.layout == Layout::nhwc}, op_.sampling_ratio,
          static_cast<cl_int>(op_.convention), cl_int{op_.mode == RoiMode::max});
  }

 private:
  void clear_failure() const {
    const std::array<std::byte, sizeof(cl_int)> zero{};
    failed_->write(zero.data(), zero.size());
  }

  // The host's own check finds the row, and words the error.
  [[noreturn]] void explain_failure(const RunContext& context) const {
    clear_failure();
    context.inputs[1].memory->read(host_rois_.in(context), rois_.bytes());
    for (int64_t row = 0; row < rois_.shape[0]; ++row) {
      ops::read_roi(rois_, host_rois_.in(context), row, map_.shape[0], op_.spatial_scale);
    }
    invalid("rois: a row has a batch index that is out of range");
  }

  RoiAlign op_;
  TensorInfo map_;
  TensorInfo rois_;
  TensorInfo out_;
  Launcher read_boxes_;
  Launcher pool_;
  std::shared_ptr<DeviceMemory> boxes_;
  std::shared_ptr<DeviceMemory> failed_;
  Scratch<std::byte> host_rois_;
};

}  // namespace

Implementations roi_align_implementations() {
  return {implement<RoiAlign, RoiAlignKernel>("opencl")};
}

}  // namespace foveal::opencl
