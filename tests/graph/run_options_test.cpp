#include "harness/graph_test.hpp"

namespace foveal::test {

namespace {

class RunOptionsTest : public GraphTest {
 protected:
  // "sum" is x + total, and "twice" follows from it, while "other" needs x alone.
  RunOptionsTest() {
    const Value x = graph.input("x", {DataType::f32, {2}});
    const Value sum = graph.add(Binary{}, {x, graph.input("total", {DataType::f32, {2}})}, "sum");
    graph.output("sum", sum);
    graph.output("twice", graph.add(Binary{}, {sum, sum}, "twice"));
    graph.output("other", graph.add(Unary{UnaryKind::negate}, {x}, "other"));
  }

  const NamedTensors given = {{"x", floats({1, 2})}, {"total", floats({10, 20})}};
};

TEST_F(RunOptionsTest, OnlyWhatTheChosenOutputsNeedIsComputed) {
  std::set<std::string> layers;
  const NamedTensors results = Model(graph).run(
      given,
      {.outputs = {"twice"}, .observer = [&](const Layer& layer) { layers.insert(layer.name); }});
  ASSERT_EQ(results.size(), 1);
  EXPECT_TRUE(matches(results["twice"], floats({22, 44})));
  EXPECT_EQ(layers, (std::set<std::string>{"sum", "twice"}));
  EXPECT_INVALID("no output \"y\"; it gives \"sum\"", Model(graph).run(given, {.outputs = {"y"}}));
}

TEST_F(RunOptionsTest, AResultIsMadeInTheCallersMemory) {
  const Tensor target = floats({0, 0});
  const auto made_there = [&](const Layer& layer) {
    EXPECT_EQ(layer.outputs[0].raw_data(), target.raw_data());
  };
  Model(graph).run(given,
                   {.outputs = {"other"}, .out = {{"other", target}}, .observer = made_there});
  EXPECT_TRUE(matches(target, floats({-1, -2})));
}

TEST_F(RunOptionsTest, AStateFeedsAnOutputBack) {
  const Model model(graph);
  const RunOptions options{.state = model.new_state({{"sum", "total"}})};
  const Tensor first = model.run({{"x", floats({1, 2})}}, options)["sum"];
  EXPECT_FALSE(first.is_writable());
  EXPECT_TRUE(matches(model.run({{"x", floats({3, 4})}}, options)["sum"], floats({4, 6})));
  EXPECT_TRUE(matches(first, floats({1, 2})));
  EXPECT_INVALID("another model's", Model(graph).run(given, options));
}

TEST_F(RunOptionsTest, AStateServesOneRunAtATimeAndSurvivesAFailure) {
  const Model model(graph);
  const State state = model.new_state({{"sum", "total"}});
  model.run(given, {.state = state});
  const NamedTensors next = {{"x", floats({1, 1})}};
  const auto intrude = [&] { model.run(next, {.state = state}); };
  EXPECT_INVALID("another run is using it",
                 model.run(next, {.state = state, .checkpoint = intrude}));
  EXPECT_TRUE(matches(model.run(next, {.state = state})["sum"], floats({12, 23})));
}

}  // namespace

}  // namespace foveal::test
