#include <cfloat>
#include <cmath>

#include "foveal/ops/rearrangement.hpp"
#include "import/onnx/call.hpp"
#include "import/onnx/tensors.hpp"
#include "ops/checks.hpp"

namespace foveal::onnx {

namespace {

using U = UnaryKind;
using B = BinaryKind;

template <U Kind>
Terms unary(Call& call) {
  return {call[0].apply(Kind)};
}

// Before opset 7, its axes may begin at any of the first operand's.
Term second_operand(const Call& call) {
  if (!call.flag("broadcast") || !call.has("axis") || call[1].elements() == 1) return call[1];
  const int rank = call[0].rank() - resolve_axis(call.axis("axis"), call[0].rank());
  Sizes shape = call[1].sizes();
  expect(shape.rank() <= rank, "b", fmt::format("at most {} axes", rank), call[1].example());
  shape.resize(rank, 1);
  return call[1].reshape(shape);
}

template <B Kind>
Terms binary(Call& call) {
  return {call[0].apply(Kind, second_operand(call))};
}

template <B Kind>
Terms fold(Call& call) {
  Term result = call[0];
  for (size_t i = 1; i < call.inputs().size(); ++i) result = result.apply(Kind, call[i]);
  return {result};
}

Terms sum(Call& call) {
  return call.inputs().size() > 2 ? in_f32<fold<B::add>>(call) : fold<B::add>(call);
}
Terms mean(Call& call) {
  return {fold<B::add>(call)[0] / static_cast<double>(call.inputs().size())};
}
Terms identity(Call& call) { return {call[0]}; }

Terms cast_to_small_type(Call& call) {
  using R = ExponentRounding;
  return {cast_to(
      *call.settings().small_result, call[0], call.flag("saturate", true),
      call.choice<R>("round_mode", {{"up", R::up}, {"down", R::down}, {"nearest", R::nearest}}))};
}

Terms cast(Call& call) {
  if (call.settings().small_result != nullptr) return cast_to_small_type(call);
  // Before opset 6, the type is named.
  const std::string& name = call.attribute("to").text;
  return {
      call[0].cast(name.empty() ? required_data_type(call.integer("to")) : data_type_named(name))};
}

Terms cast_like(Call& call) {
  if (call.settings().small_result != nullptr) return cast_to_small_type(call);
  return {call[0].cast(call[1].type())};
}

Terms cast_bits(Call& call) {
  const DataType type = required_data_type(call.integer("to"));
  return {call[0].apply(BitCast{type == DataType::boolean ? DataType::u8 : type}).cast(type)};
}

Terms where(Call& call) { return {call[0].apply(Select{}, {call[1], call[2]})}; }
Terms is_nan(Call& call) { return {call[0].apply(B::not_equal, call[0])}; }
Terms mod(Call& call) {
  return {call[0].apply(call.flag("fmod") ? B::fmod : B::remainder, call[1])};
}
Terms elu(Call& call) { return {call[0].apply(Unary{U::elu, call.real("alpha", 1)})}; }
Terms leaky_relu(Call& call) {
  return {call[0].apply(Unary{U::leaky_relu, call.real("alpha", 0.01f)})};
}
Terms thresholded_relu(Call& call) {
  return {call[0].apply(Unary{U::thresholded_relu, call.real("alpha", 1)})};
}
Terms hard_sigmoid(Call& call) {
  return {call[0].apply(Unary{U::hard_sigmoid, call.real("alpha", 0.2f), call.real("beta", 0.5f)})};
}
Terms gelu(Call& call) {
  return {
      call[0].apply(call.choice<U>("approximate", {{"none", U::gelu}, {"tanh", U::gelu_tanh}}))};
}

Terms bit_shift(Call& call) {
  return {call[0].apply(
      call.choice<B>("direction", {{"LEFT", B::shift_left}, {"RIGHT", B::shift_right}}), call[1])};
}

Terms invert(Call& call) {
  return {
      call[0].apply(B::bitwise_xor, call.term(Tensor::scalar<int64_t>(-1)).cast(call[0].type()))};
}

Terms celu(Call& call) {
  const float alpha = call.real("alpha", 1);
  const Term negative = (call[0].apply(B::minimum, call[0].like(0)) / alpha).apply(U::exp) + -1;
  return {call[0].apply(U::relu) + negative * alpha};
}

Terms selu(Call& call) {
  const bool is_old = call.opset() < 6;
  return {call[0].apply(Unary{U::elu, call.real("alpha", is_old ? 1.6732f : 1.67326319f)}) *
          call.real("gamma", is_old ? 1.0507f : 1.05070102f)};
}

Terms swish(Call& call) {
  const float alpha = call.real("alpha", 1);
  if (alpha == 1) return {call[0].apply(U::silu)};
  const Term x = call[0].widened();
  return {(x * (x * alpha).apply(U::sigmoid)).cast(call[0].type())};
}

// The first input, activated, gates the second.
template <Terms (*Activate)(Call&)>
Terms gated(Call& call) {
  expect(call[1].sizes() == call[0].sizes(), "b", "the shape of a", call[1].example());
  return {Activate(call)[0] * call[1]};
}

Terms shrink(Call& call) {
  const Term x = call[0].cast(is_float(call[0].type()) ? call[0].type() : DataType::f64);
  const Term outside = x.apply(U::abs).apply(B::greater, x.like(call.real("lambd", 0.5f)));
  return {outside.apply(Select{}, {x - x.apply(U::sign) * call.real("bias", 0), x.like(0)})
              .cast(call[0].type())};
}

Terms is_infinite(Call& call) {
  const auto equals = [&](std::string_view wanted, double infinite) {
    return call[0].apply(B::equal, call[0].like(call.flag(wanted, true) ? infinite : NAN));
  };
  return {equals("detect_positive", HUGE_VAL)
              .apply(B::bitwise_or, equals("detect_negative", -HUGE_VAL))};
}

double largest_finite(DataType type) {
  return type == DataType::f16    ? 65504
         : type == DataType::bf16 ? 0x1.fep127
         : type == DataType::f32  ? FLT_MAX
                                  : DBL_MAX;
}

Terms clip(Call& call) {
  const Term x = call[0];
  // A bound that is left out is the largest number of its sign.
  const double largest = largest_finite(x.type());
  const auto bound = [&](std::string_view name, size_t input,
                         double open) -> std::optional<double> {
    return call[input].present() ? call.known_scalar(input)
           : call.has(name)      ? call.real(name, 0)
                                 : open;
  };
  const std::optional<double> low = bound("min", 1, -largest);
  const std::optional<double> high = bound("max", 2, largest);
  if (low && high && ops::is_compute_float(x.type())) {
    return {x.apply(Unary{U::clip, static_cast<float>(*low), static_cast<float>(*high)})};
  }
  const auto limited = [&](const Term& values, B kind, size_t input, std::optional<double> known) {
    if (call[input].present()) return values.apply(kind, call[input].reshape({}));
    return is_float(x.type()) || call.opset() < 11 ? values.apply(kind, x.like(known.value_or(0)))
                                                   : values;
  };
  return {limited(limited(x, B::maximum, 1, low), B::minimum, 2, high)};
}

// Before opset 7, a list of slopes runs along the channels.
Terms prelu(Call& call) {
  Sizes shape = call[1].sizes();
  if (call.opset() < 7 && shape.size() == 1) {
    while (shape.rank() < call[0].rank() - 1) shape.emplace_back(1);
  }
  return {call[0].apply(B::prelu, call[1].reshape(shape))};
}

Terms power(Call& call) {
  const Term x = call[0];
  const double exponent = call[1].rank() <= x.rank() ? call.known_scalar(1).value_or(NAN) : NAN;
  if (exponent == 2) return {x.apply(U::square)};
  if (exponent == 0.5 && is_float(x.type())) return {x.apply(U::sqrt)};
  if (exponent == 3) {
    const Term wide = x.widened();
    return {(wide.apply(U::square) * wide).cast(x.type())};
  }
  // The exponent must not be rounded to the type of the base.
  const DataType other = call[1].type();
  const DataType common =
      other == x.type() || (is_integer(x.type()) && is_integer(other)) ? x.type()
      : ops::is_compute_float(x.type()) && other != DataType::f64      ? DataType::f32
                                                                       : DataType::f64;
  return {x.cast(common).apply(B::power, second_operand(call).cast(common)).cast(x.type())};
}

Terms dropout(Call& call) {
  const bool training =
      call.opset() < 7 ? !call.flag("is_test") : call[2].present() && call.scalar(2) != 0;
  if (training && (call[1].present() ? call.scalar(1) : call.real("ratio", 0.5f)) != 0) {
    unsupported("Dropout in training mode is not supported");
  }
  return {call[0], call.make(Fill{{}, 1, call.opset() < 10 ? call[0].type() : DataType::boolean})
                       .broadcast(call[0].sizes())};
}

}  // namespace

Converters elementwise_converters() {
  constexpr std::string_view old_broadcast = "axis broadcast";
  return {
      {"Abs", unary<U::abs>},
      {"Acos", unary<U::acos>},
      {"Acosh", unary<U::acosh>},
      {"Asin", unary<U::asin>},
      {"Asinh", unary<U::asinh>},
      {"Atan", unary<U::atan>},
      {"Atanh", unary<U::atanh>},
      {"Ceil", unary<U::ceil>},
      {"Cos", unary<U::cos>},
      {"Cosh", unary<U::cosh>},
      {"Erf", unary<U::erf>},
      {"Exp", unary<U::exp>},
      {"Expm1", unary<U::expm1>},
      {"Floor", unary<U::floor>},
      {"HardSwish", unary<U::hard_swish>},
      {"Log", unary<U::log>},
      {"Log1p", unary<U::log1p>},
      {"Mish", unary<U::mish>},
      {"Neg", unary<U::negate>},
      {"Reciprocal", unary<U::reciprocal>},
      {"Relu", unary<U::relu>},
      {"Round", unary<U::round>},
      {"Sigmoid", unary<U::sigmoid>},
      {"Sign", unary<U::sign>},
      {"Sin", unary<U::sin>},
      {"Sinh", unary<U::sinh>},
      {"Softplus", unary<U::softplus>},
      {"Softsign", unary<U::softsign>},
      {"Sqrt", unary<U::sqrt>},
      {"Tan", unary<U::tan>},
      {"Tanh", unary<U::tanh>},
      {"Add", binary<B::add>, old_broadcast},
      {"And", binary<B::bitwise_and>, old_broadcast},
      {"BitwiseAnd", binary<B::bitwise_and>},
      {"BitwiseOr", binary<B::bitwise_or>},
      {"BitwiseXor", binary<B::bitwise_xor>},
      {"Div", binary<B::divide>, old_broadcast},
      {"Equal", binary<B::equal>, old_broadcast},
      {"Greater", binary<B::greater>, old_broadcast},
      {"GreaterOrEqual", binary<B::greater_equal>},
      {"Less", binary<B::less>, old_broadcast},
      {"LessOrEqual", binary<B::less_equal>},
      {"Mul", binary<B::multiply>, old_broadcast},
      {"Or", binary<B::bitwise_or>, old_broadcast},
      {"PRelu", prelu},
      {"Sub", binary<B::subtract>, old_broadcast},
      {"Xor", binary<B::bitwise_xor>, old_broadcast},
      {"Max", fold<B::maximum>},
      {"Min", fold<B::minimum>},
      {"Sum", sum},
      {"Mean", in_f32<mean>},
      {"BitCast", cast_bits, "to"},
      {"BitShift", bit_shift, "direction"},
      {"BitwiseNot", invert},
      {"Not", invert},
      {"Cast", cast, "round_mode saturate to"},
      {"CastLike", cast_like, "round_mode saturate"},
      {"Celu", in_f32<celu>, "alpha"},
      {"Clip", clip, "max min"},
      {"Dropout", dropout, "is_test ratio seed"},
      {"Elu", elu, "alpha"},
      {"GeGLU", in_f32<gated<gelu>>, "approximate"},
      {"Gelu", gelu, "approximate"},
      {"HardSigmoid", hard_sigmoid, "alpha beta"},
      {"Identity", identity},
      {"IsInf", is_infinite, "detect_negative detect_positive"},
      {"IsNaN", is_nan},
      {"LeakyRelu", leaky_relu, "alpha"},
      {"Mod", mod, "fmod"},
      {"Pow", power, old_broadcast},
      {"Selu", in_f32<selu>, "alpha gamma"},
      {"Shrink", in_f32<shrink>, "bias lambd"},
      {"SwiGLU", in_f32<gated<swish>>, "alpha"},
      {"Swish", swish, "alpha"},
      {"ThresholdedRelu", thresholded_relu, "alpha"},
      {"Where", where},
  };
}

}  // namespace foveal::onnx
