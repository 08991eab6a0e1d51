#include <thread>

#include "graph/overlap.hpp"
#include "graph/worker_limit.hpp"
#include "harness/graph_test.hpp"

namespace foveal::test {
namespace {

// Everything that the contract allows an executor to do with its workers.
class OddExecutor final : public Executor {
 public:
  enum class Order { rising, falling, on_new_threads };

  explicit OddExecutor(Order order) : order_(order) {}

  int threads() const override { return 9; }
  int64_t grain() const override { return 100; }

  void run(int count, FunctionRef<void(int)> worker) override {
    ++entries;
    std::vector<std::jthread> started;
    for (int i = 0; i < count; ++i) {
      if (order_ == Order::on_new_threads) {
        started.emplace_back(worker, i);
      } else {
        worker(order_ == Order::rising ? i : count - 1 - i);
      }
    }
  }

  int entries = 0;

 private:
  Order order_;
};

// Branches that meet in a concat, a sum in place, and layers too small to share.
class Walk : public GraphTest {
 protected:
  void SetUp() override {
    Value x = apply(UnaryKind::relu, convolve(input({1, 8, 40, 40}), 32, 3));
    for (int block = 0; block < 3; ++block) {
      const Value pooled =
          graph.add(Pooling{.window = {3, 3}, .strides = {1, 1}, .padding = {{1, 1}}}, {x});
      const Value joined =
          graph.add(Concat{.axis = 1}, {convolve(x, 8), convolve(convolve(x, 16), 8, 3),
                                        convolve(convolve(x, 32, 3, 32), 8), convolve(pooled, 8)});
      const Value means = graph.add(Reduce{ReduceKind::mean, {2, 3}, true}, {x});
      const Value gate = apply(UnaryKind::sigmoid, convolve(means, 32));
      x = apply(UnaryKind::tanh,
                apply(BinaryKind::add, apply(BinaryKind::multiply, joined, gate), x));
      if (block == 0) graph.output("early", x);
    }
    graph.output("y", x);
    expected = Model(graph, Device("cpu", {.threads = 1})).run(inputs);
  }

  void expect_the_bits_of_one_thread(const NamedTensors& results) const {
    for (const auto& [name, result] : results) EXPECT_TRUE(matches(result, expected[name])) << name;
  }

  NamedTensors expected;
};

TEST_F(Walk, EntersAnyExecutorOnceAndGivesTheBitsOfOneThread) {
  using enum OddExecutor::Order;
  for (const auto order : {rising, falling, on_new_threads}) {
    const auto executor = std::make_shared<OddExecutor>(order);
    const Model model(graph, Device("cpu", {.executor = executor}));
    for (int run = 0; run < 5; ++run) {
      executor->entries = 0;
      expect_the_bits_of_one_thread(model.run(inputs));
      EXPECT_EQ(executor->entries, 1);
    }
    expect_the_bits_of_one_thread(model.run(inputs, {.outputs = {"early"}}));
  }
}

TEST_F(Walk, CheckpointsStayOnTheCallingThreadAndEndTheRun) {
  const auto count_checkpoints = [&](const Model& model, int most) {
    int count = 0;
    expect_the_bits_of_one_thread(
        model.run(inputs, {.checkpoint = [&, caller = std::this_thread::get_id()] {
                    EXPECT_EQ(std::this_thread::get_id(), caller);
                    if (++count > most) throw std::runtime_error("cancelled");
                  }}));
    return count;
  };
  const int layers = count_checkpoints(Model(graph, Device("cpu", {.threads = 1})), INT32_MAX);
  for (const std::shared_ptr<Executor>& executor :
       {make_thread_pool(4), std::shared_ptr<Executor>(std::make_shared<OddExecutor>(
                                 OddExecutor::Order::on_new_threads))}) {
    const Model model(graph, Device("cpu", {.executor = executor}));
    for (int most = 0; most < layers; most += 7) {
      EXPECT_THROW(count_checkpoints(model, most), std::runtime_error);
    }
    EXPECT_EQ(count_checkpoints(model, layers), layers);
  }
}

TEST_F(Walk, GoesOnWhenAnotherCallerComesInTheMiddle) {
  const Model model(graph, Device("cpu", {.threads = 4}));
  for (int arrival = 1; arrival < 20; arrival += 3) {
    int count = 0;
    expect_the_bits_of_one_thread(model.run(inputs, {.checkpoint = [&] {
                                              if (++count != arrival) return;
                                              const std::jthread other([&] {
                                                expect_the_bits_of_one_thread(model.run(inputs));
                                              });
                                            }}));
    // The pool forgets that caller.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

class WalkOfABatch : public GraphTest {};

// Fewer images than workers, a remainder that is shared, and one that is not.
TEST_F(WalkOfABatch, GivesTheBitsOfOneThreadOnManyWorkers) {
  const Value wide = convolve(input({2, 3, 64, 64}, {0}), 96);
  const Value small = graph.add(Pooling{.window = {4, 4}, .strides = {4, 4}}, {wide});
  graph.output("y", convolve(convolve(small, 40), 8, 3));
  const Model alone(graph, Device("cpu", {.threads = 1}));
  const auto executor = std::make_shared<OddExecutor>(OddExecutor::Order::on_new_threads);
  const Model model(graph, Device("cpu", {.executor = executor}));
  for (const int64_t images : {6, 10, 15}) {
    const NamedTensors given = {{"x0", random.floats({images, 3, 64, 64})}};
    EXPECT_TRUE(matches(model.run(given)["y"], alone.run(given)["y"])) << images;
  }
}

#if !FOVEAL_IS_SHARED
TEST(WalkOrder, ANodeWaitsForWhatItReadsAndForThoseWhoReadWhatItOverwrites) {
  graph::Ir ir;
  graph::Placement placement;
  for (int value = 0; value < 9; ++value) {
    ir.add_value({});
    placement.places.push_back({.root = value});
  }
  // Five branches from 0, and a node that writes over it.
  for (const auto& [input, output] :
       {std::pair{0, 1}, {1, 2}, {0, 3}, {0, 4}, {0, 5}, {0, 6}, {0, 7}, {0, 8}}) {
    ir.nodes.push_back({Unary{}, {input}, {output}});
    placement.is_free.push_back(false);
  }
  EXPECT_EQ(graph::find_prerequisites(ir, placement, std::array{0, 1, 2, 3, 4, 5, 6, 7, 0}),
            (std::vector{0, 1, 1, 1, 1, 2, 3, 7}));
}

// How many of so many runs have each limit, where that decides their microseconds.
std::map<int, int> limits_over(int runs, graph::WorkerLimit& limit,
                               const std::map<int, int>& times) {
  std::map<int, int> counts;
  for (int run = 0; run < runs; ++run) {
    const int workers = limit.next();
    ++counts[workers];
    limit.record(workers, std::chrono::microseconds(times.at(workers)));
  }
  return counts;
}

TEST(WalkWorkers, SettleOnTheFastestNumberAndFollowWhenThatChanges) {
  graph::WorkerLimit limit(12);
  EXPECT_GT(limits_over(50'000, limit, {{12, 300}, {6, 200}, {3, 150}, {1, 250}})[3], 49'500);
  limits_over(30'000, limit, {{12, 100}, {6, 120}, {3, 150}, {1, 250}});
  EXPECT_GT(limits_over(50'000, limit, {{12, 100}, {6, 120}})[12], 49'500);
}

TEST(WalkWorkers, LongRunsAreLeftAlone) {
  graph::WorkerLimit limit(8);
  EXPECT_EQ(limits_over(1000, limit, {{8, 5000}})[8], 1000);
}
#endif

}  // namespace
}  // namespace foveal::test
