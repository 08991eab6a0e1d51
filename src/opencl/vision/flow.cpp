#include "foveal/vision/flow.hpp"

#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"
#include "opencl/vision/stencil.hpp"

namespace foveal::opencl {
namespace {

// As Flow in kernels/flow.cl.
struct FlowSettings {
  Edges edges;
  float scale;
  std::array<int32_t, 2> window;
  int32_t iterations;
  float epsilon;
  float min_eigenvalue;
};

void record_refine_flow(Recorder& recorder, const vision::RefineFlow& op) {
  const Array points = recorder.input(2);
  const Array guesses = recorder.input(3);
  const int64_t group = std::min<int64_t>(recorder.group_size(), 128);
  const Teams whole_group(Array{{DataType::f32, {1, group, 1}}}, group, 1);
  const FlowSettings flow{{op.border, op.border_value, DataType::u8},
                          op.scale,
                          pair_of(op.window),
                          op.iterations,
                          op.epsilon,
                          op.min_eigenvalue};
  recorder.launch({"flow", "refine_flow", "", group}, points.shape[0] * group, flow, whole_group,
                  recorder.input(0), recorder.input(1), points,
                  guesses.present() ? guesses : points,
                  Plain{recorder.temporary(
                      {DataType::f32, {points.shape[0], op.window.height, op.window.width, 4}})},
                  recorder.output(0), recorder.output(1), recorder.output(2));
}

}  // namespace

Implementations flow_implementations() {
  return {recorded<vision::RefineFlow, record_refine_flow>("teams")};
}

}  // namespace foveal::opencl
