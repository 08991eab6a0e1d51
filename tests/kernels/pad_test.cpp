#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(PadTest, cpu_and_opencl());

constexpr std::array pad_modes = {PadMode::constant, PadMode::reflect, PadMode::symmetric,
                                  PadMode::edge, PadMode::wrap};

TEST_P(PadTest, KnownValues) {
  const std::vector<std::vector<float>> expected = {{9, 9, 1, 2, 3, 9, 9},
                                                    {3, 2, 1, 2, 3, 2, 1},
                                                    {2, 1, 1, 2, 3, 3, 2},
                                                    {1, 1, 1, 2, 3, 3, 3},
                                                    {2, 3, 1, 2, 3, 1, 2}};
  for (size_t i = 0; i < pad_modes.size(); ++i) {
    check_known(Pad{{{2, 2}}, pad_modes[i], 9}, {floats({1, 2, 3})}, floats(expected[i]));
  }
  check_known(Pad{{{2, 0}}, PadMode::reflect}, {floats({1.0f, 1.2f})},
              floats({1.0f, 1.2f, 1.0f, 1.2f}));
}

TEST_P(PadTest, CropsAfterPadding) {
  check_known(Pad{{{-2, 3}}, PadMode::reflect}, {floats({1, 2, 3})}, floats({3, 2, 1, 2}));
  check_known(Pad{{{-4, 3}}, PadMode::wrap}, {floats({1, 2, 3})}, floats({2, 3}));
}

TEST_P(PadTest, QuantizedValueIsARealNumber) {
  const auto q8 = [](const std::vector<uint8_t>& values) {
    return Tensor::from(values, {std::ssize(values)}).with_quantization({0.5f, 100});
  };
  check_known(Pad{{{1, 0}}}, {q8({7})}, q8({100, 7}));
  check_known(Pad{{{1, 0}}, PadMode::constant, 3}, {q8({7})}, q8({106, 7}));
  check_known(Pad{{{1, 0}}, PadMode::constant, 1000}, {q8({7})}, q8({255, 7}));
}

TEST_P(PadTest, EveryRowLength) {
  for (int64_t n = 1; n <= 4 * longest_tail; ++n) {
    const DataType type = n <= longest_tail ? DataType::f32 : DataType::u8;
    check(Pad{{{1, 2}, {random.integer(0, n), random.integer(0, 20)}}, pad_modes[n % 5], 5},
          {random.tensor({type, {3, n}})});
    check(Pad{{{3, 0}}, pad_modes[n % 5]}, {random.tensor({DataType::i8, {n}})});
  }
}

TEST_P(PadTest, RandomShapesTypesAndAmounts) {
  for (int round = 0; round < 200; ++round) {
    const int64_t rank = random.integer(0, 8);
    const Shape shape = random.dims(rank, 1, rank > 4 ? 2 : 5);
    Pad op{{}, pad_modes[round % 5], 1};
    for (const int64_t size : shape) {
      const int64_t most = rank > 4 ? 1 : rank > 2 ? 4 : 14;
      const int64_t before = random.integer(-size, most);
      op.padding.push_back(
          random.integer(0, 2) == 0
              ? Padding::value_type()
              : Padding::value_type(before, random.integer(-size - before + 1, most + 1)));
    }
    check(op, {random.tensor({all_number_types[round % all_number_types.size()], shape})});
  }
}

TEST_P(PadTest, LargeEnoughForManyTiles) {
  for (const PadMode mode : pad_modes) {
    check(Pad{{{3, 2}, {5, 7}}, mode}, {random.floats({90, 130})}, {});
    check(Pad{{{5000, 4000}}, mode}, {random.floats({6001})}, {});
  }
}

TEST_P(PadTest, LargeEnoughToStream) {
  // A repeated map makes an output of over 12 MiB, for which the reference would be slow.
  for (const PadMode mode : {PadMode::constant, PadMode::reflect}) {
    const Tensor map = mode == PadMode::constant ? random.tensor({DataType::u8, {1, 50, 67}})
                                                 : random.floats({1, 50, 131});
    const Pad op{{{0, 0}, {9, 2}, {mode == PadMode::constant ? 32 : 3, 30}}, mode, 5};
    const Tensor padded = pad(map, op, "reference");
    const Tile repeat{{(13 << 20) / padded.info().bytes(), 1, 1}};
    for (const Device& target : devices()) {
      EXPECT_TRUE(matches(pad(tile(map, repeat), op, target), tile(padded, repeat)));
    }
  }
}

TEST_P(PadTest, EmptyTensors) {
  check(Pad{{{1, 1}, {0, 2}}, PadMode::constant, 4}, {random.floats({0, 3})});
  check(Pad{{{0, 0}, {1, 1}}, PadMode::reflect}, {random.floats({0, 3})});
  check(Pad{{{-1, -2}}}, {random.floats({3})});
}

TEST(PadErrors, NameTheArgument) {
  EXPECT_INVALID("pad: padding: expected a pair for each axis", pad(counting({2, 2}), {{{1, 1}}}));
  EXPECT_INVALID("crops more than the 2 elements", pad(counting({2}), {{{-2, -1}}}));
  EXPECT_INVALID("only constant can pad the empty axis 0",
                 pad(counting({0}), {{{1, 0}}, PadMode::edge}));
  EXPECT_INVALID("too large", pad(counting({2}), {{{INT64_MAX, 1}}}));
}

}  // namespace

}  // namespace foveal::test
