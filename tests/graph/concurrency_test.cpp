#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>
#include <ctime>
#include <random>
#include <thread>

#include "harness/graph_test.hpp"
#include "harness/onnx_files.hpp"

namespace foveal::test {
namespace {

// Foveal's own pool, with more threads than cores, and handed work however small.
class EagerPool final : public Executor {
 public:
  int threads() const override { return pool_->threads(); }
  void run(int count, FunctionRef<void(int)> worker) override { pool_->run(count, worker); }
  int64_t grain() const override { return 1; }

 private:
  std::shared_ptr<Executor> pool_ = make_thread_pool(4 * default_thread_count());
};

class Concurrency : public GraphTest {
 protected:
  void SetUp() override {
    const Value x = apply(UnaryKind::relu, convolve(input({1, 3, 8, 8}, {0, 2, 3}), 16, 3));
    const Value y = convolve(convolve(x, 16, 3, 16), 16, 3);
    graph.output("y", graph.add(Softmax{.axis = 1}, {apply(BinaryKind::add, x, y)}));
  }

  // More shapes than a model keeps plans for, in another order on each of eight threads.
  void expect_the_results_of_one_thread(const std::function<Model()>& model_of_thread) {
    const Model alone(graph, Device("cpu", {.threads = 1}));
    std::vector<std::pair<NamedTensors, Tensor>> cases;
    for (int64_t size = 1; size <= 20; ++size) {
      const NamedTensors given = {{"x0", random.floats({1 + size % 2, 3, size, 12})}};
      cases.emplace_back(given, alone.run(given)["y"]);
    }
    std::vector<std::jthread> threads;
    for (size_t thread = 0; thread < 8; ++thread) {
      threads.emplace_back([&, thread] {
        const Model model = model_of_thread();
        for (size_t i = 0; i < cases.size(); ++i) {
          const auto& [given, expected] = cases[(i + 3 * thread) % cases.size()];
          EXPECT_TRUE(matches(model.run(given)["y"], expected));
          EXPECT_GT(model.memory_use().packed_weights, 0);
        }
      });
    }
  }

  const Device shared{"cpu", {.executor = std::make_shared<EagerPool>()}};
};

TEST_F(Concurrency, EightThreadsShareOneModel) {
  const Model model(graph, shared);
  expect_the_results_of_one_thread([&] { return Model(model); });
}

TEST_F(Concurrency, EightModelsShareOneDevice) {
  expect_the_results_of_one_thread([&] { return Model(graph, shared); });
}

TEST_F(Concurrency, EightModelsHaveDefaultDevices) {
  expect_the_results_of_one_thread([&] { return Model(graph); });
}

// Neither qemu-user nor ThreadSanitizer can start threads in the child of a threaded process, and
// AddressSanitizer's allocator may stay locked there.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_F(Concurrency, AModelWorksInTheChildOfAForkAtAnyMoment) {
  const Tensor tall = random.floats({1, 3, 200, 12});
  const NamedTensors given = {{"x0", random.floats({2, 3, 9, 7})}};
  const Tensor expected = Model(graph, Device("cpu", {.threads = 1})).run(given)["y"];
  const Model model(graph, shared);
  // One thread keeps planning, one runs a known shape, and one loads.
  const auto repeat = [](auto work) {
    return std::jthread([work](const std::stop_token& stop) {
      for (int64_t round = 0; !stop.stop_requested(); ++round) work(round);
    });
  };
  const std::array others = {repeat([&](int64_t round) {
                               model.run({{"x0", tall.sliced(2, 0, 1 + round % 200)}});
                             }),
                             repeat([&](int64_t /*round*/) { model.run(inputs); }),
                             repeat([file = onnx_chain({"Neg", "Softmax"})](int64_t /*round*/) {
                               Model(std::as_bytes(std::span(file))).memory_use();
                             })};
  for (int round = 0; round < 50; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      const bool is_right = matches(model.run(given)["y"], expected) &&
                            matches(Model(graph).run(given)["y"], expected);
      _exit(is_right && model.memory_use().arena > 0 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0) << round;
  }
}
#endif

TEST_F(Concurrency, AnIdlePoolSleeps) {
  Model(graph, shared).run(inputs);
  // Workers spin for a moment first.
  const auto is_idle = [] {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return std::clock() - before < CLOCKS_PER_SEC / 200;
  };
  int waits = 0;
  while (waits < 50 && !is_idle()) ++waits;
  EXPECT_LT(waits, 50);
}

// The sanitizers have allocators of their own, and emulation is too slow.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// In bytes, from the end of the first tenth.
int64_t growth_over(int rounds, FunctionRef<void(int)> work) {
  const auto in_use = [] {
    return static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
  };
  for (int round = 0; round < rounds / 10; ++round) work(round);
  const int64_t before = in_use();
  for (int round = 0; round < rounds; ++round) work(round);
  return in_use() - before;
}

TEST_F(Concurrency, MemoryStaysFlatOverManyRuns) {
  const Model model(graph);
  const Tensor tall = random.floats({1, 3, 20, 2});
  const auto run = [&](int round) { model.run({{"x0", tall.sliced(2, 0, 1 + round / 50 % 20)}}); };
  EXPECT_LT(growth_over(100'000, run), 64 << 10);
}

TEST_F(Concurrency, MemoryStaysFlatOverManyLoads) {
  const std::string file = onnx_chain({"Neg", "Softmax"});
  const auto load = [&](int /*round*/) {
    Model(graph, Device("cpu", {.threads = 2})).run(inputs);
    Model(std::as_bytes(std::span(file))).run({{"x", floats({1, 2})}});
  };
  EXPECT_LT(growth_over(1000, load), 16 << 10);
}

// `make soak` runs it, for ten minutes.
TEST_F(Concurrency, DISABLED_SixteenCallersWithChangingShapesKeepMemoryFlat) {
  const Model alone(graph, Device("cpu", {.threads = 1}));
  std::vector<std::pair<NamedTensors, Tensor>> cases;
  for (int64_t size = 1; size <= 100; ++size) {
    const NamedTensors given = {{"x0", random.floats({1 + size % 3, 3, size, 8 + size * 7 % 90})}};
    cases.emplace_back(given, alone.run(given)["y"]);
  }
  const Model model(graph);
  std::atomic<int64_t> runs = 0;
  const auto serve_for_a_second = [&](int round) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    std::vector<std::jthread> callers;
    for (unsigned caller = 0; caller < 16; ++caller) {
      callers.emplace_back([&, choice = std::minstd_rand(16 * round + caller + 1)]() mutable {
        while (std::chrono::steady_clock::now() < end) {
          const auto& [given, expected] = cases[choice() % cases.size()];
          ASSERT_TRUE(matches(model.run(given)["y"], expected));
          ++runs;
          // In every other round callers pause, so that the others' parts of the pool change.
          std::this_thread::sleep_for(std::chrono::milliseconds(round % 2 * choice() % 100));
        }
      });
    }
  };
  const int64_t growth = growth_over(550, serve_for_a_second);
  std::cout << runs << " runs; the heap grew by " << growth << " bytes\n";
  // Each caller keeps working memory for the largest of its recent shapes.
  EXPECT_LT(growth, 8 << 20);
}
#endif

}  // namespace
}  // namespace foveal::test
