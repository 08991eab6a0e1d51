#include <cmath>

#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(ElementwiseTest, cpu_and_opencl());

template <class Enum>
std::vector<Enum> all_up_to(Enum last) {
  std::vector<Enum> values;
  for (int i = 0; i <= static_cast<int>(last); ++i) values.push_back(static_cast<Enum>(i));
  return values;
}

// Two shapes that broadcast to each other.
std::array<Shape, 2> broadcasting_pair(Random& random) {
  const Shape full = random.dims(random.integer(0, 4), 1, 7);
  std::array<Shape, 2> shapes = {full, full};
  for (Shape& shape : shapes) {
    for (int64_t& size : shape) size = random.integer(0, 3) == 0 ? 1 : size;
    if (random.flip()) {
      shape = shape.slice(static_cast<int>(random.integer(0, shape.size())), shape.size());
    }
  }
  return shapes;
}

TEST_P(ElementwiseTest, UnaryFunctionsAreAccurate) {
  for (const UnaryKind kind : all_up_to(UnaryKind::log1p)) {
    SCOPED_TRACE(to_string(kind));
    // These cancel or cut off a tail, so near 0 only their absolute error is small.
    const bool cancels = kind == UnaryKind::linear || kind == UnaryKind::hard_sigmoid ||
                         kind == UnaryKind::hard_swish || kind == UnaryKind::gelu;
    const bool steep =
        kind == UnaryKind::sigmoid || kind == UnaryKind::silu || kind == UnaryKind::gelu_tanh;
    const Tolerance tolerance{.absolute = cancels ? 3e-7
                                          : steep ? 1e-9
                                                  : 1e-37,
                              .relative = steep ? 2e-6 : 1e-6};
    for (const double reach : {1e-4, 1.0, 8.0, 80.0}) {
      check(Unary{kind, 0.3f, 0.6f}, {random.floats({1001}, -reach, reach)}, tolerance);
    }
    check(Unary{kind, 0.3f, 0.6f},
          {floats({0, -0.0f, 1, -1, 0.5f, 2.5f, 1e-40f, 1e12f, -1e12f, HUGE_VALF, NAN})},
          tolerance);
    check(Unary{kind, 0.3f, 0.6f}, {random.tensor({DataType::f16, {3, 9}}, -3, 3)}, tolerance);
    check(Unary{kind, 0.3f, 0.6f}, {random.tensor({DataType::f64, {3, 9}}, -3, 3)}, {1e-15, 1e-13});
  }
}

TEST_P(ElementwiseTest, EveryLength) {
  for (int64_t n = 0; n <= longest_tail; ++n) {
    check(Unary{UnaryKind::relu}, {random.floats({n})});
    check(Binary{BinaryKind::less}, {random.floats({2, n}), random.floats({n})});
    check(Binary{BinaryKind::add, {UnaryKind::relu}},
          {random.floats({2, n}), random.floats({2, 1})});
    check(Select{},
          {random.tensor({DataType::boolean, {n}}), random.floats({2, n}), random.floats({})});
  }
  check(Binary{BinaryKind::multiply}, {random.floats({3, 5000}), random.floats({5000})});
}

TEST_P(ElementwiseTest, EveryBinaryKindAndType) {
  for (const BinaryKind kind : all_up_to(BinaryKind::shift_right)) {
    SCOPED_TRACE(to_string(kind));
    for (const DataType type : all_number_types) {
      const auto [a, b] = broadcasting_pair(random);
      if (!validate(Binary{kind}, {TensorInfo(type, a), TensorInfo(type, b)})) continue;
      check(Binary{kind}, {random.tensor({type, a}, -3, 3), random.tensor({type, b}, -3, 3)},
            {.absolute = 1e-7, .relative = 1e-6});
      if (!is_integer(type)) continue;
      // Small values reach zero divisors, equal pairs and shifts within the width.
      const Tensor small =
          cast(Tensor::from<int64_t>({0, 1, -1, 2, -3, 7, INT32_MIN, INT64_MIN}, {8}), {type});
      check(Binary{kind}, {small.reshaped({8, 1}), small});
    }
  }
}

TEST_P(ElementwiseTest, ChannelsAndMasksSpreadOverPictures) {
  for (const DataType type : {DataType::u8, DataType::f16, DataType::f32, DataType::i64}) {
    const Tensor picture = random.tensor({type, {9, 151, 3}});
    check(Binary{BinaryKind::maximum}, {picture, random.tensor({type, {3}})});
    check(Binary{BinaryKind::less}, {random.tensor({type, {9, 151, 1}}), picture});
    check(Select{},
          {random.tensor({DataType::boolean, {9, 151, 1}}), picture, random.tensor({type, {}})});
  }
}

TEST_P(ElementwiseTest, PowersAndRestsOfUnusualFloats) {
  const Tensor some = floats({0, -0.0f, 1, -1, 2, -3, 0.5f, -0.3f, 1e-30f, 3e30f, HUGE_VALF, NAN});
  for (const BinaryKind kind : {BinaryKind::power, BinaryKind::fmod}) {
    check(Binary{kind}, {some.reshaped({some.elements(), 1}), some},
          {.absolute = 1e-37, .relative = 1e-5});
  }
}

TEST_P(ElementwiseTest, IntegerUnaries) {
  for (const DataType type : all_number_types) {
    for (const UnaryKind kind :
         {UnaryKind::relu, UnaryKind::abs, UnaryKind::negate, UnaryKind::sign, UnaryKind::square}) {
      if (is_integer(type)) check(Unary{kind}, {random.tensor({type, {4, 5}})});
    }
  }
}

TEST_P(ElementwiseTest, MinimumAndMaximumKeepNaN) {
  for (const BinaryKind kind : {BinaryKind::minimum, BinaryKind::maximum}) {
    check_known(Binary{kind}, {floats({NAN, 1}), floats({1, NAN})}, floats({NAN, NAN}));
  }
}

TEST_P(ElementwiseTest, SelectTakesEveryType) {
  for (int round = 0; round < 40; ++round) {
    const DataType type = all_number_types[round % all_number_types.size()];
    const auto [a, b] = broadcasting_pair(random);
    check(Select{}, {random.tensor({DataType::boolean, random.flip() ? a : b}),
                     random.tensor({type, a}), random.tensor({type, b})});
  }
}

TEST_P(ElementwiseTest, BitCastsBetweenTypesOfOneSize) {
  for (const DataType from : all_number_types) {
    for (const DataType to : all_number_types) {
      if (size_of(from) != size_of(to) || to == DataType::boolean) continue;
      check(BitCast{to}, {random.tensor({from, {2, random.integer(1, longest_tail)}}, 0, 100)});
    }
  }
}

TEST_P(ElementwiseTest, CastsBetweenAllTypes) {
  for (const DataType from : all_number_types) {
    for (const DataType to : all_number_types) {
      check(Cast{to}, {random.tensor({from, {2, random.integer(1, 2 * longest_tail)}}, -300, 300)});
    }
    check(Cast{from}, {floats({NAN, HUGE_VALF, -HUGE_VALF, 1e20f, -1e20f, 65519, 65520, 1e-6f,
                               6e-8f, 2.9e-8f, -0.7f})});
  }
}

TEST_P(ElementwiseTest, EveryHalfSurvivesARoundTrip) {
  const Tensor bits = cast(counting({65536}), {DataType::u16});
  for (const DataType type : {DataType::f16, DataType::bf16}) {
    const Tensor halves = Tensor::view({type, {65536}}, bits.raw_data());
    const Tensor wide = cast(halves, {DataType::f32}, "reference");
    check_known(Cast{DataType::f32}, {halves}, wide);
    check_known(Cast{type}, {wide}, halves);
  }
}

TEST_P(ElementwiseTest, QuantizingRoundsHalfToEvenAndSaturates) {
  const Quantization halves(0.5f, 1);
  check_known(Cast{DataType::i8, halves}, {floats({0.25f, 0.75f, -0.25f, 100, -100, NAN})},
              Tensor::from<int8_t>({1, 3, 1, 127, -128, 1}, {6}).with_quantization(halves));
  const Quantization channels = Quantization::per_channel(1, {0.5f, 0.25f, 2}, {0, 10, 100});
  check(Cast{DataType::u8, channels}, {random.floats({4, 3, 5}, -30, 30)});
  check(Cast{DataType::f32}, {random.tensor({DataType::i16, {4, 3}, channels})});
}

TEST(ElementwiseErrors, NameTheCause) {
  EXPECT_INVALID("the shapes [2, 3] and [2] do not broadcast",
                 binary(counting({2, 3}), counting({2}), {}));
  EXPECT_INVALID("b: expected the same type", binary(counting({2}), Tensor::scalar(1), {}));
  EXPECT_INVALID("expected floats for exp", unary(Tensor::scalar(1), {UnaryKind::exp}));
}

}  // namespace

}  // namespace foveal::test
