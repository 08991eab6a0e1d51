// The OpenCL runtime. Its kernels are tested with the CPU's.
#if FOVEAL_HAS_OPENCL

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <fstream>
#include <set>
#include <thread>

#include "harness/graph_test.hpp"
#include "resnet18.hpp"

namespace foveal::test {
namespace {

class OpenCl : public GraphTest {
 protected:
  void SetUp() override { SKIP_UNLESS(has_opencl(), "an OpenCL device"); }

  static Device with(const OpenClOptions& options) { return {"opencl", {.opencl = options}}; }

  static void expect_like_the_cpu(const Op& op, const std::vector<Tensor>& given,
                                  const Device& device, double tolerance = 1e-5) {
    EXPECT_TRUE(
        matches(compute(op, given, device)[0], compute(op, given)[0], {.of_largest = tolerance}))
        << op.name();
  }

  void build_block() {
    const Value x = apply(UnaryKind::relu, convolve(input({2, 8, 12, 12}, {0}), 16, 3));
    graph.output("y", graph.add(Softmax{1},
                                {apply(BinaryKind::add, x, convolve(convolve(x, 16, 3, 16), 16))}));
  }

  std::vector<std::filesystem::path> files() const {
    return {std::filesystem::directory_iterator(folder / ""),
            std::filesystem::directory_iterator()};
  }

  TemporaryFolder folder;
};

TEST_F(OpenCl, TensorsStayOnTheDevice) {
  const Device gpu("opencl");
  RecordProperty("device", gpu.description());
  const Tensor x = random.floats({4, 9});
  const Pad border{{{1, 1}, {2, 0}}, PadMode::edge};
  const Tensor result = softmax(pad(x.to(gpu), border, gpu), {}, gpu);
  EXPECT_FALSE(result.on_host());
  EXPECT_TRUE(matches(result.to_host(), softmax(pad(x, border)), {1e-6}));
  EXPECT_INVALID("to_host()", softmax(result));
  EXPECT_INVALID("there is no opencl:99", Device("opencl:99"));
}

TEST_F(OpenCl, AModelMovesOnlyItsInputsAndOutputs) {
  const Graph resnet = example::ResNet18::build(example::seeded_weights());
  const NamedTensors image = {{"image", random.floats({1, 3, 48, 40})}};
  const Model model(resnet, "opencl");
  std::vector<std::string> transfers;
  const auto note = [&](const Layer& layer) {
    if (layer.kernel == "transfer" || layer.kernel == "host") {
      transfers.push_back(layer.op);
    }
  };
  const Tensor logits = model.run(image, note)["logits"];
  EXPECT_TRUE(matches(logits, Model(resnet).run(image)["logits"], {.of_largest = 2e-5}));
  EXPECT_EQ(transfers, (std::vector<std::string>{"upload", "download"}));

  const Tensor kept = model.run({{"image", image[0].to(model.device())}}, note)["logits"];
  EXPECT_EQ(transfers.size(), 2);
  EXPECT_FALSE(kept.on_host());
  EXPECT_TRUE(matches(kept.to_host(), logits));
}

TEST_F(OpenCl, ElementwiseOperatorsShareALaunch) {
  const Value x = input({3, 10});
  const Value gate = apply(UnaryKind::sigmoid, apply(BinaryKind::multiply, number(1.7f), x));
  const Value gated =
      apply(BinaryKind::divide, apply(BinaryKind::multiply, x, gate), weights({10}, 1, 2));
  const Value shared = apply(BinaryKind::subtract, input({3, 1}), gated);
  // A fourth input, and a value with two readers, each begin another.
  const Value fourth = apply(UnaryKind::tanh, apply(BinaryKind::add, shared, input({10})));
  graph.output("y", apply(BinaryKind::multiply, apply(UnaryKind::exp, fourth), fourth));
  std::vector<std::string> launches;
  const NamedTensors results = Model(graph, "opencl").run(inputs, [&](const Layer& layer) {
    if (layer.kernel != "transfer" && layer.kernel != "view") launches.push_back(layer.op);
  });
  EXPECT_TRUE(matches(results["y"], Model(graph, "reference").run(inputs)["y"], {1e-5}));
  EXPECT_EQ(launches, (std::vector<std::string>{"multiply+sigmoid+multiply+divide+subtract",
                                                "add+tanh", "exp+multiply"}));
}

TEST_F(OpenCl, BadDataIsReportedAfterTheRun) {
  graph.output(
      "y",
      graph.add(Gather{}, {graph.constant(floats({5, 6})), graph.input("i", {DataType::i32, {}})},
                "pick"));
  const Model model(graph, "opencl");
  EXPECT_INVALID("node \"pick\": gather: indices: 2 is out of range",
                 model.run({{"i", Tensor::scalar(2)}}));
  EXPECT_TRUE(matches(model.run({{"i", Tensor::scalar(1)}})["y"], Tensor::scalar(6.0f)));
}

TEST_F(OpenCl, ThreadsShareOneModel) {
  build_block();
  const Model model(graph, "opencl");
  std::vector<std::jthread> threads;
  for (int64_t batch = 1; batch < 4; ++batch) {
    threads.emplace_back([&, given = NamedTensors{{"x0", random.floats({batch, 8, 12, 12})}}] {
      const Tensor expected = Model(graph).run(given)["y"];
      for (int round = 0; round < 10; ++round) {
        EXPECT_TRUE(matches(model.run(given)["y"], expected, {1e-5}));
      }
    });
  }
}

TEST_F(OpenCl, ASmallDeviceIsEnough) {
  const Device small = with({.limits = {.work_group = 16,
                                        .local_memory = 1024 + 4096,
                                        .allocation = 24 << 10,
                                        .doubles = false,
                                        .matrix_units = false}});
  build_block();
  const Model model(graph, small);
  EXPECT_TRUE(matches(model.run(inputs)["y"], Model(graph).run(inputs)["y"], {1e-5}));
  EXPECT_GT(model.memory_use().arena, 24 << 10) << "the arena should have needed several buffers";

  const Tensor x = random.floats({40, 70});
  expect_like_the_cpu(Transpose{}, {x}, small);
  expect_like_the_cpu(Reduce{ReduceKind::arg_max}, {x}, small);
  expect_like_the_cpu(vision::MeanDeviation{}, {x}, small, 1e-4);
  expect_like_the_cpu(vision::Warp{{30, 30}},
                      {x, Tensor::from<double>({1, 0.25, -2.5, 0, -1, 31}, {2, 3})}, small);
  EXPECT_UNSUPPORTED("has no kernel for f64",
                     unary(cast(x, {DataType::f64}), {UnaryKind::exp}, small));
}

TEST_F(OpenCl, WhatDoesNotFitIsAClearError) {
  const Device small = with({.limits = {.allocation = 4096, .memory = 6000}});
  EXPECT_TRUE(fails_with(ErrorKind::device, "allows buffers of 4096 bytes",
                         [&] { random.floats({2000}).to(small); }));
  {
    const Tensor first = random.floats({1000}).to(small);
    EXPECT_TRUE(
        fails_with(ErrorKind::device, "out of memory", [&] { random.floats({1000}).to(small); }));
  }
  expect_like_the_cpu(Transpose{}, {random.floats({20, 30})}, small);
  EXPECT_TRUE(fails_with(ErrorKind::device, "does not fit in work groups", [&] {
    softmax(random.floats({3, 5}), {}, with({.limits = {.local_memory = 8}}));
  }));
}

TEST_F(OpenCl, ADamagedOrUnwritableCacheIsHarmless) {
  const PriorBox op{{3, 4}, {30, 40}, {8}};
  const auto run_with = [&](const std::filesystem::path& cache) {
    expect_like_the_cpu(op, {}, with({.cache_folder = cache}));
  };
  run_with(folder / "");
  ASSERT_EQ(files().size(), 1);
  const std::filesystem::path file = files()[0];
  const auto written = std::filesystem::last_write_time(file);
  run_with(folder / "");
  EXPECT_EQ(std::filesystem::last_write_time(file), written) << "the program was built again";

  std::string damaged = read_file(file);
  damaged[damaged.size() - 100] ^= 1;
  for (const std::string& content : {damaged, damaged.substr(0, 10), std::string()}) {
    folder.write(file.filename(), content);
    run_with(folder / "");
    EXPECT_NE(read_file(file), content);
  }
  run_with(file / "below a file");
}

TEST_F(OpenCl, TheTunerSavesItsResults) {
  const std::vector<Tensor> given = {random.floats({20, 100}), random.floats({100, 12})};
  std::vector<TuningResult> results;
  const OpenClOptions options{
      .tuning_file = folder / "results",
      .tune = [&](const TuningResult& result) { results.push_back(result); },
      .limits = {.work_group = 16}};
  expect_like_the_cpu(MatMul{}, given, with(options));
  ASSERT_EQ(results.size(), 1);
  EXPECT_LE(results[0].best_seconds, results[0].default_seconds);
  const std::string line = results[0].work + "\t" + results[0].settings;
  EXPECT_EQ(read_file(options.tuning_file), "foveal-tuning 1\n" + line + "\n");

  folder.write("results",
               "\xEF\xBB\xBF"
               "foveal-tuning 1\r\n" +
                   line + "\r\n\r\n");
  expect_like_the_cpu(MatMul{}, given, with(options));
  EXPECT_EQ(results.size(), 1) << "it was tuned again";

  folder.write("results", "foveal-tuning 2\n");
  EXPECT_INVALID("left as it is", compute(MatMul{}, given, with(options)));
  EXPECT_EQ(read_file(options.tuning_file), "foveal-tuning 2\n");
}

TEST_F(OpenCl, ATuningFileOfTheFirstReleaseIsUsedAndKept) {
  const std::filesystem::path release = source_path("tests/released/0.1.0");
  const std::string stored = read_file(release / "net.tuning");
  int tuned = 0;
  const Device device = with({.tuning_file = folder.write("results", stored),
                              .tune = [&](const TuningResult& /*result*/) { ++tuned; }});
  const NamedTensors given = {{"x", random.floats({1, 3, 24, 32})}};
  EXPECT_TRUE(matches(Model(release / "net.onnx", device).run(given)[0],
                      Model(release / "net.onnx").run(given)[0], {.of_largest = 1e-5}));
  EXPECT_EQ(tuned, 0);
  compute(MatMul{}, {random.floats({20, 100}), random.floats({100, 12})}, device);
  std::istringstream lines(stored);
  for (std::string line; std::getline(lines, line);) {
    EXPECT_NE(read_file(folder / "results").find(line), std::string::npos) << line;
  }
}

// A tuning file is the way to choose a tile.
class OpenClTile : public OpenCl, public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(, OpenClTile,
                         testing::Values("tile 128x128 slices 1", "tile 64x64 slices 1",
                                         "tile 128x32 slices 1", "tile 32x32 slices 4",
                                         "tile 16x16 slices 8", "direct 64x32", "direct 32x32",
                                         "direct 1x256"),
                         [](const auto& test) { return std::to_string(test.index); });

TEST_P(OpenClTile, GivesTheSameProducts) {
  const std::vector<Tensor> given = {random.floats({1, 11, 13, 60}), random.floats({35, 60, 3, 3}),
                                     random.floats({35}), random.floats({1, 11, 13, 35})};
  const Convolution op{
      .padding = {{1, 1}}, .activation = {UnaryKind::relu}, .layout = Layout::nhwc};
  std::set<std::vector<float>> results;
  for (const char* splits : {"1", "2"}) {
    const std::filesystem::path file =
        folder.write("results", "foveal-tuning 1\nf32 1x143x35x60 taps 9 residual\t" + GetParam() +
                                    " splits " + splits);
    const Device device = with({.tuning_file = file, .tune = [](const TuningResult& result) {
                                  ADD_FAILURE() << "no entry for " << result.work;
                                }});
    const Tensor result = compute(op, given, device)[0];
    EXPECT_TRUE(matches(result, compute(op, given, "reference")[0], {.of_largest = 1e-5}));
    results.insert(result.to_vector<float>());
  }
  EXPECT_EQ(results.size(), 2) << "splitting the depth should have changed the rounding";
}

// The tests do not link the loader either.
#define DRIVER(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

TEST_F(OpenCl, AnApplicationBringsItsOwnQueueAndBuffers) {
  cl_device_id id = nullptr;
  DRIVER(clGetCommandQueueInfo)
  (opencl_queue(Device("opencl")), CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, nullptr);
  cl_context context = DRIVER(clCreateContext)(nullptr, 1, &id, nullptr, nullptr, nullptr);
  cl_command_queue queue = DRIVER(clCreateCommandQueue)(context, id, 0, nullptr);
  std::vector<float> values = {-1, 2, -3, 4};
  cl_mem buffer = DRIVER(clCreateBuffer)(context, CL_MEM_COPY_HOST_PTR, 16, values.data(), nullptr);

  const Device device = opencl_device(queue);
  const Tensor x = opencl_tensor({DataType::f32, {4}}, buffer, device);
  EXPECT_EQ(opencl_queue(device), queue);
  EXPECT_EQ(opencl_buffer(x), buffer);
  compute_into(Unary{UnaryKind::relu}, {x}, {x}, device);
  DRIVER(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, 16, values.data(), 0, nullptr, nullptr);
  EXPECT_EQ(values, (std::vector<float>{0, 2, 0, 4}));

  EXPECT_INVALID("expected 20 bytes", opencl_tensor({DataType::f32, {5}}, buffer, device));
  EXPECT_INVALID("another context", opencl_tensor({DataType::f32, {4}}, buffer, Device("opencl")));
  EXPECT_INVALID("on another device", softmax(x, {}, "opencl"));
  DRIVER(clReleaseMemObject)(buffer);
  DRIVER(clReleaseCommandQueue)(queue);
  DRIVER(clReleaseContext)(context);
  EXPECT_TRUE(matches(transpose(x, {}, device).to_host(), floats(values)));
}

}  // namespace
}  // namespace foveal::test

#endif
