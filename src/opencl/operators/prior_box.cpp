#include "ops/prior_box.hpp"

#include "opencl/families.hpp"
#include "opencl/recorder.hpp"

namespace foveal::opencl {
namespace {

void record_prior_box(Recorder& recorder, const PriorBox& op) {
  const ops::PriorPattern pattern = ops::prior_pattern(op);
  const Array out = recorder.output();
  recorder.launch({"prior_box", "prior_box", one_type_define({out.type})}, out.shape[1] / 4, out,
                  Plain{recorder.table(pattern.corners)}, Divisor(std::ssize(pattern.corners) / 4),
                  Divisor(op.map_size.width), pattern.step_x, pattern.step_y, op.offset, op.clip,
                  pattern.variances);
}

}  // namespace

Implementations prior_box_implementations() {
  return {recorded<PriorBox, record_prior_box>("pattern")};
}

}  // namespace foveal::opencl
