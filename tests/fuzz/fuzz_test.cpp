#include <random>

#include "foveal/io.hpp"
#include "fuzz/targets.hpp"
#include "harness/environment.hpp"
#include "harness/onnx_files.hpp"
#include "harness/random.hpp"

namespace foveal::test {
namespace {

// Each is named TARGET-CAUSE.
TEST(Fuzz, WhatOnceFailedIsNowHandled) {
  int replayed = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/fuzz/found"))) {
    const std::string name = entry.path().filename();
    const auto target = fuzz_targets().find(name.substr(0, name.find('-')));
    if (target == fuzz_targets().end()) continue;
    EXPECT_NO_THROW(run_fuzz_target(target->second, read_file(entry))) << name;
    ++replayed;
  }
  EXPECT_GT(replayed, 0);
}

std::string seed_for(std::string_view target) {
  using namespace std::string_literals;
  if (target == "onnx") return onnx_chain({"Neg", "Softmax", "Transpose", "ReduceMax"});
  if (target == "tflite") return read_file(source_path("tests/fuzz/convolution.tflite"));
  if (target == "settings") return read_file(source_path("examples/settings/ultraface.json"));
  if (target == "picture") return "P2 # grey\n2 1 999 0 999\n";
  if (const std::vector<std::string> formats = io::image_formats();
      std::ranges::count(formats, target) > 0) {
    return io::encode_image(Random().tensor({DataType::u8, {3, 5, 4}}), target);
  }
  if (target == "cache") return "foveal-program 1\n3\nkey\naf63dc4c8601ec8ca";
  if (target == "safetensors") {
    return "\x35\0\0\0\0\0\0\0"s + R"({"w":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}}ab)";
  }
  if (target == "npy") {
    return "\x93NUMPY\1\0\x35\0{'descr':'>i2','fortran_order':True,'shape':(1, 2),}\nabcd"s;
  }
  return {};
}

class SeededFuzz : public testing::TestWithParam<std::string_view> {};

TEST_P(SeededFuzz, DamageGivesAResultOrAnError) {
  const FuzzTarget target = fuzz_targets().at(GetParam());
  const std::string seed = seed_for(GetParam());
  if (!seed.empty()) {
    ASSERT_NO_THROW(target(seed));
  }
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = seed;
    while (seed.empty() && bytes.size() < 100) bytes += static_cast<char>(random() % 224);
    for (int change = round % 3; change >= 0; --change) {
      char& byte = bytes[random() % bytes.size()];
      byte = static_cast<char>(random() % 2 == 0 ? byte ^ (1 << random() % 4)
                                                 : bytes[random() % bytes.size()]);
    }
    if (round % 10 == 0) bytes.resize(random() % bytes.size());
    ASSERT_NO_THROW(run_fuzz_target(target, bytes)) << "in round " << round;
  }
}

std::vector<std::string_view> target_names() {
  std::vector<std::string_view> names;
  for (const auto& entry : fuzz_targets()) names.push_back(entry.first);
  return names;
}

INSTANTIATE_TEST_SUITE_P(, SeededFuzz, testing::ValuesIn(target_names()),
                         [](const auto& entry) { return std::string(entry.param); });

}  // namespace
}  // namespace foveal::test
