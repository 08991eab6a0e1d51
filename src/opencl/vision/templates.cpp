#include "foveal/vision/templates.hpp"
#include "opencl/families.hpp"

namespace foveal::opencl {

namespace {

void record_match_template(Recorder& recorder, const vision::MatchTemplate& op) {
  const Array image = recorder.input(0).as_image();
  const Array pattern = recorder.input(1).as_image();
  const Array out = recorder.output();
  recorder.launch({"templates", "match_template"}, out.elements(), image, pattern, out, op.score);
}

}  // namespace

Implementations template_implementations() {
  return {recorded<vision::MatchTemplate, record_match_template>("direct")};
}

}  // namespace foveal::opencl
