// Runs Foveal's work on threads that the application provides.

#include <atomic>
#include <foveal/foveal.hpp>
#include <iostream>
#include <thread>

namespace {

// A real one would hand the workers to a pool.
class OwnThreads final : public foveal::Executor {
 public:
  int threads() const override { return 4; }
  // Starting a thread takes tens of microseconds.
  int64_t grain() const override { return 100'000; }

  void run(int count, foveal::FunctionRef<void(int)> worker) override {
    ++calls;
    std::vector<std::jthread> helpers;
    for (int number = 1; number < count; ++number) helpers.emplace_back(worker, number);
    worker(0);
  }

  std::atomic<int> calls = 0;
};

}  // namespace

int main() try {
  using namespace foveal;
  const auto executor = std::make_shared<OwnThreads>();
  const Device device("cpu", {.executor = executor});

  const Tensor ones = fill({{256, 256}, 1});
  const float first = matmul(ones, ones, {}, {}, device).to_vector<float>()[0];

  std::cout << first << ", after " << executor->calls << " calls of the executor\n";
  return first == 256 && executor->calls > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
