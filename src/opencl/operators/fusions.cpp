#include "ops/fusions.hpp"

#include "opencl/families.hpp"
#include "opencl/recorder.hpp"
#include "ops/elementwise_run.hpp"

namespace foveal::opencl {
namespace {

// As in kernels/fusions.cl.
struct RunStep {
  static constexpr int32_t no_operand = -2;
  BinaryKind kind = {};
  int32_t operand = no_operand;
  float value = 0;
  int32_t is_operand_first = 0;
  Activation activation = {};
};

void record_elementwise_run(Recorder& recorder, const ops::ElementwiseRun& op) {
  std::vector<RunStep> steps;
  for (const ops::ElementwiseRun::Step& step : op.steps) {
    const auto* binary = step.op.as<Binary>();
    steps.push_back(binary == nullptr ? RunStep{.activation = *step.op.as<Unary>()}
                                      : RunStep{binary->kind, step.input, step.number,
                                                step.is_other_first ? 1 : 0, binary->activation});
  }
  const std::array arrays = {recorder.output(), recorder.input(0), recorder.input(1),
                             recorder.input(2)};
  const Walk walk({arrays[0], arrays[1], arrays[2], arrays[3]});
  recorder.launch({"fusions", "run", one_type_define({arrays[0].type})}, walk.items, walk,
                  arrays[0], arrays[1], arrays[2], arrays[3], Plain{recorder.records(steps)},
                  static_cast<int32_t>(steps.size()));
}

void record_rotary(Recorder& recorder, const ops::Rotary& /*op*/) {
  std::array arrays = {recorder.output(), recorder.input(0), recorder.input(1), recorder.input(2)};
  const int64_t half = arrays[0].shape.back() / 2;
  std::array<int64_t, 4> second{};
  int64_t reach = 0;
  for (size_t i = 0; i < arrays.size(); ++i) {
    reach = std::max(reach, arrays[i].reach());
    second[i] = arrays[i].shape.back() == half ? 0 : half * arrays[i].strides.back();
    arrays[i] = arrays[i].sliced(arrays[i].rank() - 1, 0, half);
  }
  const Walk walk({arrays[0], arrays[1], arrays[2], arrays[3]});
  recorder.launch({"fusions", "rotary", one_type_define({arrays[0].type}), 0, reach}, walk.items,
                  walk, arrays[0], arrays[1], arrays[2], arrays[3], second);
}

}  // namespace

Implementations fusion_implementations() {
  return {recorded<ops::ElementwiseRun, record_elementwise_run>("elementwise"),
          recorded<ops::Rotary, record_rotary>("elementwise")};
}

}  // namespace foveal::opencl
