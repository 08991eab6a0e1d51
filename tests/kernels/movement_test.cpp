#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(MovementTest, cpu_and_opencl());

TEST_P(MovementTest, EveryTransposedSize) {
  for (int64_t rows = 1; rows <= longest_tail; ++rows) {
    for (const int64_t columns : {2, 3, 4, 17, 70}) {
      check(Transpose{}, {random.floats({rows, columns})});
      check(Transpose{}, {random.floats({columns, rows})});
    }
  }
}

TEST_P(MovementTest, RandomShapesAndTypes) {
  for (int round = 0; round < 80; ++round) {
    const Shape shape = random.dims(random.integer(1, 5), round % 10 == 0 ? 0 : 1, 5);
    const Tensor x = random.tensor({all_number_types[round % all_number_types.size()], shape});
    const int axis = random.axis(shape);
    const Dims order = random.permutation(shape.size());
    check(Transpose{order}, {x});
    check(Reshape{x.permuted(order).shape()}, {x});
    check(Slice{{random.integer(-6, 6)},
                {random.integer(-6, 6)},
                {axis},
                {random.pick({1, 2, -1, -3})}},
          {x});
    check(Concat{axis}, {x, x.sliced(axis, 0, 0), random.tensor(x.info())});
    Shape wider = shape;
    for (int64_t& size : wider) size = size == 1 ? 9 : size;
    check(Broadcast{wider}, {x});
    check(Tile{random.dims(shape.size(), 1, 2)}, {x});
    check(Split{.axis = axis, .parts = 2}, {x});
    check(Stack{axis}, {x, x});
    check(Reverse{{axis}}, {x});
    if (x.elements() == 0) continue;
    const Tensor indices = Tensor::from<int32_t>({0, -1, 0, 0}, {2, 2});
    check(Gather{axis}, {x, indices});
    check(Scatter{axis}, {x, indices, random.tensor(gather(x, indices, {axis}).info())});
    check(Unstack{axis}, {x});
  }
}

TEST_P(MovementTest, PixelsOfFewChannels) {
  for (const DataType type : {DataType::u8, DataType::f16, DataType::f32, DataType::i64}) {
    for (int64_t channels = 1; channels <= 5; ++channels) {
      const Shape shape{random.integer(16, 20), random.integer(65, 140), channels};
      const Tensor x = random.tensor({type, shape});
      for (const Dims& order : {Dims{1, 0, 2}, Dims{2, 0, 1}}) check(Transpose{order}, {x});
      check(Transpose{{1, 2, 0}}, {x.permuted({2, 0, 1}).clone()});
      for (const int64_t axis : {1, 2}) check(Reverse{{axis}}, {x});
      for (const int64_t axis : {0, 1}) check(Reverse{{axis}}, {x.permuted({1, 0, 2})});
      check(Slice{{1}, {INT64_MAX}, {1}, {random.pick({2, 2, 3, 5})}}, {x});
      check(Slice{{0}, {std::max<int64_t>(channels - 1, 1)}, {2}}, {x});
      check(Broadcast{shape}, {random.tensor({type, {shape[0], shape[1], 1}})});
      check(Broadcast{shape}, {random.tensor({type, {channels}})});
      check(Gather{1}, {x, Tensor::from<int32_t>({7, -1, 0, 64}, {4})});
      check(Pad{{{2, 1}, {random.integer(0, 40), 9}, {0, 0}},
                random.pick({PadMode::constant, PadMode::edge, PadMode::reflect}),
                7},
            {x});
    }
  }
}

TEST_P(MovementTest, KnownValues) {
  const Tensor x = counting({2, 3});
  check_known(Transpose{}, {x}, floats({0, 3, 1, 4, 2, 5}, {3, 2}));
  check_known(Slice{{-1}, {INT64_MIN}, {1}, {-2}}, {x}, floats({2, 0, 5, 3}, {2, 2}));
  check_known(Gather{1}, {x, Tensor::from<int64_t>({-1, 0}, {2})}, floats({2, 0, 5, 3}, {2, 2}));
  check_known(Scatter{1}, {x, Tensor::from<int64_t>({1, 1}, {2}), floats({6, 7, 8, 9}, {2, 2})},
              floats({0, 7, 2, 3, 9, 5}, {2, 3}));
  check_known(Tile{{2, 2}}, {floats({1, 2}, {1, 2})}, floats({1, 2, 1, 2, 1, 2, 1, 2}, {2, 4}));
  check_known(Reverse{}, {x}, floats({5, 4, 3, 2, 1, 0}, {2, 3}));
  check_known(Flatten{0}, {x}, counting({1, 6}));
  check_known(Stack{-1}, {floats({1, 2}), floats({3, 4})}, floats({1, 3, 2, 4}, {2, 2}));
  check_known(Unstack{1}, {x}, floats({0, 3}));
  check_known(Split{1, {2, 1}}, {x}, floats({0, 1, 3, 4}, {2, 2}));
  check_known(Range{5, 0, -2, DataType::i32}, {}, Tensor::from<int32_t>({5, 3, 1}, {3}));
  check_known(Fill{{2}, 300, DataType::u8}, {}, Tensor::from<uint8_t>({255, 255}, {2}));
  check_known(ChannelShuffle{2}, {counting({1, 6})}, floats({0, 3, 1, 4, 2, 5}, {1, 6}));
}

TEST_P(MovementTest, BlocksOfPixels) {
  check_known(SpaceToDepth{}, {counting({1, 2, 2, 2})},
              floats({0, 4, 1, 5, 2, 6, 3, 7}, {1, 8, 1, 1}));
  check_known(SpaceToDepth{.order = BlockOrder::channels_first}, {counting({1, 2, 2, 2})},
              counting({1, 8, 1, 1}));
  check_known(SpaceToBatch{{1, 2}, {{0, 0}, {1, 0}}}, {floats({1, 2, 3}, {1, 1, 1, 3})},
              floats({0, 2, 1, 3}, {2, 1, 1, 2}));
  const Tensor x = random.floats({2, 6, 6, 6});
  for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
    for (const BlockOrder order : {BlockOrder::pixels_first, BlockOrder::channels_first}) {
      check(SpaceToDepth{3, order, layout}, {x});
      check_known(DepthToSpace{3, order, layout}, {space_to_depth(x, {3, order, layout})}, x);
    }
    const Padding padding = {{1, 1}, {0, 3}};
    check(SpaceToBatch{{2, 3}, padding, layout}, {x});
    check_known(BatchToSpace{{2, 3}, padding, layout},
                {space_to_batch(x, {{2, 3}, padding, layout})}, x);
  }
}

TEST(MovementErrors, NameTheCause) {
  const Tensor x = counting({2, 3});
  EXPECT_INVALID("gather: indices: 3 is out of range for an axis of size 3",
                 gather(x, Tensor::scalar(3), {1}));
  EXPECT_INVALID("holds the 6 elements", reshape(x, {{4, -1}}));
  EXPECT_INVALID("expected a permutation", transpose(x, {{0, 0}}));
  EXPECT_INVALID("concat: parts: expected the shape", concat({x, counting({2, 4})}));
  EXPECT_INVALID("split: sizes: expected a total of 2, got 3", split(x, {0, {1, 2}}));
}

}  // namespace

}  // namespace foveal::test
