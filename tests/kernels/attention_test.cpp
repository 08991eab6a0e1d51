#include <cmath>

#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

template <Precision Level>
class AttentionCases : public KernelTest {
 protected:
  Precision precision() const override { return Level; }

  // A key is hidden with that chance, and whole runs at both ends are.
  Tensor any_mask(const Shape& scores) {
    const int kind = random.pick({0, 1, 2, 3});
    if (kind == 0) return {};
    Shape shape =
        scores.slice(static_cast<int>(random.integer(0, scores.size() - 1)), scores.size());
    for (int64_t& size : shape) size = random.integer(0, 4) == 0 ? 1 : size;
    const int64_t keys = shape.back();
    const Tensor bias = random.floats(shape, -2, 2);
    const float hiding = kind == 3 ? -HUGE_VALF : -1e35f;
    for (int64_t row = 0; row < bias.elements(); row += keys) {
      const int64_t begin = random.integer(0, keys / 2);
      const int64_t end = random.integer(kind == 2 ? begin + 1 : begin, keys);
      for (int64_t key = 0; key < keys; ++key) {
        const bool is_hidden =
            key < begin || key >= end || (key > begin && random.integer(0, 5) == 0);
        if (is_hidden) bias.data<float>()[row + key] = hiding;
      }
    }
    return kind == 1 ? binary(bias, Tensor::scalar(-3.0f), {BinaryKind::greater}) : bias;
  }

  void check_random_cases(const Tolerance& tolerance) {
    for (int round = 0; round < 60; ++round) {
      const bool is_long = round % 10 == 9;
      const int64_t queries =
          random.pick<int64_t>({1, 3, 17, random.integer(4, 40), is_long ? 100 : 5});
      const int64_t keys = is_long ? random.integer(520, 1100) : random.integer(1, 140);
      const int64_t depth = is_long ? 8 : random.pick<int64_t>({1, 16, 64, random.integer(2, 80)});
      const int64_t width = is_long ? 35 : random.pick<int64_t>({depth, random.integer(1, 70)});
      Shape leading = random.dims(is_long ? 1 : random.integer(0, 2), 1, 2);
      Shape shared = leading;
      if (shared.size() > 1 && random.flip()) shared[0] = 1;
      if (!leading.empty() && !is_long) leading.end()[-1] *= random.integer(1, 2);
      const auto shape_of = [](Shape shape, int64_t rows, int64_t columns) {
        shape.push_back(rows);
        shape.push_back(columns);
        return shape;
      };
      const DataType type =
          random.pick({DataType::f32, DataType::f32, DataType::f16, DataType::bf16});
      const Tensor mask = any_mask(shape_of(leading, queries, keys));
      Attention op{.empty_rows =
                       random.pick({EmptyRows::zeros, EmptyRows::nan, EmptyRows::zeros_for_nan})};
      if (random.flip()) op.scale = random.pick({0.0f, 0.7f, -0.3f});
      // Among keys that are all at a huge number, f32 and the reference round differently.
      if (mask.type() != DataType::f32) {
        op.causal = random.flip();
        op.keys_before = random.pick<int64_t>({-1, -1, 0, 30, INT64_MAX});
        op.keys_after = random.pick<int64_t>({-1, -1, 2});
        op.queries_last = random.flip();
      }
      check(op,
            {random.tensor({type, shape_of(leading, queries, depth)}),
             random.tensor({type, shape_of(shared, keys, depth)}),
             random.tensor({type, shape_of(shared, keys, width)}), mask},
            tolerance);
    }
  }
};

using AttentionTest = AttentionCases<Precision::full>;
using FastAttention = AttentionCases<Precision::fast>;

constexpr Tolerance attention_bound = {.of_largest = 1e-5};

TEST_P(AttentionTest, RandomCases) { check_random_cases(attention_bound); }
TEST_P(FastAttention, RandomCases) { check_random_cases({.of_largest = 2e-2}); }

TEST_P(AttentionTest, ScoresThatKeepGrowing) {
  const int64_t keys = 1300;
  const Tensor k({DataType::f32, {keys, 1}});
  for (int64_t key = 0; key < keys; ++key) k.data<float>()[key] = static_cast<float>(key) / 8;
  check(Attention{.scale = 1}, {floats({1, -1, 0, 0.5, 2}, {5, 1}), k, random.floats({keys, 9})},
        attention_bound);
}

TEST_P(AttentionTest, WhatAHiddenKeyHoldsDoesNotCount) {
  const Tensor k = random.floats({3, 4});
  k.data<float>()[5] = NAN;
  const Tensor mask = floats({0, -HUGE_VALF, 1, 0, 0, 0}, {2, 3});
  for (const EmptyRows rows : {EmptyRows::zeros, EmptyRows::nan, EmptyRows::zeros_for_nan}) {
    check(Attention{.empty_rows = rows}, {random.floats({2, 4}), k, random.floats({3, 4}), mask},
          attention_bound);
  }
}

TEST_P(AttentionTest, WithoutKeys) {
  check(Attention{.causal = true},
        {random.floats({2, 5, 4}), random.floats({2, 0, 4}), random.floats({2, 0, 3})});
}

INSTANTIATE_TEST_SUITE_P(, AttentionTest, testing::ValuesIn(with_opencl(product_sets())),
                         [](const auto& test) { return test.param; });
INSTANTIATE_TEST_SUITE_P(, FastAttention, testing::ValuesIn(product_sets()),
                         [](const auto& test) { return test.param; });

}  // namespace

}  // namespace foveal::test
