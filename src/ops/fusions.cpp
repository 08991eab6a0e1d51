#include "ops/fusions.hpp"

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

void expect_twins(const TensorInfo& a, const TensorInfo& b, std::string_view name) {
  expect_float(b, name);
  expect_type_of(a, b, name);
  expect_shape(b, a.shape, name);
}

Outputs infer_add_norm(const AddNorm& op, Inputs inputs) {
  expect_twins(inputs[0], inputs[1], "b");
  const int rank = inputs[0].rank();
  expect(resolve_axis(op.norm.axis, rank) == rank - 1, "axis", "the last", op.norm.axis);
  std::vector<Argument> own(inputs.begin() + 1, inputs.end());
  return Outputs(2, infer(op.norm, own)[0]);
}

Terms decompose_add_norm(const AddNorm& op, Composer& /*composer*/, const Terms& inputs) {
  const Term sum = inputs[0] + inputs[1];
  return {sum.apply(op.norm, {inputs[AddNorm::scale], inputs[AddNorm::bias]}), sum};
}

Outputs infer_gated(const Gated& op, Inputs inputs) {
  expect_twins(inputs[0], inputs[1], "x");
  expect_activation(op.activation);
  return {resized(inputs[0], inputs[0].shape)};
}

Terms decompose_gated(const Gated& op, Composer& /*composer*/, const Terms& inputs) {
  return {inputs[0].apply(op.activation) * inputs[1]};
}

Outputs infer_rotary(const Rotary& /*op*/, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  const TensorInfo& cosines = inputs[1];
  expect(x.rank() > 0 && x.shape.back() % 2 == 0, "x", "a last axis of even size", x);
  expect_twins(cosines, inputs[2], "sines");
  expect_type_of(x, cosines, "cosines");
  Shape whole = cosines.shape;
  if (!whole.empty() && whole.back() != x.shape.back()) whole.end()[-1] *= 2;
  if (whole.empty() || whole.back() != x.shape.back() || !broadcasts_to(whole, x.shape)) {
    invalid("cosines: expected a shape that broadcasts to {} or to its half, got {}", x.shape,
            cosines.shape);
  }
  return {resized(x, x.shape)};
}

Terms decompose_rotary(const Rotary& /*op*/, Composer& /*composer*/, const Terms& inputs) {
  const Size half = inputs[0].size(-1) / 2;
  const auto halves = [&](const Term& rows) {
    return rows.size(-1) == half ? Terms{rows, rows} : rows.split(-1, {half, half});
  };
  const Terms x = halves(inputs[0]);
  const Terms cosines = halves(inputs[1]);
  const Terms sines = halves(inputs[2]);
  return {
      join_along(-1, {x[0] * cosines[0] - x[1] * sines[0], x[1] * cosines[1] + x[0] * sines[1]})};
}

}  // namespace

Definitions fusions_ops() {
  return {{.options = internal<AddNorm>,
           .inputs = {"a", "b", "scale?", "bias?"},
           .infer = typed<infer_add_norm>,
           .in_place = {0, 1},
           .decompose = typed<decompose_add_norm>,
           .sizes = sizes_of_first,
           .computes_in_f32 = true},
          {.options = internal<Gated>,
           .inputs = {"gate", "x"},
           .infer = typed<infer_gated>,
           .decompose = typed<decompose_gated>,
           .sizes = sizes_of_first,
           .elements = Elements::pointwise,
           .computes_in_f32 = true},
          {.options = internal<Rotary>,
           .inputs = {"x", "cosines", "sines"},
           .infer = typed<infer_rotary>,
           .in_place = {0},
           .decompose = typed<decompose_rotary>,
           .sizes = sizes_of_first,
           .computes_in_f32 = true}};
}

}  // namespace foveal::ops
