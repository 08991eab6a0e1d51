// Experimental operators that left the standard after opset 9, and are still in old files.

#include "foveal/ops/rearrangement.hpp"
#include "import/onnx/call.hpp"
#include "import/onnx/tensors.hpp"

namespace foveal::onnx {

namespace {

Terms affine(Call& call) {
  return {call[0].apply(Unary{UnaryKind::linear, call.real("alpha", 1), call.real("beta", 0)})};
}

Terms scale_by(Call& call) { return {call[0] * call.real("scale", 1)}; }

template <UnaryKind Kind>
Terms scaled_curve(Call& call) {
  return {(call[0] * call.real("beta", 1)).apply(Kind) * call.real("alpha", 1)};
}

Terms image_scaler(Call& call) {
  expect(call[0].rank() == 4, "input", "four axes", call[0].example());
  const Term scaled = scale_by(call)[0];
  if (!call.has("bias")) return {scaled};
  const std::vector<float>& bias = call.attribute("bias").floats;
  expect(call[0].size(1) == std::ssize(bias), "bias", "one for each channel", bias.size());
  return {scaled + call.term(Tensor::from(bias, {std::ssize(bias), 1, 1})).cast(scaled.type())};
}

Terms crop(Call& call) {
  // Left, top, right and bottom; and a height and a width, which replace the last two.
  const Dims border = call.dims("border");
  const Dims size = call.dims("scale");
  expect(call[0].rank() == 4, "input", "four axes", call[0].example());
  expect(border.size() == 4, "border", "four values", border);
  expect(size.empty() || size.size() == 2, "scale", "a height and a width", size);
  Term x = call[0];
  for (int i = 0; i < 2; ++i) {
    const Size begin = border[1 - i];
    const Size end = size.empty() ? x.size(2 + i) - border[3 - i] : begin + size[i];
    expect(begin >= 0 && begin <= end && end <= x.size(2 + i), "border and scale",
           fmt::format("a part of {}", call[0].example()), fmt::format("{} and {}", border, size));
    x = x.slice(2 + i, begin, end);
  }
  return {x};
}

Terms dynamic_slice(Call& call) { return call.convert_as("Slice", call.inputs()); }

Terms constant_fill(Call& call) {
  constexpr int onnx_f32 = 1;
  Sizes shape = !call[0].present()            ? Sizes(call.dims("shape"))
                : call.flag("input_as_shape") ? call.sizes_in(0)
                                              : call[0].sizes();
  for (const int64_t size : call.dims("extra_shape")) shape.emplace_back(size);
  const DataType type = required_data_type(call.integer("dtype", onnx_f32));
  return {call.make(Fill{{}, call.real("value", 0), type}).broadcast(shape)};
}

}  // namespace

Converters retired_converters() {
  return {{"Affine", affine, "alpha beta"},
          {"ConstantFill", constant_fill, "dtype extra_shape input_as_shape shape value"},
          {"Crop", crop, "border scale"},
          {"DynamicSlice", dynamic_slice},
          {"ImageScaler", in_f32<image_scaler>, "bias scale"},
          {"ParametricSoftplus", in_f32<scaled_curve<UnaryKind::softplus>>, "alpha beta"},
          {"Scale", in_f32<scale_by>, "scale"},
          {"ScaledTanh", in_f32<scaled_curve<UnaryKind::tanh>>, "alpha beta"}};
}

}  // namespace foveal::onnx
