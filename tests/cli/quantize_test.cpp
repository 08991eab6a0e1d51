#include <nlohmann/json.hpp>

#include "foveal/io.hpp"
#include "foveal/quantizer.hpp"
#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

class Quantize : public testing::Test {
 protected:
  // What the command printed, on either stream.
  std::string command(const std::string& words, bool succeeds = true) {
    const std::string line = "'" FOVEAL_COMMAND "' quantize " + words + " -o " + result.string();
    const int status = std::system((line + " >" + (folder / "out").string() + " 2>&1").c_str());
    EXPECT_EQ(status == 0, succeeds) << read_file(folder / "out");
    EXPECT_EQ(std::filesystem::exists(result), succeeds);
    return read_file(folder / "out");
  }

  TemporaryFolder folder;
  Random random;
  const std::filesystem::path result = folder / "int8.onnx";
  const std::string mnist = data_path("mnist/mnist-8.onnx");
};

TEST_F(Quantize, AFolderOfPicturesIsPreparedByTheSettings) {
  NEED_DATA("ultraface");
  const std::string settings =
      " --settings " + source_path("examples/settings/ultraface.json").string();
  const std::string model = data_path("ultraface/version-RFB-320_without_postprocessing.onnx");
  const auto report = nlohmann::json::parse(
      command(model + " " + data_path("photos").string() + settings + " --json"));
  EXPECT_EQ(report["calibration_samples"], 4);
  EXPECT_EQ(report["held_back_samples"], 1);
  EXPECT_EQ(report["quantized_layers"], report["sensitive_layers"].size());
  EXPECT_LT(report["error"], 0.2);
  EXPECT_LT(report["bytes_after"], report["bytes_before"].get<int>() / 2);
}

TEST_F(Quantize, AStackedArrayAFolderOfArraysAndTheFunctionGiveOneFile) {
  NEED_DATA("mnist");
  const Tensor all = random.floats({10, 1, 28, 28}, 0, 1);
  std::filesystem::create_directory(folder / "arrays");
  std::vector<NamedTensors> samples;
  for (int i = 0; i < 10; ++i) {
    samples.push_back({{"Input3", all.sliced(0, i, i + 1)}});
    io::write_npy(folder / "arrays" / (std::to_string(i) + ".npy"), samples.back()[0]);
  }
  io::write_npy(folder / "all.npy", all);
  EXPECT_EQ(quantize(mnist, samples, folder / "direct.onnx").held_back_samples, 2);
  for (const std::string& entry :
       {(folder / "all.npy").string(), "Input3=" + (folder / "arrays").string()}) {
    EXPECT_NE(command(mnist + " " + entry).find("Most sensitive"), std::string::npos);
    EXPECT_TRUE(read_file(result) == read_file(folder / "direct.onnx")) << entry;
  }
}

TEST_F(Quantize, OnlyTheStaticMethodNeedsSamples) {
  NEED_DATA("mnist");
  EXPECT_NE(command(mnist, false).find("too few samples"), std::string::npos);
  EXPECT_NE(command(mnist + " --dynamic").find("was not measured"), std::string::npos);
}

}  // namespace

}  // namespace foveal::test
