#include "ops/elementwise_run.hpp"

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

Outputs infer_elementwise_run(const ElementwiseRun& /*op*/, Inputs inputs) {
  expect(inputs.size() <= ElementwiseRun::max_inputs, "inputs", "at most 3", inputs.size());
  Shape shape;
  for (const Argument& input : inputs) {
    expect_float(input, "inputs");
    expect_type_of(inputs[0], input, "inputs");
    shape = broadcast_shapes(shape, input.shape);
  }
  return {ordered_like_largest(inputs, {inputs[0].type, shape})};
}

Terms decompose_elementwise_run(const ElementwiseRun& op, Composer& /*composer*/,
                                const Terms& inputs) {
  Term value = inputs[0].widened();
  for (const ElementwiseRun::Step& step : op.steps) {
    if (step.op.as<Unary>() != nullptr) {
      value = value.apply(step.op);
      continue;
    }
    const Term other = step.input == ElementwiseRun::own_number ? value.like(step.number)
                                                                : inputs[step.input].widened();
    value = step.is_other_first ? other.apply(step.op, {value}) : value.apply(step.op, {other});
  }
  return {value.cast(inputs[0].type())};
}

}  // namespace

Definitions elementwise_run_ops() {
  return {{.options = internal<ElementwiseRun>,
           .inputs = {"inputs*"},
           .infer = typed<infer_elementwise_run>,
           .in_place = {0},
           .decompose = typed<decompose_elementwise_run>,
           .sizes = sizes_of_broadcast,
           .elements = Elements::pointwise}};
}

}  // namespace foveal::ops
