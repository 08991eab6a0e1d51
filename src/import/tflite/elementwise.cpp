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
      {"ADD", binary_of<add>, Copies::none, arithmetic},
      {"ADD_N", add_all},
      {"ARG_MAX", reduce_axes<ReduceKind::arg_max>},
      {"ARG_MIN", reduce_axes<ReduceKind::arg_min>},
      {"CAST", cast_stored},
      {"CEIL", unary_of<UnaryKind::ceil>},
      {"COS", unary_of<UnaryKind::cos>},
      {"CUMSUM", cumsum, Copies::none, {{"exclusive", Field::byte}, {"reverse", Field::byte}}},
      {"DEQUANTIZE", as_declared},
      {"DIV", binary_of<divide>, Copies::none, arithmetic},
      {"ELU", elu_of},
      {"EQUAL", binary_of<equal>},
      {"EXP", unary_of<UnaryKind::exp>},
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
      {"MUL", binary_of<multiply>, Copies::none, arithmetic},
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
      {"ROUND", unary_of<UnaryKind::round>},
      {"RSQRT", unary_of<UnaryKind::rsqrt>},
      {"SELECT", select_first, Copies::all},
      {"SELECT_V2", select_each, Copies::all},
      {"SIGN", unary_of<UnaryKind::sign>},
      {"SIN", unary_of<UnaryKind::sin>},
      {"SQRT", unary_of<UnaryKind::sqrt>},
      {"SQUARE", unary_of<UnaryKind::square>},
      {"SQUARED_DIFFERENCE", binary_of<squared_difference>},
      {"SUB", binary_of<subtract>, Copies::none, arithmetic},
      {"SUM", reduce_axes<ReduceKind::sum>, Copies::none, reducer},
      {"TANH", unary_of<UnaryKind::tanh>},
  };
}

}  // namespace foveal::tflite
