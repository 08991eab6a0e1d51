#include <cmath>

#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(PoolingTest, cpu_and_opencl());

TEST_P(PoolingTest, NoWindowStartsInThePadding) {
  const Pooling op{.window = {3}, .strides = {3}, .padding = {{1, 1}}, .ceil_mode = true};
  check_known(op, {floats({1, 2, 3, 4, 5}, {1, 1, 5})}, floats({2, 5}, {1, 1, 2}));
}

TEST_P(PoolingTest, AverageCountsPaddingButNotBeyond) {
  Pooling op{.kind = PoolingKind::average,
             .window = {3},
             .strides = {2},
             .padding = {{1, 0}},
             .ceil_mode = true};
  check_known(op, {floats({3, 6, 9}, {1, 1, 3})}, floats({4.5f, 7.5f}, {1, 1, 2}));
  op.count_padding = true;
  check_known(op, {floats({3, 6, 9}, {1, 1, 3})}, floats({3, 7.5f}, {1, 1, 2}), {1e-6});
}

TEST_P(PoolingTest, RandomGeometry) {
  for (int round = 0; round < 5 * longest_tail; ++round) {
    const int64_t rank = 1 + round % 3;
    Pooling op{random.pick({PoolingKind::max, PoolingKind::average, PoolingKind::l2}),
               random.dims(rank, 2, 3),
               random.dims(rank, 1, 3),
               Padding(rank),
               random.dims(rank, 1, 2),
               random.flip(),
               random.flip(),
               false,
               random.pick({Layout::nchw, Layout::nhwc})};
    for (auto& amounts : op.padding) amounts = {random.integer(0, 1), random.integer(0, 1)};
    if (round % 10 == 0) op = {.kind = op.kind, .layout = op.layout};
    op.indices = op.kind == PoolingKind::max && random.flip();
    Shape shape = random.dims(rank, 5, rank == 3 ? 5 : 9);
    shape.insert(op.layout == Layout::nchw ? 0 : shape.size(), rank == 3 ? 3 : 1 + round / 2);
    shape.insert(0, random.integer(1, 2));
    const DataType type =
        random.pick({DataType::f32, DataType::f16,
                     op.kind == PoolingKind::max ? DataType::i8 : DataType::bf16});
    check(op, {random.tensor({type, shape})}, {.absolute = 1e-6, .relative = 1e-6});
  }
}

TEST_P(PoolingTest, WideWindowsOnFewChannels) {
  for (int round = 0; round < 60; ++round) {
    const int64_t rank = 1 + round % 2;
    Pooling op{random.pick({PoolingKind::max, PoolingKind::average, PoolingKind::l2}),
               random.dims(rank, 7, 11),
               random.dims(rank, 1, 2),
               Padding(rank),
               random.dims(rank, 1, 2),
               random.flip(),
               random.flip(),
               false,
               random.pick({Layout::nchw, Layout::nhwc})};
    for (auto& amounts : op.padding) amounts = {random.integer(0, 9), random.integer(0, 9)};
    Shape shape = rank == 1 ? Shape{random.integer(2000, 5000)} : Shape{22, random.integer(30, 60)};
    shape.insert(op.layout == Layout::nchw ? 0 : shape.size(), random.integer(1, 3));
    shape.insert(0, random.integer(1, 2));
    check(op, {random.tensor({random.pick({DataType::f32, DataType::f16}), shape})},
          {.absolute = 1e-6, .relative = 1e-6});
  }
}

TEST_P(PoolingTest, MaxOfThreeAtEveryEdge) {
  for (int round = 0; round < 3 * longest_tail; ++round) {
    const Pooling op{.window = {random.integer(1, 3), 3},
                     .strides = random.dims(2, 1, 2),
                     .padding = {{0, 0}, {random.integer(0, 2), random.integer(0, 2)}},
                     .ceil_mode = random.flip()};
    const Tensor x = random.tensor({DataType::f32, {2, 1 + round / 2, 4, random.integer(3, 19)}});
    check(op, {x});
  }
}

TEST_P(PoolingTest, MaxOfThreeWithWindowsWhollyInThePadding) {
  for (const Padding& padding :
       {Padding{{0, 0}, {3, 0}}, Padding{{0, 0}, {0, 3}}, Padding{{3, 3}, {0, 0}}}) {
    check(Pooling{.window = {3, 3}, .padding = padding},
          {random.tensor({DataType::f32, {1, 5, 4, 8}})});
  }
}

TEST_P(PoolingTest, WindowsSlideThroughSeveralBlocksOfRows) {
  for (const PoolingKind kind : {PoolingKind::max, PoolingKind::average}) {
    check(Pooling{.kind = kind, .window = {13, 35}, .padding = {{6, 2}, {17, 9}}},
          {random.floats({2, 1, 40, 50})}, {.absolute = 1e-6});
  }
}

TEST_P(PoolingTest, MaxKeepsNaN) {
  const Tensor x = floats({1, NAN, 3, 2, -HUGE_VALF, -HUGE_VALF}, {1, 1, 6});
  check_known(Pooling{.window = {2}, .strides = {2}}, {x}, floats({NAN, 3, -HUGE_VALF}, {1, 1, 3}));
  check_known(Pooling{.window = {3}, .padding = {{1, 1}}}, {x},
              floats({NAN, NAN, NAN, 3, 2, -HUGE_VALF}, {1, 1, 6}));
  check_known(Pooling{.window = {3, 3}, .padding = {{0, 0}, {1, 1}}},
              {floats({1, 1, 1, 1, NAN, 2, 2, 2, 3, 3, 3, 4}, {1, 1, 3, 4})},
              floats({NAN, NAN, 4, 4}, {1, 1, 1, 4}));
  check(Pooling{.window = {2}, .indices = true}, {x});
}

}  // namespace

}  // namespace foveal::test
