#include "ops/svdf.hpp"

#include "foveal/ops/matmul.hpp"
#include "ops/checks.hpp"
#include "ops/dynamic_quantization.hpp"

namespace foveal::ops {

namespace {

Terms decompose_integer_svdf(const IntegerSvdf& op, Composer& /*composer*/, const Terms& inputs) {
  const Term sums =
      integer_sums(MatMul{}, inputs[svdf_input::x], inputs[svdf_input::feature_weights]);
  const Term state = svdf_remembered(inputs[svdf_input::state], sums.apply(op.feature_stage));
  const Term filtered = svdf_filtered(state.cast(DataType::i32) + -op.feature_stage.offset,
                                      inputs[svdf_input::time_weights].cast(DataType::i32));
  return {filtered.apply(op.result_stage, {inputs[svdf_input::bias]}), state};
}

}  // namespace

Term svdf_remembered(const Term& state, const Term& features) {
  return join_along(1, {state.slice(1, 1, INT64_MAX), features.unsqueeze(1)});
}

Term svdf_filtered(const Term& state, const Term& time_weights) {
  return (state.reshape(time_weights.sizes().with(0, state.size(0))) * time_weights)
      .apply(Reduce{ReduceKind::sum, {1}, false})
      .cast(state.type());
}

Definitions svdf_ops() {
  return {{.options = internal<IntegerSvdf>,
           .inputs = {"x", "feature_weights", "time_weights", "state", "bias?"},
           .decompose = typed<decompose_integer_svdf>}};
}

}  // namespace foveal::ops
