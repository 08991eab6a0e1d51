#include "foveal/vision/camera.hpp"

#include "opencl/families.hpp"
#include "opencl/recorder.hpp"
#include "tables/lens.hpp"

namespace foveal::opencl {
namespace {

void record_undistortion_maps(Recorder& recorder, const vision::UndistortionMaps& op) {
  const Array map_x = recorder.output(0);
  recorder.launch({"camera", "undistortion_maps"}, map_x.elements(), map_x, recorder.output(1),
                  lens_table(op.camera));
}

}  // namespace

Implementations camera_implementations() {
  return {recorded<vision::UndistortionMaps, record_undistortion_maps>("pixels")};
}

}  // namespace foveal::opencl
