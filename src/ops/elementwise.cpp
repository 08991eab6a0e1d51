#include "ops/elementwise.hpp"

#include "ops/checks.hpp"

namespace foveal {

std::string_view to_string(UnaryKind kind) {
  return ops::words_of<UnaryKind>.at(static_cast<size_t>(kind));
}

std::string_view to_string(BinaryKind kind) {
  return ops::words_of<BinaryKind>.at(static_cast<size_t>(kind));
}

namespace ops {
namespace {

bool takes(UnaryKind kind, DataType type) {
  using enum UnaryKind;
  const bool exact = kind == identity || kind == relu || (kind >= abs && kind <= square);
  return is_float(type) || (is_integer(type) && exact);
}

bool takes(BinaryKind kind, DataType type) {
  if (is_float(type)) return kind < BinaryKind::bitwise_and;
  return is_integer(type) || (kind >= BinaryKind::equal && kind <= BinaryKind::bitwise_xor);
}

Outputs infer_unary(const Unary& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_activation(op);
  expect_plain_number(x, "x");
  if (!takes(op.kind, x.type)) invalid("x: expected floats for {}, got {}", to_string(op.kind), x);
  return {resized(x, x.shape)};
}

Outputs infer_binary(const Binary& op, Inputs inputs) {
  const TensorInfo& a = inputs[0];
  expect_enum(op.kind, BinaryKind::shift_right, "kind");
  expect_activation(op.activation);
  expect_plain_number(a, "a");
  expect_type_of(a, inputs[1], "b");
  if (!takes(op.kind, a.type)) invalid("a: {} does not take {}", to_string(op.kind), a.type);
  const DataType type = is_comparison(op.kind) ? DataType::boolean : a.type;
  expect(is_identity(op.activation) || is_float(type), "activation", "a float result", type);
  return {ordered_like_largest(inputs, {type, broadcast_shapes(a.shape, inputs[1].shape)})};
}

Outputs infer_select(const Select& /*op*/, Inputs inputs) {
  const TensorInfo& a = inputs[1];
  expect(inputs[0].type == DataType::boolean, "condition", "bool", inputs[0]);
  expect(a.type != DataType::keypoint, "a", "numbers", a);
  expect_per_tensor(a, "a");
  expect_type_of(a, inputs[2], "b");
  const Shape shape = broadcast_shapes(inputs[0].shape, broadcast_shapes(a.shape, inputs[2].shape));
  return {ordered_like_largest(inputs, {a.type, shape, a.quantization})};
}

Outputs infer_cast(const Cast& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect(x.type != DataType::keypoint, "x", "numbers", x);
  expect(op.type > DataType::none && op.type < DataType::keypoint, "type", "a numeric type or bool",
         static_cast<int>(op.type));
  const TensorInfo output(op.type, x.shape, op.quantization);
  if (output.is_quantized() && size_of(op.type) > 2) {
    unsupported("type: expected 8 or 16 bits to quantize to, got {}", op.type);
  }
  return {ordered_like(x, output)};
}

Outputs infer_bit_cast(const BitCast& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_plain_number(x, "x");
  expect(is_float(op.type) || is_integer(op.type), "type", "a float or an integer type",
         static_cast<int>(op.type));
  expect(size_of(op.type) == size_of(x.type), "type", fmt::format("one of the size of {}", x.type),
         op.type);
  return {ordered_like(x, {op.type, x.shape})};
}

}  // namespace

Definitions elementwise_ops() {
  const auto pointwise = [](Definition definition) {
    definition.sizes = sizes_of_broadcast;
    definition.elements = Elements::pointwise;
    definition.computes_in_f32 =
        definition.name() == Unary::name || definition.name() == Binary::name;
    return definition;
  };
  return {
      pointwise({described<Unary>, {"x"}, typed<infer_unary>, {0}}),
      pointwise({described<Binary>, {"a", "b"}, typed<infer_binary>, {0, 1}}),
      pointwise({described<Select>, {"condition", "a", "b"}, typed<infer_select>, {1, 2}}),
      pointwise({described<Cast>, {"x"}, typed<infer_cast>}),
      pointwise({described<BitCast>, {"x"}, typed<infer_bit_cast>}),
  };
}

}  // namespace ops
}  // namespace foveal
