// Times the core kernels on one thread, beside their limits: a copy, the FMA peak, the reference.
// FOVEAL_BENCH_DEVICE=opencl times them there, with their data on the device.

#include <cstdlib>
#include <cstring>
#include <foveal/foveal.hpp>
#include <random>

#include "resnet18.hpp"
#include "targets.hpp"

namespace foveal::bench {
namespace {

Tensor uniform(const Shape& shape, float low, float high) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> between(low, high);
  Tensor values({DataType::f32, shape});
  std::generate_n(values.data<float>(), values.elements(), [&] { return between(random); });
  return values;
}

// 1000 boxes of 24 to 244 pixels within a picture of 800 × 1088.
Tensor boxes() {
  Tensor unit = uniform({1000, 5}, 0, 1);
  for (int64_t i = 0; i < 1000; ++i) {
    float* row = unit.data<float>() + 5 * i;
    const float width = 24 + 220 * row[3];
    const float height = 24 + 220 * row[4];
    const float x = row[1] * (1088 - width);
    const float y = row[2] * (800 - height);
    std::copy_n(std::array{0.0f, x, y, x + width, y + height}.begin(), 5, row);
  }
  return unit;
}

// `work` is the elements or FLOPs of one call.
template <class Call>
void add(const std::string& name, double work, Call call) {
  benchmark::RegisterBenchmark(name.c_str(),
                               [work, call](benchmark::State& state) {
                                 for ([[maybe_unused]] const auto iteration : state) call();
                                 state.counters["rate"] = benchmark::Counter(
                                     work, benchmark::Counter::kIsIterationInvariantRate);
                               })
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

void add_operator(const std::string& name, const Device& device, const Op& op,
                  std::vector<Tensor> inputs, double work = 0) {
  for (Tensor& input : inputs) input = input.to(device);
  const auto configured =
      std::make_shared<Operator>(op, std::vector<Argument>(inputs.begin(), inputs.end()), device);
  const std::vector<Tensor> outputs = configured->make_outputs();
  add(name, work > 0 ? work : static_cast<double>(outputs[0].elements()), [=] {
    configured->run(inputs, outputs);
    device.finish();
  });
}

void add_copy(const std::string& name, const Shape& shape) {
  add("copy/" + name, static_cast<double>(shape.product()),
      [from = uniform(shape, 0, 1), to = uniform(shape, 0, 1)] {
        std::memcpy(to.raw_data(), from.raw_data(), from.info().bytes());
        benchmark::ClobberMemory();
      });
}

void add_core_kernels(const Device& device) {
  for (const Shape& shape : {Shape{1024, 1000}, {8, 50257}, {8732, 21}, {8732, 81}, {17640, 2}}) {
    add_operator("softmax/" + std::to_string(shape[0]) + "x" + std::to_string(shape[1]), device,
                 Softmax{}, {uniform(shape, -5, 5)});
  }
  add_operator("pad/reflect", device, Pad{{{0, 0}, {0, 0}, {3, 3}, {3, 3}}, PadMode::reflect},
               {uniform({1, 64, 256, 256}, 0, 1)});
  add_operator("prior_box/38x38", device, PriorBox{{38, 38}, {300, 300}, {30}, {60}, {2}}, {});

  const Tensor image =
      cast(binary(uniform({1080, 1920}, 0, 1), Tensor::scalar(0.01f), {BinaryKind::less}),
           {DataType::u8});
  for (const auto& [target, suffix] :
       {std::pair{device, ""}, {Device("reference"), "/reference"}}) {
    if (device.isa().empty() && target.name() == "reference") continue;
    add_operator(std::string("keypoints/1080p") + suffix, target, ThresholdKeypoints{1, 30000},
                 {image}, 1080 * 1920);
    RoiAlign op{.spatial_scale = 0.25f, .sampling_ratio = 2};
    add_operator(std::string("roi_align/nchw") + suffix, target, op,
                 {uniform({1, 256, 200, 272}, -1, 1), boxes()});
    op.layout = Layout::nhwc;
    add_operator(std::string("roi_align/nhwc") + suffix, target, op,
                 {uniform({1, 200, 272, 256}, -1, 1), boxes()});
  }
}

void add_cpu_limits_and_networks(const Device& cpu) {
  add_copy("1024x1000", {1024, 1000});
  add_copy("64x262x262", {64, 262, 262});
  benchmark::RegisterBenchmark("fma_peak", [cpu](benchmark::State& state) {
    for ([[maybe_unused]] const auto iteration : state) {
      state.counters["rate"] = 1e9 * cpu.measure_peak_gflops();
    }
  })->Unit(benchmark::kMicrosecond);
  add_operator("sgemm/1024", cpu, MatMul{},
               {uniform({1024, 1024}, -1, 1), uniform({1024, 1024}, -1, 1)},
               2.0 * 1024 * 1024 * 1024);
  benchmark::RegisterBenchmark("int8_peak", [cpu](benchmark::State& state) {
    for ([[maybe_unused]] const auto iteration : state) {
      state.counters["rate"] = 1e9 * cpu.measure_peak_gflops(DataType::i8);
    }
  })->Unit(benchmark::kMicrosecond);
  const Tensor x = cast(uniform({1024, 1024}, -1, 1), {DataType::u8, {0.01f, 128}});
  const Tensor weights = cast(uniform({1024, 1024}, -1, 1), {DataType::i8, {0.01f, 0}});
  const auto product = std::make_shared<Operator>(Quantized{MatMul{}, {0.5f, 128}},
                                                  std::vector<Argument>{x, constant(weights)}, cpu);
  add("int8_gemm/1024", 2.0 * 1024 * 1024 * 1024, [=, out = product->make_outputs()[0]] {
    product->run({x, weights}, {out});
  });

  const Model model(example::ResNet18::build(example::seeded_weights()), cpu);
  const NamedTensors inputs = {{"image", uniform({1, 3, 224, 224}, -1, 1)}};
  double flops = 0;
  model.run(inputs, [&](const Layer& layer) { flops += static_cast<double>(layer.flops); });
  add("resnet18", flops, [=] { model.run(inputs); });
}

}  // namespace
}  // namespace foveal::bench

int main(int count, char** words) {
  // Interleaved repetitions spread a noisy machine's moods evenly. Later flags override these.
  std::vector<std::string> flags = {words[0], "--benchmark_repetitions=9",
                                    "--benchmark_min_time=0.1",
                                    "--benchmark_enable_random_interleaving=true"};
  flags.insert(flags.end(), words + 1, words + count);
  std::vector<char*> pointers(flags.size());
  std::transform(flags.begin(), flags.end(), pointers.begin(),
                 [](std::string& flag) { return flag.data(); });
  count = static_cast<int>(pointers.size());
  benchmark::Initialize(&count, pointers.data());
  if (benchmark::ReportUnrecognizedArguments(count, pointers.data())) return 2;

  const char* name = std::getenv("FOVEAL_BENCH_DEVICE");
  const foveal::Device device(name != nullptr ? name : "cpu", {.threads = 1});
  benchmark::AddCustomContext("device", device.description());
  foveal::bench::add_core_kernels(device);
  if (!device.isa().empty()) foveal::bench::add_cpu_limits_and_networks(device);
  foveal::bench::TargetReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
}
