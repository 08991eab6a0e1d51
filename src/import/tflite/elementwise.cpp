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

// Those that have a fused activation have it first.
template <BinaryKind Kind>
Terms binary_of(Call& call) {
  return {call.activated(call[0].apply(Kind, call[1]), 0)};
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
  Shape shape = call[0].shape();
  while (call[0].rank() == 1 && shape.size() < call.stored(1).rank()) shape.push_back(1);
  return {call[0].reshape(shape).apply(Select{}, {call[1], call[2]})};
}

// The cast to the declared type is all that they do.
Terms as_declared(Call& call) { return {call[0]}; }

// It converts the stored values, whatever they stand for.
Terms cast_stored(Call& call) {
  const Term x = call.stored(0);
  const Term result =
      (x.info().is_quantized() ? x.apply(Reinterpret{}) : x).cast(call.output(0).type);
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
  return {axes.empty() ? call[0] : call[0].apply(Reduce{Kind, axes, call.flag(0)})};
}

}  // namespace

Converters elementwise_converters() {
  using enum BinaryKind;
  return {
      {0, binary_of<add>, "b"},                                // ADD
      {18, binary_of<multiply>, "b"},                          // MUL
      {41, binary_of<subtract>, "b"},                          // SUB
      {42, binary_of<divide>, "b"},                            // DIV
      {54, binary_of<prelu>},                                  // PRELU
      {55, binary_of<maximum>, "", Copies::all},               // MAXIMUM
      {57, binary_of<minimum>, "", Copies::all},               // MINIMUM
      {58, binary_of<less>},                                   // LESS
      {61, binary_of<greater>},                                // GREATER
      {62, binary_of<greater_equal>},                          // GREATER_EQUAL
      {63, binary_of<less_equal>},                             // LESS_EQUAL
      {71, binary_of<equal>},                                  // EQUAL
      {72, binary_of<not_equal>},                              // NOT_EQUAL
      {78, binary_of<power>},                                  // POW
      {84, binary_of<bitwise_or>},                             // LOGICAL_OR
      {86, binary_of<bitwise_and>},                            // LOGICAL_AND
      {95, binary_of<remainder>},                              // FLOOR_MOD
      {99, binary_of<squared_difference>},                     // SQUARED_DIFFERENCE
      {90, floor_divide},                                      // FLOOR_DIV
      {106, add_all},                                          // ADD_N
      {8, unary_of<UnaryKind::floor>},                         // FLOOR
      {14, unary_of<UnaryKind::sigmoid>},                      // LOGISTIC
      {19, unary_of<UnaryKind::relu>},                         // RELU
      {28, unary_of<UnaryKind::tanh>},                         // TANH
      {47, unary_of<UnaryKind::exp>},                          // EXP
      {59, unary_of<UnaryKind::negate>},                       // NEG
      {66, unary_of<UnaryKind::sin>},                          // SIN
      {73, unary_of<UnaryKind::log>},                          // LOG
      {75, unary_of<UnaryKind::sqrt>},                         // SQRT
      {76, unary_of<UnaryKind::rsqrt>},                        // RSQRT
      {92, unary_of<UnaryKind::square>},                       // SQUARE
      {101, unary_of<UnaryKind::abs>},                         // ABS
      {104, unary_of<UnaryKind::ceil>},                        // CEIL
      {108, unary_of<UnaryKind::cos>},                         // COS
      {116, unary_of<UnaryKind::round>},                       // ROUND
      {117, unary_of<UnaryKind::hard_swish>},                  // HARD_SWISH
      {158, unary_of<UnaryKind::sign>},                        // SIGN
      {20, clip_between<-1, 1>},                               // RELU_N1_TO_1
      {21, clip_between<0, 6>},                                // RELU6
      {152, clip_between<0, 1>},                               // RELU_0_TO_1
      {6, as_declared},                                        // DEQUANTIZE
      {53, cast_stored},                                       // CAST
      {114, as_declared},                                      // QUANTIZE
      {64, select_first, "", Copies::all},                     // SELECT
      {40, reduce_axes<ReduceKind::mean>, "b"},                // MEAN
      {74, reduce_axes<ReduceKind::sum>, "b"},                 // SUM
      {81, reduce_axes<ReduceKind::product>, "b"},             // REDUCE_PROD
      {82, reduce_axes<ReduceKind::max>, "b", Copies::first},  // REDUCE_MAX
      {89, reduce_axes<ReduceKind::min>, "b", Copies::first},  // REDUCE_MIN
      {91, reduce_axes<ReduceKind::max>, "b"},                 // REDUCE_ANY
      {140, reduce_axes<ReduceKind::min>, "b"},                // REDUCE_ALL
      {56, reduce_axes<ReduceKind::arg_max>},                  // ARG_MAX
      {79, reduce_axes<ReduceKind::arg_min>},                  // ARG_MIN
      // LOGICAL_NOT
      {87, [](Call& call) -> Terms { return {call[0].apply(equal, call[0].like(0))}; }},
      // LEAKY_RELU
      {98,
       [](Call& call) -> Terms {
         return {call[0].apply(Unary{UnaryKind::leaky_relu, static_cast<float>(call.real(0))})};
       },
       "f"},
      // ELU
      {111,
       [](Call& call) -> Terms {
         return {call[0].apply(Unary{UnaryKind::elu, 1})};
       }},
      // SELECT_V2
      {123,
       [](Call& call) -> Terms {
         return {call[0].apply(Select{}, {call[1], call[2]})};
       },
       "", Copies::all},
      // CUMSUM
      {128,
       [](Call& call) -> Terms {
         return {call[0].apply(CumulativeSum{call.axis(1), call.flag(0), call.flag(1)})};
       },
       "bb"},
      // GELU
      {150,
       [](Call& call) -> Terms {
         return {call[0].apply(call.flag(0) ? UnaryKind::gelu_tanh : UnaryKind::gelu)};
       },
       "b"},
  };
}

}  // namespace foveal::tflite
