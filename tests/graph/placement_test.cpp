#include "harness/graph_test.hpp"

namespace foveal::test {

namespace {

using Placement = GraphTest;

TEST_F(Placement, ConcatAndSplitCostNothing) {
  const Value x = convolve(input({1, 3, 5, 5}), 10, 3);
  const std::vector<Value> halves = graph.add_all(Split{.axis = 1, .parts = 2}, {x});
  const Value inner = graph.add(Concat{1}, {convolve(halves[0], 7), convolve(halves[1], 5, 3, 5)});
  const Value outer = graph.add(Concat{1}, {graph.add(Pooling{.window = {1, 1}}, {x}), inner});
  EXPECT_EQ(run({graph.add(Reduce{ReduceKind::mean, {2, 3}}, {outer})}),
            "convolution, convolution, convolution, pooling, reduce");
}

TEST_F(Placement, SsdHeadsWriteStraightIntoTheOutput) {
  const Value x = input({1, 3, 4, 5});
  const auto head = [&](int64_t filters) {
    return graph.add(Reshape{{1, -1, 2}},
                     {graph.add(Transpose{{0, 2, 3, 1}}, {convolve(x, filters)})});
  };
  EXPECT_EQ(run({graph.add(Concat{1}, {head(6), head(4)})}), "convolution, convolution");
}

TEST_F(Placement, AChannelShuffleIsOneCopy) {
  const Value y = graph.add(ChannelShuffle{2}, {convolve(input({2, 3, 4, 4}), 40)});
  EXPECT_EQ(run({graph.add(Transpose{{0, 2, 3, 1}}, {convolve(y, 3)})}),
            "convolution, reshape, convolution");
}

TEST_F(Placement, OutputsMayRepeatInputsConstantsAndEachOther) {
  const Value x = input({2, 3});
  const Value y = apply(UnaryKind::exp, x);
  EXPECT_EQ(run({x, weights({2}), y, y, graph.add(Concat{}, {y, y})}), "exp, concat");
}

// Random mixes of views, concats and in-place operators try the aliasing rules.
TEST_F(Placement, RandomGraphsMatchTheReference) {
  for (int round = 0; round < 150 && !HasFailure(); ++round) {
    graph = Graph();
    inputs = {};
    std::vector<Value> values = {input({2, 4, 4, 4})};
    const auto any = [&] {
      return values[random.integer(std::max<int64_t>(std::ssize(values) - 4, 0),
                                   std::ssize(values) - 1)];
    };
    const auto step = [&]() -> Value {
      const Value x = any();
      const int axis = static_cast<int>(random.integer(1, 3));
      const int64_t start = random.integer(0, 4);
      switch (random.integer(0, 7)) {
        case 0: return convolve(x, 4, random.pick({1, 3}), random.pick({1, 4}));
        case 1: return apply(random.pick({UnaryKind::tanh, UnaryKind::relu}), x);
        case 2: return apply(random.pick({BinaryKind::add, BinaryKind::subtract}), x, any());
        case 3:
          return graph.add(Transpose{random.pick<Dims>({{0, 2, 3, 1}, {0, 3, 1, 2}, {0, 1, 3, 2}})},
                           {x});
        case 4:
          return graph.add(Slice{{start}, {start + 4}, {axis}},
                           {graph.add(Concat{axis}, {x, any()})});
        case 5:
          return graph.add(Reshape{{2, 4, 4, 4}},
                           {graph.add(Softmax{}, {graph.add(Reshape{{8, 2, 8}}, {x})})});
        case 6: return graph.add(Reverse{{axis}}, {x});
        default:
          return graph.add(Broadcast{{2, 4, 4, 4}},
                           {graph.add(Reduce{ReduceKind::max, {axis}, true}, {x})});
      }
    };
    while (values.size() < 12) values.push_back(step());
    run({values.back(), graph.add(Concat{1}, {any(), any()})});
  }
}

}  // namespace

}  // namespace foveal::test
