#include "foveal/io.hpp"
#include "harness/kernel_test.hpp"
#include "harness/onnx_files.hpp"

namespace foveal::test {

namespace {

Model load_onnx(std::string_view content) { return Model(std::as_bytes(std::span(content))); }

// The values of a serialised TensorProto of floats, which end the file.
Tensor trailing_floats(const std::filesystem::path& path, const Shape& shape) {
  Tensor tensor({DataType::f32, shape});
  const std::string content = read_file(path);
  content.copy(reinterpret_cast<char*>(tensor.raw_data()), tensor.info().bytes(),
               content.size() - tensor.info().bytes());
  return tensor;
}

TEST(Onnx, RunsFromMemory) {
  EXPECT_TRUE(matches(load_onnx(onnx_chain({"Neg", "Relu"})).run({{"x", floats({-3, 4})}})["y"],
                      floats({3, 0})));
}

TEST(Onnx, ListsAllUnknownOperatorsAtOnce) {
  EXPECT_UNSUPPORTED("unsupported operators: Frobnicate, Twiddle",
                     load_onnx(onnx_chain({"Twiddle", "Relu", "Frobnicate", "Twiddle"})));
}

TEST(Onnx, RefusesEveryTruncation) {
  const std::string content = onnx_chain({"Neg", "Relu"});
  for (size_t size = 1; size < content.size(); ++size) {
    EXPECT_INVALID("truncated", load_onnx(content.substr(0, size))) << size;
  }
}

TEST(Onnx, NamesTheFileThatCannotBeRead) {
  const TemporaryFolder folder;
  EXPECT_TRUE(fails_with(ErrorKind::io, "absent.onnx: cannot read the file: No such file",
                         [&] { Model{folder / "absent.onnx"}; }));
  EXPECT_INVALID("empty.onnx: the file is empty", Model{folder.write("empty.onnx", "")});
  EXPECT_INVALID("not an ONNX model", Model{folder.write("text.onnx", "hello, world")});
}

TEST(Onnx, MnistGivesThePublishersOutputs) {
  NEED_DATA("mnist");
  const Model model(data_path("mnist/mnist-8.onnx"));
  for (const char* set :
       {"mnist/test_data_set_0", "mnist/test_data_set_1", "mnist/test_data_set_2"}) {
    const NamedTensors outputs =
        model.run({{"Input3", trailing_floats(data_path(set) / "input_0.pb", {1, 1, 28, 28})}});
    EXPECT_TRUE(matches(outputs[0], trailing_floats(data_path(set) / "output_0.pb", {1, 10}),
                        {.of_largest = 1e-5}));
  }
}

TEST(Onnx, OurPriorsDecodeUltraFaceAsItsOwnGraphDoes) {
  NEED_DATA("ultraface");
  const PrepareImage preparation{
      .size = {240, 320}, .mean = {127, 127, 127}, .deviation = {128, 128, 128}};
  const NamedTensors inputs = {
      {"input", prepare_image(io::read_image(data_path("photos/astronaut.png")), preparation)}};
  const NamedTensors raw =
      Model(data_path("ultraface/version-RFB-320_without_postprocessing.onnx")).run(inputs);
  const Tensor priors = concat(
      {prior_box({{30, 40}, {240, 320}, {10, 16, 24}}), prior_box({{15, 20}, {240, 320}, {32, 48}}),
       prior_box({{8, 10}, {240, 320}, {64, 96}}),
       prior_box({{4, 5}, {240, 320}, {128, 192, 256}})},
      {1});
  const Detections found = detection_output(raw["boxes"], raw["scores"], priors, {0.7f, 0.3f});
  ASSERT_EQ(found.counts.to_vector<int64_t>()[0], 1);
  const Tensor box = found.rows.reshaped({1200}).sliced(0, 2, 6);
  EXPECT_TRUE(matches(box, floats({0.351f, 0.120f, 0.523f, 0.340f}), {0.01}));

  const NamedTensors decoded = Model(data_path("ultraface/version-RFB-320.onnx")).run(inputs);
  const Tensor best = reduce(decoded["scores"].sliced(2, 1, 2), {ReduceKind::arg_max});
  EXPECT_TRUE(matches(box, gather(decoded["boxes"], best, {1}).reshaped({4}), {1e-5}));
}

}  // namespace

}  // namespace foveal::test
