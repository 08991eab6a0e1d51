#include <cmath>

#include "ops/vision/image.hpp"
#include "ops/vision/pixels.hpp"

namespace foveal::ops {

namespace {

constexpr Types small_integers = {DataType::u8, DataType::u16, DataType::i16};

void expect_operand(const TensorInfo& operand, const TensorInfo& image, std::string_view argument) {
  if (are_numbers(operand)) {
    expect_plain_number(operand, argument);
    expect(operand.type != DataType::boolean &&
               (operand.elements() == 1 || operand.elements() == ImageShape(image).channels),
           argument, "an image, a number, or a number for each channel", operand);
  } else if ((is_bool_mask(operand) ? expect_one_channel(operand, mask_types, argument)
                                    : expect_image(operand, pixel_types, argument))
                     .channels > 1 ||
             operand.shape.slice(0, 2) != image.shape.slice(0, 2)) {
    expect_shape(operand, image.shape, argument);
  }
}

TensorInfo combined(Inputs inputs, DataType requested) {
  const TensorInfo& first = inputs[0];
  const TensorInfo& second = inputs[1];
  const bool spreads_first =
      !has_own_type(first) ||
      (second.rank() == 3 && first.shape.slice(0, 2) == second.shape.slice(0, 2) &&
       (first.rank() == 2 || first.shape[2] < std::min<int64_t>(second.shape[2], 2)));
  const size_t fullest = spreads_first ? 1 : 0;
  const TensorInfo& image = inputs[fullest];
  const TensorInfo& other = inputs[1 - fullest];
  expect_image(image, pixel_types, fullest == 0 ? "a" : "b");
  expect_operand(other, image, fullest == 0 ? "b" : "a");
  if (requested != DataType::none) {
    expect_type(requested, result_types, "type");
    return {requested, image.shape};
  }
  const DataType a = image.type;
  const DataType b = has_own_type(other) ? other.type : a;
  const DataType wider = size_of(a) >= size_of(b) ? a : b;
  return {a != b && size_of(a) == size_of(b) ? DataType::i32 : wider, image.shape};
}

Outputs infer_arithmetic(const vision::Arithmetic& op, Inputs inputs) {
  expect_enum(op.kind, vision::ArithmeticKind::bitwise_xor, "kind");
  expect_finite(op.scale, "scale");
  expect(op.scale == 1 || op.kind == vision::ArithmeticKind::multiply, "scale",
         "1 except for multiply", op.scale);
  const TensorInfo output = combined(inputs, op.type);
  if (op.kind >= vision::ArithmeticKind::bitwise_and) {
    const DataType type = inputs[has_own_type(inputs[0]) ? 0 : 1].type;
    expect_type(type, small_integers, "a");
    for (const TensorInfo& operand : inputs) {
      if (has_own_type(operand)) expect_type(operand.type, {type}, "b");
      expect(!is_float(operand.type), "a number", "a whole one", operand);
    }
    expect_type(output.type, {type}, "type");
  }
  return {output};
}

Outputs infer_bitwise_not(const vision::BitwiseNot& /*op*/, Inputs inputs) {
  expect_image(inputs[0], small_integers);
  return {inputs[0].dense()};
}

Outputs infer_add_weighted(const vision::AddWeighted& op, Inputs inputs) {
  expect_finite(op.alpha, "alpha");
  expect_finite(op.beta, "beta");
  expect_finite(op.gamma, "gamma");
  return {combined(inputs, op.type)};
}

Outputs infer_accumulate(const vision::Accumulate& op, Inputs inputs) {
  expect_enum(op.kind, vision::AccumulateKind::weighted, "kind");
  expect_between(op.alpha, 0, 1, "alpha");
  expect_between(op.shift, 0, 15, "shift");
  expect_image(inputs[0], pixel_types);
  expect_image(inputs[1], pixel_types, "total");
  expect_shape(inputs[1], inputs[0].shape, "total");
  return {inputs[1].dense()};
}

Outputs infer_threshold(const vision::Threshold& op, Inputs inputs) {
  expect_enum(op.kind, vision::ThresholdKind::to_zero_inverted, "kind");
  expect(!std::isnan(op.threshold) && !std::isnan(op.upper), "threshold", "a number", "NaN");
  expect_image(inputs[0], pixel_types);
  return {inputs[0].dense()};
}

Outputs infer_lookup(const vision::Lookup& op, Inputs inputs) {
  expect_image(inputs[0], small_integers);
  const TensorInfo& table = inputs[1];
  expect_type(table.type, pixel_types, "table");
  expect(table.rank() == 1 && table.elements() > 0, "table", "one axis with entries", table);
  expect_between(op.offset, -65535, 65535, "offset");
  if (inputs[0].type == DataType::u8) {
    expect_shape(table, {256}, "table");
    expect(op.offset == 0, "offset", "0 for a u8 image", op.offset);
  }
  return {{table.type, inputs[0].shape}};
}

void expect_gradients(Inputs inputs) {
  expect_image(inputs[0], {DataType::i16, DataType::i32, DataType::f32}, "dx");
  expect_type_of(inputs[0], inputs[1], "dy");
  expect_shape(inputs[1], inputs[0].shape, "dy");
}

Outputs infer_magnitude(const vision::Magnitude& op, Inputs inputs) {
  expect_enum(op.norm, vision::Norm::l2, "norm");
  expect_gradients(inputs);
  return {inputs[0].dense()};
}

Outputs infer_phase(const vision::Phase& /*op*/, Inputs inputs) {
  expect_gradients(inputs);
  return {{inputs[0].type == DataType::f32 ? DataType::f32 : DataType::u8, inputs[0].shape}};
}

Outputs infer_convert_depth(const vision::ConvertDepth& op, Inputs inputs) {
  expect_image(inputs[0], result_types);
  expect_type(op.type, result_types, "type");
  expect_finite(op.scale, "scale");
  expect_finite(op.offset, "offset");
  expect_between(op.shift, -31, 31, "shift");
  expect_enum(op.overflow, vision::Overflow::wrap, "overflow");
  const bool whole = is_integer(op.type) && is_integer(inputs[0].type);
  if ((op.shift != 0 || op.overflow == vision::Overflow::wrap) &&
      (!whole || op.scale != 1 || op.offset != 0)) {
    invalid("shifting and wrapping are for integers, without a scale or an offset");
  }
  return {{op.type, inputs[0].shape}};
}

template <OpOptions Options, Outputs (*Infer)(const Options&, Inputs)>
Definition pixel_op(const std::vector<std::string_view>& inputs) {
  std::vector<size_t> in_place = {0, 1};
  in_place.resize(inputs.back() == "table" ? 1 : inputs.size());
  return image_op<Options, Infer>(inputs, reads_and_writes_rows, in_place);
}

}  // namespace

Definitions pixel_ops() {
  return {
      pixel_op<vision::Arithmetic, infer_arithmetic>({"a", "b"}),
      pixel_op<vision::BitwiseNot, infer_bitwise_not>({"image"}),
      pixel_op<vision::AddWeighted, infer_add_weighted>({"a", "b"}),
      pixel_op<vision::Accumulate, infer_accumulate>({"image", "total"}),
      pixel_op<vision::Threshold, infer_threshold>({"image"}),
      pixel_op<vision::Lookup, infer_lookup>({"image", "table"}),
      pixel_op<vision::Magnitude, infer_magnitude>({"dx", "dy"}),
      pixel_op<vision::Phase, infer_phase>({"dx", "dy"}),
      pixel_op<vision::ConvertDepth, infer_convert_depth>({"image"}),
  };
}

}  // namespace foveal::ops
