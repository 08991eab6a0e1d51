// Big and little cores, played by threads on a clock that only the work advances.
#if !FOVEAL_IS_SHARED

#include <condition_variable>
#include <numeric>
#include <thread>

#include "core/window.hpp"
#include "cpu/engines/work_split.hpp"
#include "harness/graph_test.hpp"

namespace foveal::test {
namespace {

class BigLittle final : public Executor {
 public:
  int threads() const override { return speeds_.size(); }
  bool is_uneven() const override {
    ++times_asked;
    return true;
  }

  mutable std::atomic<int> times_asked = 0;

  void run(int count, FunctionRef<void(int)> worker) override {
    clocks_.assign(count, 0);
    std::vector<std::jthread> workers;
    for (int i = 0; i < count; ++i) {
      workers.emplace_back([&, i] {
        spend(i, 0);
        worker(i);
        advance(i, HUGE_VAL);
      });
    }
  }

  // Returns when no other worker is earlier.
  void spend(int worker, double work) {
    advance(worker, work / speeds_[worker]);
    std::unique_lock lock(mutex_);
    turn_.wait(lock, [&] {
      return std::min_element(clocks_.begin(), clocks_.end()) == clocks_.begin() + worker;
    });
  }

  // The share of all the cores' time that went into the work.
  double efficiency(double work) const {
    return work / std::accumulate(speeds_.begin(), speeds_.end(), 0.0) / end_;
  }

 private:
  void advance(int worker, double time) {
    const std::scoped_lock lock(mutex_);
    clocks_[worker] += time;
    if (time < HUGE_VAL) end_ = std::max(end_, clocks_[worker]);
    turn_.notify_all();
  }

  std::array<double, 8> speeds_ = {3, 3, 3, 3, 1, 1, 1, 1};
  std::vector<double> clocks_;
  double end_ = 0;
  std::mutex mutex_;
  std::condition_variable turn_;
};

// Equal parts would give 50%.
constexpr double least_efficiency = 0.8;

TEST(UnevenWorkers, AllStayBusyOnShortAndLongLoops) {
  for (const int64_t items : {1000, 3001, 1000000}) {
    BigLittle cores;
    parallel_for(cores, items, 100,
                 [&](Window window, int worker) { cores.spend(worker, window.size()); });
    EXPECT_GE(cores.efficiency(items), least_efficiency) << items;
  }
}

TEST(UnevenWorkers, AllStayBusyOnConvolutions) {
  // Rows and panels as in a network's early, middle and late layers.
  for (const auto& [lines, units] : {std::pair{56, 6}, {14, 22}, {7, 43}}) {
    BigLittle cores;
    const cpu::WorkSplit split({1, lines, units, lines, 2000, 100, 1000}, share_count(cores));
    split.run(cores, [&](const cpu::WorkSplit::Task& task, int worker) {
      cores.spend(worker, task.lines.size() * task.units.size());
    });
    EXPECT_GE(cores.efficiency(lines * units), least_efficiency) << lines;
  }
}

TEST(UnevenWorkers, GiveTheSameResults) {
  Random random;
  const std::vector<Tensor> inputs = {random.floats({1, 32, 20, 20}),
                                      random.floats({70, 32, 3, 3})};
  for (const ConvolutionAlgorithm algorithm :
       {ConvolutionAlgorithm::direct, ConvolutionAlgorithm::winograd4}) {
    const Convolution op{.padding = {{1, 1}}, .algorithm = algorithm};
    EXPECT_TRUE(
        matches(compute(op, inputs, Device("cpu", {.executor = std::make_shared<BigLittle>()}))[0],
                compute(op, inputs, Device("cpu", {.threads = 1}))[0]));
  }
}

class UnevenWorkersInAModel : public GraphTest {};

TEST_F(UnevenWorkersInAModel, GetFinerWorkAndGiveTheSameResults) {
  const Value x = apply(UnaryKind::silu, convolve(input({1, 3, 32, 32}), 32, 3));
  const Value y = convolve(convolve(convolve(x, 32, 3), 32, 3, 32), 32);
  const Value pooled = graph.add(Pooling{.window = {2, 2}}, {apply(BinaryKind::add, x, y)});
  graph.output("y", graph.add(Softmax{.axis = 1}, {pooled}));
  const auto cores = std::make_shared<BigLittle>();
  const Model model(graph, Device("cpu", {.executor = cores}));
  cores->times_asked = 0;
  EXPECT_TRUE(matches(model.run(inputs)["y"],
                      Model(graph, Device("cpu", {.threads = 1})).run(inputs)["y"]));
  EXPECT_GT(cores->times_asked, 0);
}

}  // namespace
}  // namespace foveal::test

#endif
