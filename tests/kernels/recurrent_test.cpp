#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(RecurrentTest, cpu_and_opencl());

TEST_P(RecurrentTest, AnRnnWithoutActivationSums) {
  const Tensor one = fill({{2, 1, 1}, 1});
  check_known(Recurrent{Cell::rnn, Direction::both, {}}, {floats({1, 2, 4}, {3, 1, 1}), one, one},
              floats({1, 7, 3, 6, 7, 4}, {3, 1, 2}));
}

TEST_P(RecurrentTest, EveryOption) {
  for (int round = 0; round < 90; ++round) {
    Recurrent op{.cell = random.pick({Cell::rnn, Cell::gru, Cell::lstm, Cell::lstm}),
                 .direction = static_cast<Direction>(round % 3),
                 .gate_clip = random.pick({0.0f, 0.8f}),
                 .cell_clip = random.pick({0.0f, 0.5f}),
                 .projection_clip = random.pick({0.0f, 0.2f}),
                 .coupling = static_cast<Coupling>(random.integer(0, 2)),
                 .reset_first = random.flip(),
                 .order = random.pick({GateOrder::pytorch, GateOrder::onnx})};
    if (round % 7 == 0) op.gate_activation = {UnaryKind::hard_sigmoid, 0.2f, 0.5f};
    const bool lstm = op.cell == Cell::lstm;
    const DataType type = round % 10 == 0 ? DataType::f16 : DataType::f32;
    const int64_t ways = op.direction == Direction::both ? 2 : 1;
    const int64_t steps = random.integer(0, 4);
    const int64_t batch = random.integer(1, 3);
    const int64_t features = random.integer(1, 9);
    const int64_t hidden = random.integer(5, longest_tail);
    const int64_t rows = hidden * (lstm ? 4 : op.cell == Cell::gru ? 3 : 1);
    const bool projected = lstm && random.flip();
    const int64_t width = projected ? random.integer(1, 20) : hidden;
    const auto values = [&](const Shape& shape, bool wanted = true) {
      return wanted ? random.tensor({type, shape}, -0.5, 0.5) : Tensor();
    };
    const Tensor lengths =
        random.flip()
            ? cast(random.floats({batch}, 0, static_cast<double>(steps) + 0.99), {DataType::i32})
            : Tensor();
    check(op,
          {values(steps == 1 ? Shape{batch, features} : Shape{steps, batch, features}),
           values({ways, rows, features}), values({ways, rows, width}),
           values({ways, rows * random.integer(1, 2)}, random.flip()),
           values({ways, batch, width}, random.flip()), lengths,
           values({ways, batch, hidden}, lstm && random.flip()),
           values({ways, 3 * hidden}, lstm && random.flip()),
           values({ways, width, hidden}, projected),
           values({ways, width}, projected && random.flip()),
           values({ways, rows}, lstm && random.flip())},
          {1e-5});
  }
  check(Recurrent{},
        {random.floats({70, 2, 3}), random.floats({1, 8, 3}), random.floats({1, 8, 2})}, {1e-5});
}

TEST_P(RecurrentTest, TheQuantizedLstmFollowsTheFloatOne) {
  const auto bytes = [&](const Shape& shape, float scale) {
    return random.tensor({DataType::u8, shape, {scale, 128}});
  };
  const std::vector<Tensor> inputs = {
      bytes({2, 9}, 0x1p-7f), bytes({28, 9}, 0.004f),
      bytes({28, 7}, 0.003f), cast(random.floats({28}, -9000, 9000), {DataType::i32}),
      bytes({2, 7}, 0x1p-7f), cast(random.floats({2, 7}, -3, 3), {DataType::i16, {0x1p-11f, 0}})};
  const auto real = [](const Tensor& x) { return stack({cast(x, {DataType::f32})}); };
  const std::vector<Tensor> exact = recurrent({real(inputs[0]),
                                               real(inputs[1]),
                                               real(inputs[2]),
                                               real(inputs[3].with_quantization({0.004f / 128, 0})),
                                               real(inputs[4]),
                                               {},
                                               real(inputs[5])},
                                              {}, "reference");
  const std::vector<Tensor> results = quantized_lstm(inputs, device());
  EXPECT_TRUE(matches(real(results[0]), exact[1], {0x1p-7}));
  EXPECT_TRUE(matches(real(results[1]), exact[2], {0x1p-10}));
}

TEST(RecurrentErrors, NameTheArgument) {
  const Tensor x = counting({2, 1, 3});
  EXPECT_INVALID("recurrent_weights: expected",
                 recurrent({x, counting({1, 8, 3}), counting({1, 8, 3})}));
  EXPECT_INVALID(
      "lengths: expected 0 to 2, got 3",
      recurrent(
          {x, counting({1, 8, 3}), counting({1, 8, 2}), {}, {}, Tensor::from<int32_t>({3}, {1})}));
}

}  // namespace

}  // namespace foveal::test
