#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(MatMulTest, cpu_and_opencl());

constexpr Tolerance matmul_tolerance = {.absolute = 1e-6, .of_largest = 1e-5};

TEST_P(MatMulTest, KnownValues) {
  const Tensor a = floats({1, 2, 3, 4}, {2, 2});
  check_known(MatMul{}, {a, floats({5, 6, 7, 8}, {2, 2})}, floats({19, 22, 43, 50}, {2, 2}));
  check_known(MatMul{.transpose_a = true, .alpha = 2, .beta = 3},
              {a, floats({1, 1}), floats({1, 0})}, floats({11, 12}));
  EXPECT_TRUE(matches(fully_connected(floats({1, 10}), a, floats({100, 200}), device()),
                      floats({121, 243})));
}

TEST_P(MatMulTest, EverySize) {
  for (int64_t n = 1; n <= 2 * longest_tail; ++n) {
    check(MatMul{.transpose_b = n % 2 == 0},
          {random.floats({n % 17 + 1, n}), random.floats({n, n}), random.floats({n})},
          matmul_tolerance);
    check(MatMul{.transpose_b = true},
          {random.floats({1, n}), random.floats({2 * longest_tail + 1 - n, n})}, matmul_tolerance);
  }
}

TEST_P(MatMulTest, WeightsOf16BitsBesideF32) {
  for (const DataType type : {DataType::f16, DataType::bf16}) {
    for (const int64_t rows : {1, 9}) {
      check(MatMul{}, {random.floats({rows, 21}), random.tensor({type, {21, 35}})},
            matmul_tolerance);
    }
  }
}

TEST_P(MatMulTest, RandomBatchesTransposesAndAddends) {
  for (int round = 0; round < 150; ++round) {
    const MatMul op{random.flip(), random.flip(), random.pick({1.0f, -0.5f}),
                    random.pick({1.0f, 1.0f, 2.0f}),
                    random.pick<Activation>({{}, {UnaryKind::relu}, {UnaryKind::gelu}})};
    const DataType type =
        random.pick({DataType::f32, DataType::f32, DataType::f16, DataType::bf16});
    const auto broadcastable = [&](Shape shape) {
      for (int64_t& size : shape) size = random.integer(0, 2) == 0 ? 1 : size;
      return shape.slice(static_cast<int>(random.integer(0, shape.size())), shape.size());
    };
    const Shape batch = random.dims(random.integer(0, 2), 1, 3);
    const int64_t depth = random.integer(1, 20);
    const auto operand = [&](bool depth_first) {
      Shape shape = broadcastable(batch);
      shape.push_back(random.integer(1, 20));
      shape.insert(depth_first ? shape.size() - 1 : shape.size(), depth);
      return random.tensor({type, random.integer(0, 5) == 0 ? Shape{depth} : shape});
    };
    std::vector<Tensor> inputs = {operand(op.transpose_a), operand(!op.transpose_b)};
    const Shape result = compute(op, inputs, "reference")[0].shape();
    for (int addend = 0; addend < 2; ++addend) {
      inputs.push_back(random.flip() ? random.tensor({type, broadcastable(result)}) : Tensor());
    }
    check(op, inputs, matmul_tolerance);
  }
}

TEST_P(MatMulTest, OneRow) {
  for (int64_t n = 1; n <= 150; n += n < longest_tail ? 1 : 39) {
    for (const bool transposed : {false, true}) {
      const MatMul op{false, transposed, 0.5f, 2, {UnaryKind::relu}};
      check(op,
            {random.floats({2, 1, 37}),
             random.floats(transposed ? Shape{2, n, 37} : Shape{2, 37, n}), random.floats({n})},
            matmul_tolerance);
      const DataType half = n % 2 == 0 ? DataType::f16 : DataType::bf16;
      check(op,
            {random.tensor({half, {1, 37}}),
             random.tensor({half, transposed ? Shape{n, 37} : Shape{37, n}})},
            matmul_tolerance);
    }
  }
}

TEST_P(MatMulTest, SeveralChunksAndBands) {
  check(MatMul{}, {random.floats({7, 2500}), random.floats({2500, 70})}, matmul_tolerance);
  check(MatMul{},
        {random.floats({1100, 9}), random.floats({9, 5}), random.floats({5}),
         random.floats({1100, 5})},
        matmul_tolerance);
}

TEST_P(MatMulTest, EmptyTensors) {
  check(MatMul{}, {random.floats({3, 0}), random.floats({0, 4})});
  check(MatMul{}, {random.floats({0, 3}), random.floats({3, 4})});
}

TEST(MatMulErrors, NameTheArgument) {
  EXPECT_INVALID("matmul: b: expected 3 rows", matmul(counting({2, 3}), counting({2, 3})));
  EXPECT_INVALID("bias: expected a shape that broadcasts to [2, 2]",
                 matmul(counting({2, 3}), counting({3, 2}), counting({3})));
}

TEST_P(MatMulTest, MatricesByAVector) {
  for (const int64_t depth : {1, 17, 70, 2500}) {
    const Tensor a = random.floats({2, 3, depth});
    check(MatMul{.alpha = 2}, {a, random.floats({depth})}, {.absolute = 1e-4});
    check(MatMul{.transpose_b = true}, {a, random.floats({1, depth})}, {.absolute = 1e-4});
  }
}

}  // namespace

}  // namespace foveal::test
