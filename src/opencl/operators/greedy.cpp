// Each choice of these operators depends on the one before, so they are left to the host.
#include "foveal/ops/detection.hpp"
#include "foveal/ops/selection.hpp"
#include "opencl/engines/host.hpp"
#include "opencl/families.hpp"
#include "ops/vision/hog.hpp"

namespace foveal::opencl {
namespace {

template <class Options>
void record_on_host(Recorder& recorder, const Options& /*op*/) {
  leave_to_host(recorder);
}

}  // namespace

Implementations greedy_implementations() {
  return {recorded<Nms, record_on_host<Nms>>("host"),
          recorded<DetectionOutput, record_on_host<DetectionOutput>>("host"),
          recorded<ops::CollectWindows, record_on_host<ops::CollectWindows>>("host")};
}

}  // namespace foveal::opencl
