#include <cmath>
#include <numbers>

#include "foveal/ops/fourier.hpp"
#include "foveal/ops/quantized.hpp"
#include "import/tflite/call.hpp"

namespace foveal::tflite {

namespace {

template <UnaryKind Kind>
Terms unary_of(Call& call) {
  return {call[0].apply(Kind)};
}

template <int Low, int High>
Terms clip_between(Call& call) {
  return {call[0].apply(Unary{UnaryKind::clip, Low, High})};
}

template <BinaryKind Kind>
Terms binary_of(Call& call) {
  return {call.activated(call[0].apply(Kind, call[1]))};
}

Terms floor_divide(Call& call) {
  const Term a = call[0].widened();
  const Term b = call[1].widened();
  const Term rest = a.apply(BinaryKind::remainder, b);
  if (!is_float(a.type())) return {(a - rest) / b};
  // A quotient such as 1 / 0.1f rounds up to a whole number. The remainder then shows it.
  const Term quotient = a / b;
  const Term whole = quotient.apply(UnaryKind::floor);
  const Term is_rounded_up =
      whole.apply(BinaryKind::equal, quotient)
          .apply(BinaryKind::bitwise_and, (rest / b).apply(BinaryKind::greater, a.like(0.5)));
  return {whole - is_rounded_up.cast(a.type())};
}

Terms add_all(Call& call) {
  Term sum = call[0].widened();
  for (size_t i = 1; i < call.input_count(); ++i) sum = sum + call[i].widened();
  return {sum};
}

Terms select_first(Call& call) {
  // A vector chooses among whole rows.
  Sizes shape = call[0].sizes();
  while (call[0].rank() == 1 && shape.rank() < call.stored(1).rank()) shape.emplace_back(1);
  return {call[0].reshape(shape).apply(Select{}, {call[1], call[2]})};
}

// The cast to the declared type is all that they do.
Terms as_declared(Call& call) { return {call[0]}; }

// It converts the stored values, whatever they stand for.
Terms cast_stored(Call& call) {
  if (call.is_complex(0) != call.gives_complex()) {
    const Term real =
        call.is_complex(0) ? complex_part(call[0], 0) : call[0].cast(call.output(0).type);
    return {call.is_complex(0) ? real : complex_of(real, real.like(0).broadcast(real.sizes()))};
  }
  const Term x = call.stored(0);
  const Term result =
      (x.example().is_quantized() ? x.apply(Reinterpret{}) : x).cast(call.output(0).type);
  const Quantization& declared = call.output(0).quantization;
  return {declared.empty() ? result : result.apply(Reinterpret{declared})};
}

template <ReduceKind Kind>
Terms reduce_axes(Call& call) {
  Dims axes;
  for (const int64_t given : call.integers(1)) {
    const int axis = resolve_axis(given, call.stored(0).rank());
    if (std::find(axes.begin(), axes.end(), axis) == axes.end()) axes.push_back(axis);
  }
  return {axes.empty() ? call[0] : call[0].apply(Reduce{Kind, axes, call.flag("keep_dims")})};
}

Terms multiply_any(Call& call) {
  return call.is_complex(0) ? Terms{call[0].apply(ComplexMultiply{}, {call[1]})}
                            : binary_of<BinaryKind::multiply>(call);
}

Terms angle_of(Call& call) {
  const Term y = call[0].widened();
  const Term x = call[1].widened();
  // The reciprocal tells the sign of a zero too.
  const auto is_negative = [](const Term& value) {
    return (value + value.like(1) / value).apply(BinaryKind::less, value.like(0));
  };
  const Term rise = y.apply(UnaryKind::abs);
  const Term run = x.apply(UnaryKind::abs);
  // Two zeros have the slope 0, and two infinities 1.
  const Term slope =
      rise.apply(BinaryKind::equal, run).apply(Select{}, {rise.apply(UnaryKind::sign), rise / run});
  const Term acute = slope.apply(UnaryKind::atan);
  const Term size = is_negative(x).apply(Select{}, {acute.like(std::numbers::pi) - acute, acute});
  return {is_negative(y).apply(Select{}, {size.apply(UnaryKind::negate), size})};
}

Terms bucketize(Call& call) {
  const Term bounds(call, Tensor::from(call.reals(), {std::ssize(call.reals())}));
  const DataType type = call[0].type() == DataType::f64 ? DataType::f64 : DataType::f32;
  return {call[0]
              .cast(type)
              .unsqueeze(-1)
              .apply(BinaryKind::greater_equal, bounds.cast(type))
              .cast(DataType::i32)
              .apply(Reduce{ReduceKind::sum, {-1}, false})};
}

// The range is nudged so that 0 is one of its steps.
Terms fake_quant(Call& call) {
  const int bits = call.integer("num_bits");
  expect(bits >= 2 && bits <= 16, "num_bits", "2 to 16", bits);
  if (call.flag("narrow_range")) unsupported("narrow_range is not supported");
  const auto steps = static_cast<float>((1 << bits) - 1);
  const float scale = (call.real("max") - call.real("min")) / steps;
  expect(scale > 0, "max", "more than min", call.real("max"));
  const float zero_point = std::round(std::clamp(-call.real("min") / scale, 0.0f, steps));
  const float low = -zero_point * scale;
  const Term held = call[0].apply(Unary{UnaryKind::clip, low, (steps - zero_point) * scale});
  return {((held + -low) * (1 / scale) + 0.5).apply(UnaryKind::floor) * scale + low};
}

Terms logical_not(Call& call) { return {call[0].apply(BinaryKind::equal, call[0].like(0))}; }
Terms leaky_relu_of(Call& call) {
  return {call[0].apply(Unary{UnaryKind::leaky_relu, call.real("alpha")})};
}
Terms elu_of(Call& call) { return {call[0].apply(Unary{UnaryKind::elu, 1})}; }
Terms gelu_of(Call& call) {
  return {call[0].apply(call.flag("approximate") ? UnaryKind::gelu_tanh : UnaryKind::gelu)};
}
Terms select_each(Call& call) { return {call[0].apply(Select{}, {call[1], call[2]})}; }

Terms cumsum(Call& call) {
  return {call[0].apply(CumulativeSum{call.axis(1), call.flag("exclusive"), call.flag("reverse")})};
}

}  // namespace

Converters elementwise_converters() {
  using enum BinaryKind;
  const std::vector<Field> arithmetic = {fused_activation};
  const std::vector<Field> reducer = {{"keep_dims", Field::byte}};
  return {
      {"ABS", unary_of<UnaryKind::abs>},
      {"ADD", binary_of<add>, Copies::none, arithmetic, Trait::linear},
      {"ADD_N", add_all},
      {"ARG_MAX", reduce_axes<ReduceKind::arg_max>},
      {"ARG_MIN", reduce_axes<ReduceKind::arg_min>},
      {"ATAN2", angle_of},
      {"BITWISE_XOR", binary_of<bitwise_xor>},
      {"BUCKETIZE", bucketize, Copies::none, {{"boundaries", Field::reals}}},
      {"CAST", cast_stored, Copies::none, {}, Trait::complex},
      {"CEIL", unary_of<UnaryKind::ceil>},
      {"COS", unary_of<UnaryKind::cos>},
      {"CUMSUM", cumsum, Copies::none, {{"exclusive", Field::byte}, {"reverse", Field::byte}}},
      {"DEQUANTIZE", as_declared},
      {"DIV", binary_of<divide>, Copies::none, arithmetic},
      {"ELU", elu_of},
      {"EQUAL", binary_of<equal>},
      {"EXP", unary_of<UnaryKind::exp>},
      {"FAKE_QUANT",
       fake_quant,
       Copies::none,
       {{"min", Field::real},
        {"max", Field::real},
        {"num_bits", Field::integer},
        {"narrow_range", Field::byte}}},
      {"FLOOR", unary_of<UnaryKind::floor>},
      {"FLOOR_DIV", floor_divide},
      {"FLOOR_MOD", binary_of<remainder>},
      {"GELU", gelu_of, Copies::none, {{"approximate", Field::byte}}},
      {"GREATER", binary_of<greater>},
      {"GREATER_EQUAL", binary_of<greater_equal>},
      {"HARD_SWISH", unary_of<UnaryKind::hard_swish>},
      {"LEAKY_RELU", leaky_relu_of, Copies::none, {{"alpha", Field::real}}},
      {"LESS", binary_of<less>},
      {"LESS_EQUAL", binary_of<less_equal>},
      {"LOG", unary_of<UnaryKind::log>},
      {"LOGICAL_AND", binary_of<bitwise_and>},
      {"LOGICAL_NOT", logical_not},
      {"LOGICAL_OR", binary_of<bitwise_or>},
      {"LOGISTIC", unary_of<UnaryKind::sigmoid>},
      {"MAXIMUM", binary_of<maximum>, Copies::all},
      {"MEAN", reduce_axes<ReduceKind::mean>, Copies::none, reducer},
      {"MINIMUM", binary_of<minimum>, Copies::all},
      {"MUL", multiply_any, Copies::none, arithmetic, Trait::complex},
      {"NEG", unary_of<UnaryKind::negate>},
      {"NOT_EQUAL", binary_of<not_equal>},
      {"POW", binary_of<power>},
      {"PRELU", binary_of<prelu>},
      {"QUANTIZE", as_declared},
      {"REDUCE_ALL", reduce_axes<ReduceKind::min>, Copies::none, reducer},
      {"REDUCE_ANY", reduce_axes<ReduceKind::max>, Copies::none, reducer},
      {"REDUCE_MAX", reduce_axes<ReduceKind::max>, Copies::first, reducer},
      {"REDUCE_MIN", reduce_axes<ReduceKind::min>, Copies::first, reducer},
      {"REDUCE_PROD", reduce_axes<ReduceKind::product>, Copies::none, reducer},
      {"RELU", unary_of<UnaryKind::relu>},
      {"RELU6", clip_between<0, 6>},
      {"RELU_0_TO_1", clip_between<0, 1>},
      {"RELU_N1_TO_1", clip_between<-1, 1>},
      {"RIGHT_SHIFT", binary_of<shift_right>},
      {"ROUND", unary_of<UnaryKind::round>},
      {"RSQRT", unary_of<UnaryKind::rsqrt>},
      {"SELECT", select_first, Copies::all},
      {"SELECT_V2", select_each, Copies::all},
      {"SIGN", unary_of<UnaryKind::sign>},
      {"SIN", unary_of<UnaryKind::sin>},
      {"SQRT", unary_of<UnaryKind::sqrt>},
      {"SQUARE", unary_of<UnaryKind::square>},
      {"SQUARED_DIFFERENCE", binary_of<squared_difference>},
      {"SUB", binary_of<subtract>, Copies::none, arithmetic, Trait::linear},
      {"SUM", reduce_axes<ReduceKind::sum>, Copies::none, reducer},
      {"TANH", unary_of<UnaryKind::tanh>},
  };
}

}  // namespace foveal::tflite
