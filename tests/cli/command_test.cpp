#include <sys/wait.h>
#include <complex>
#include <nlohmann/json.hpp>

#include "foveal/io.hpp"
#include "harness/kernel_test.hpp"
#include "harness/onnx_files.hpp"

namespace foveal::test {

namespace {

class Command : public testing::Test {
 protected:
  // Returns the exit status.
  int foveal(const std::vector<std::string>& words, const std::string& piped = "/dev/null") {
    std::string line = "cat '" + piped + "' | '" FOVEAL_COMMAND "'";
    for (const std::string& word : words) line += " '" + word + "'";
    const int status = std::system(
        (line + " >" + (folder / "out").string() + " 2>" + (folder / "err").string()).c_str());
    out = read_file(folder / "out");
    err = read_file(folder / "err");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  nlohmann::json json(std::vector<std::string> words) {
    words.emplace_back("--json");
    EXPECT_EQ(foveal(words), 0) << err;
    return nlohmann::json::parse(out);
  }

  // One line on stderr that holds `words`, and nothing on stdout.
  void expect_refusal(const std::vector<std::string>& command, const std::string& words) {
    EXPECT_EQ(foveal(command), 1);
    EXPECT_EQ(out, "");
    EXPECT_NE(err.find(words), std::string::npos) << err;
    EXPECT_EQ(std::count(err.begin(), err.end(), '\n'), 1) << err;
  }

  TemporaryFolder folder;
  std::string out;
  std::string err;
  const std::string mnist = data_path("mnist/mnist-8.onnx");
  const std::string ultraface = data_path("ultraface/version-RFB-320_without_postprocessing.onnx");
  const std::string settings = source_path("examples/settings/ultraface.json");
  const std::string cat = source_path("examples/chelsea.png");
};

TEST_F(Command, WrongUsageExitsWith2) {
  EXPECT_EQ(foveal({}), 2);
  EXPECT_EQ(foveal({"run"}), 2);
  EXPECT_EQ(foveal({"bench", "x.onnx", "--threads", "many"}), 2);
  EXPECT_EQ(foveal({"bench", "x.onnx", "--precision", "half"}), 2);
  EXPECT_EQ(foveal({"--help"}), 0);
}

TEST_F(Command, CompareSaysWhereToFindIt) {
  expect_refusal({"compare", "x.onnx", "--threads", "2"}, "pip install");
  expect_refusal({"compare", "--help"}, "pip install");
}

TEST_F(Command, ListsDevices) { EXPECT_EQ(json({"devices"})[0]["name"], "cpu"); }

TEST_F(Command, DetectFindsTheAstronautsFaceAndDrawsIt) {
  NEED_DATA("ultraface");
  const std::string photo = data_path("photos/astronaut.png");
  const nlohmann::json faces = json({"detect", ultraface, photo, "--settings", settings, "-o",
                                     folder / "face.png"})[0]["detections"];
  ASSERT_EQ(faces.size(), 1U);
  EXPECT_EQ(faces[0]["label"], "face");
  EXPECT_TRUE(matches(floats(faces[0]["box"].get<std::vector<float>>()),
                      floats({0.351f, 0.120f, 0.523f, 0.340f}), {0.01}));
  const Tensor drawn = io::read_image(folder / "face.png");
  EXPECT_FALSE(matches(drawn, io::read_image(photo)));
  EXPECT_TRUE(matches(drawn.sliced(0, 200, 512), io::read_image(photo).sliced(0, 200, 512)));
  EXPECT_TRUE(json({"detect", ultraface, data_path("photos/rocket.jpg"), "--settings",
                    settings})[0]["detections"]
                  .empty());
}

TEST_F(Command, DetectReadsFastestDet) {
  NEED_DATA("fastestdet");
  const nlohmann::json found =
      json({"detect", data_path("fastestdet/FastestDet.onnx"), data_path("photos/astronaut.png"),
            "--settings", source_path("examples/settings/fastestdet.json"), "--labels",
            data_path("fastestdet/coco.names")})[0]["detections"];
  ASSERT_FALSE(found.empty());
  EXPECT_EQ(found[0]["label"], "person");
  EXPECT_GT(found[0]["box"][3].get<float>() - found[0]["box"][1].get<float>(), 0.8f);
  std::string few;
  for (int i = 0; i < 21; ++i) few += "class\n";
  expect_refusal(
      {"detect", data_path("fastestdet/FastestDet.onnx"), cat, "--settings",
       source_path("examples/settings/fastestdet.json"), "--labels", folder.write("few.txt", few)},
      "21");
}

// The figures are those of OpenCV's FaceDetectorYN at the picture's own size.
TEST_F(Command, DetectReadsYunet) {
  NEED_DATA("yunet");
  nlohmann::json changed =
      nlohmann::json::parse(read_file(source_path("examples/settings/yunet.json")));
  changed["image"].erase("size");
  const Tensor photo =
      io::read_image(data_path("photos/astronaut.png")).sliced(0, 0, 256).sliced(1, 96, 352);
  io::write_image(folder / "face.png", photo);
  const std::string yunet = data_path("yunet/yunet_s_dynamic.onnx");
  const std::string any_size = folder.write("s.json", changed.dump());
  const nlohmann::json faces = json({"detect", yunet, folder / "face.png", "--settings", any_size,
                                     "-o", folder / "found.png"})[0]["detections"];
  ASSERT_EQ(faces.size(), 1U);
  EXPECT_NEAR(faces[0]["score"], 0.93063, 1e-4);
  std::vector<float> places = faces[0]["box"];
  for (const nlohmann::json& point : faces[0]["landmarks"]) {
    places.insert(places.end(), point.begin(), point.end());
  }
  for (float& place : places) place *= 256;
  EXPECT_TRUE(
      matches(floats(places),
              floats({82.705f, 63.540f, 172.213f, 175.977f, 104.187f, 102.118f, 151.028f, 102.996f,
                      124.089f, 124.639f, 102.766f, 142.809f, 143.467f, 143.512f}),
              {0.01}));
  EXPECT_EQ(foveal({"detect", yunet, cat, "--settings", any_size, "--size", "70x90"}), 0) << err;
  expect_refusal({"detect", source_path("tests/cli/yolo.onnx"), cat, "--settings", any_size},
                 "expected an output \"cls_8\"");
}

// record_yolo.py has made both files.
TEST_F(Command, DetectReadsAYoloExportWithItsLabels) {
  const auto by_place = [](nlohmann::json list) {
    std::sort(list.begin(), list.end(),
              [](const auto& a, const auto& b) { return a["box"] < b["box"]; });
    return list;
  };
  const nlohmann::json expected =
      by_place(nlohmann::json::parse(read_file(source_path("tests/cli/yolo.json"))));
  const nlohmann::json found = by_place(
      json({"detect", source_path("tests/cli/yolo.onnx"), cat, "--settings",
            source_path("examples/settings/yolo.json"), "--precision", "strict"})[0]["detections"]);
  ASSERT_EQ(found.size(), expected.size());
  for (size_t i = 0; i < found.size(); ++i) {
    EXPECT_EQ(found[i]["label"], expected[i]["label"]);
    EXPECT_NEAR(found[i]["score"], expected[i]["score"], 1e-3);
    for (size_t k = 0; k < 4; ++k) EXPECT_NEAR(found[i]["box"][k], expected[i]["box"][k], 1e-3);
  }
}

TEST_F(Command, BoxesAreLightAndDarkAndCaptionsKeepApart) {
  const auto drawn = [&](int copies) {
    io::write_image(folder / "flat.png", fill({{200, 300}, 128, DataType::u8}));
    const NamedTensors outputs = {
        {"boxes",
         concat(std::vector(copies, floats({0.1f, 0.2f, 0.9f, 0.8f}, {1, 4})), {.axis = 0})},
        {"labels", counting({copies})},
        {"scores", fill({{copies}, 0.9})}};
    EXPECT_EQ(foveal({"detect", folder.write("m.onnx", onnx_giving(outputs, {1, 3, 4, 4})),
                      folder / "flat.png", "--settings",
                      folder.write("s.json", R"({"version": 1, "list": {"unit": "fractions"}})"),
                      "-o", folder / "boxes.png"}),
              0)
        << err;
    return io::read_image(folder / "boxes.png", {io::ImageMode::gray});
  };
  const Tensor one = drawn(1);
  const vision::Extremes side = vision::min_max_location(one.sliced(0, 100, 101).sliced(1, 28, 33));
  EXPECT_GT(side.maximum.value - side.minimum.value, 100);
  // The first caption is untouched, and the second is at another corner.
  const Tensor two = drawn(2);
  EXPECT_TRUE(
      matches(two.sliced(0, 0, 41).sliced(1, 0, 120), one.sliced(0, 0, 41).sliced(1, 0, 120)));
  EXPECT_FALSE(matches(two.sliced(0, 0, 36), one.sliced(0, 0, 36)));
}

TEST_F(Command, SegmentReadsEachFormOfOutput) {
  io::write_image(folder / "flat.png", fill({{100, 200}, 128, DataType::u8}));
  const auto classes = [&](const Tensor& output, const Shape& input, const std::string& more = "") {
    return json({"segment", folder.write("m.onnx", onnx_giving({{"y", output}}, input)),
                 folder / "flat.png", "--settings",
                 folder.write("s.json", R"({"version": 1)" + more + "}"), "-o",
                 folder / "classes.png"})[0]["classes"];
  };
  const auto expect_right_quarter = [&](const nlohmann::json& found, int index) {
    ASSERT_EQ(found.size(), 2U);
    EXPECT_EQ(found[1]["class"], index);
    EXPECT_EQ(found[1]["share"], 0.25);
    const Tensor row = io::read_image(folder / "classes.png").sliced(0, 80, 81);
    const Tensor gray = fill({{1, 150, 3}, 128, DataType::u8});
    EXPECT_TRUE(matches(row.sliced(1, 0, 150), gray));
    EXPECT_FALSE(matches(row.sliced(1, 170, 171), gray.sliced(1, 0, 1)));
  };
  const Shape planes{1, 3, 8, 8};
  expect_right_quarter(classes(floats({1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1}, {1, 3, 1, 4}), planes),
                       2);
  expect_right_quarter(
      classes(floats({1, 0, 1, 0, 1, 0, 0, 1, 1, 0, 1, 0, 1, 0, 0, 1}, {1, 2, 4, 2}), {1, 8, 8, 3}),
      1);
  expect_right_quarter(classes(floats({0, 0, 0, 7}, {1, 1, 4}), planes), 7);
  expect_right_quarter(classes(floats({0.1f, 0.1f, 0.1f, 0.9f}, {1, 1, 1, 4}), planes), 1);
  expect_right_quarter(classes(floats({-3, -3, -3, 3}, {1, 1, 1, 4}), planes), 1);
  // The bars are the top and bottom quarters.
  expect_right_quarter(classes(floats({5, 5, 5, 5, 0, 0, 0, 2, 0, 0, 0, 2, 5, 5, 5, 5}, {1, 4, 4}),
                               planes, R"(, "image": {"fit": "letterbox"})"),
                       2);
  expect_refusal({"segment", folder / "m.onnx", cat, "--labels", folder.write("few.txt", "a\nb")},
                 "there are 2 labels, but the model found class 5");
}

TEST_F(Command, SegmentFindsTheAstronaut) {
  NEED_DATA("selfie_segmentation");
  ASSERT_EQ(foveal({"segment", data_path("selfie_segmentation/selfie_segmentation.tflite"), "-",
                    "-o", "-"},
                   data_path("photos/astronaut.png")),
            0)
      << err;
  EXPECT_TRUE(err.starts_with("foreground  5")) << err;
  const Tensor drawn = io::decode_image(out).sliced(0, 100, 110);
  const Tensor photo = io::read_image(data_path("photos/astronaut.png")).sliced(0, 100, 110);
  EXPECT_TRUE(matches(drawn.sliced(1, 320, 512), photo.sliced(1, 320, 512)));
  EXPECT_FALSE(matches(drawn.sliced(1, 220, 230), photo.sliced(1, 220, 230)));
}

TEST_F(Command, DetectReadsEachFormOfOutput) {
  const auto expect_box = [&](const NamedTensors& outputs, const std::string& section) {
    const nlohmann::json found = json(
        {"detect", folder.write("m.onnx", onnx_giving(outputs, {1, 3, 10, 20})), cat, "--settings",
         folder.write("s.json", R"({"version": 1, )" + section + "}")})[0]["detections"];
    ASSERT_EQ(found.size(), 1U) << section;
    EXPECT_EQ(found[0]["class"], 1);
    EXPECT_FLOAT_EQ(found[0]["score"], 0.6f);
    EXPECT_TRUE(matches(floats(found[0]["box"].get<std::vector<float>>()),
                        floats({0.1f, 0.2f, 0.5f, 0.8f}), {1e-6}))
        << section;
  };
  expect_box({{"y", floats({6, 5, 8, 6, 0.8f, 0.1f, 0.75f, 6, 5, 8, 5, 0.7f, 0, 0.7f}, {1, 2, 7})}},
             R"("yolo": {"format": "v5"})");
  expect_box({{"y", floats({6, 1, 5, 1, 8, 1, 6, 1, 0.3f, 0.2f, 0.6f, 0.1f}, {1, 6, 2})}},
             R"("yolo": {"format": "v8"})");
  expect_box({{"boxes", floats({2, 2, 10, 8, 0, 0, 1, 1}, {2, 4})},
              {"labels", floats({1, 0})},
              {"scores", floats({0.6f, 0.4f})}},
             R"("list": {})");
  expect_box({{"boxes", floats({0.2f, 0.1f, 0.8f, 0.5f}, {1, 1, 4})},
              {"labels", floats({1})},
              {"scores", floats({0.6f})}},
             R"("list": {"order": "yxyx", "unit": "fractions"})");
}

TEST_F(Command, TakesQuantizedTfliteModels) {
  NEED_DATA("mlperf_tiny");
  const std::string model = data_path("mlperf_tiny/vww_96_int8.tflite");
  for (const auto& [photo, has_person] :
       {std::pair{"photos/astronaut.png", 1}, {"photos/coffee.png", 0}}) {
    EXPECT_EQ(json({"classify", model, data_path(photo)})[0]["classes"][0]["class"], has_person);
  }
  EXPECT_TRUE(json({"verify", data_path("mlperf_tiny/kws_ref_model.tflite")})["agrees"]);
}

TEST_F(Command, DetectMapsALetterboxBack) {
  NEED_DATA("ultraface");
  nlohmann::json changed = nlohmann::json::parse(read_file(settings));
  changed["image"]["fit"] = "letterbox";
  const nlohmann::json faces =
      json({"detect", ultraface, data_path("photos/astronaut.png"), "--settings",
            folder.write("s.json", changed.dump())})[0]["detections"];
  ASSERT_EQ(faces.size(), 1U);
  EXPECT_TRUE(matches(floats(faces[0]["box"].get<std::vector<float>>()),
                      floats({0.351f, 0.120f, 0.523f, 0.340f}), {0.02}));
}

TEST_F(Command, VisionAppliesItsStepsInOrder) {
  ASSERT_EQ(foveal({"vision", cat, "gray", "gaussian_blur:size=7", "canny:low=20,high=60", "-o",
                    folder / "edges.png"}),
            0)
      << err;
  const Tensor edges = vision::canny(
      vision::gaussian_blur(vision::convert_color(io::read_image(cat), {}), {{7, 7}}), {20, 60});
  EXPECT_TRUE(matches(vision::extract_channels(io::read_image(folder / "edges.png"))[0], edges));
  for (const char* step : {"invert", "threshold", "box_blur", "median_blur", "erode", "dilate",
                           "open", "close", "sobel", "equalize_histogram", "clahe", "rotate",
                           "pyramid_down", "pyramid_up", "fast_corners:threshold=9"}) {
    const nlohmann::json report = json(
        {"vision", cat, "resize:width=90,interpolation=area", step, "-o", folder / "step.png"});
    EXPECT_EQ(io::read_image(folder / "step.png").shape()[1], report["width"]) << step;
  }
}

TEST_F(Command, PicturesPassThroughPipes) {
  const Tensor inverted = vision::bitwise_not(io::read_image(cat));
  ASSERT_EQ(foveal({"vision", "-", "invert", "-o", "-", "--json"}, cat), 0) << err;
  EXPECT_TRUE(matches(io::decode_image(out), inverted));
  EXPECT_EQ(nlohmann::json::parse(err)["width"], 451);
  ASSERT_EQ(foveal({"vision", "/dev/stdin", "invert", "-o", "/dev/stdout", "--format", "jpg",
                    "--quality", "30"},
                   cat),
            0)
      << err;
  EXPECT_TRUE(out == io::encode_image(inverted, "jpg", 30));
  expect_refusal({"vision", "-", "invert", "-o", "-"}, "stdin: the file is empty");
  expect_refusal({"vision", cat, "invert", "-o", folder / "a.png", "--quality", "9"},
                 "PNG loses nothing");
}

TEST_F(Command, RotatingKeepsTheWholePicture) {
  ASSERT_EQ(foveal({"vision", cat, "rotate:degrees=90", "-o", "-"}), 0) << err;
  EXPECT_TRUE(
      matches(io::decode_image(out), reverse(io::read_image(cat).permuted({1, 0, 2}), {{0}})));
  // 451·cos 30° + 300·sin 30° is 540.6.
  EXPECT_EQ(json({"vision", cat, "rotate:degrees=30", "-o", folder / "a.bmp"})["width"], 541);
  EXPECT_EQ(json({"vision", cat, "rotate:degrees=30,expand=0", "-o", folder / "a.bmp"})["width"],
            451);
}

TEST_F(Command, EqualisingKeepsHues) {
  const Tensor photo = io::read_image(cat);
  const Tensor gray = vision::convert_color(photo, {});
  const std::vector<uint8_t> before = photo.to_vector<uint8_t>();
  for (const auto& [step, luma] :
       {std::pair{"equalize_histogram", vision::equalize_histogram(gray)},
        {"clahe", vision::clahe(gray, {3})}}) {
    ASSERT_EQ(foveal({"vision", cat, step, "-o", "-", "--format", "ppm"}), 0) << err;
    const Tensor result = io::decode_image(out);
    EXPECT_TRUE(matches(vision::convert_color(result, {}), luma, {.steps = 1})) << step;
    const std::vector<uint8_t> after = result.to_vector<uint8_t>();
    const auto chroma = [](const uint8_t* rgb) {
      return std::complex(rgb[0] - (rgb[1] + rgb[2]) / 2.0, (rgb[1] - rgb[2]) * std::sqrt(0.75));
    };
    // How far the new chroma lies beside the old one's direction, which rounding keeps under 1.2.
    double worst = 0;
    for (size_t i = 0; i < after.size(); i += 3) {
      const std::complex turned =
          chroma(&after[i]) * std::polar(1.0, -std::arg(chroma(&before[i])));
      worst = std::max({worst, std::abs(turned.imag()), -turned.real()});
    }
    EXPECT_LT(worst, 1.2) << step;
  }
}

TEST_F(Command, TheSizeOfABlurFollowsFromSigma) {
  ASSERT_EQ(foveal({"vision", cat, "gaussian_blur:sigma=10", "-o", folder / "soft.png"}), 0) << err;
  EXPECT_TRUE(matches(io::read_image(folder / "soft.png"),
                      vision::gaussian_blur(io::read_image(cat), {{61, 61}, 10})));
}

TEST_F(Command, VisionKeeps16Bits) {
  const std::string depths = folder.write("depths.pgm", "P2 2 1 65535 500 4000");
  ASSERT_EQ(foveal({"vision", depths, "invert", "-o", folder / "near.png"}), 0) << err;
  EXPECT_TRUE(matches(io::read_image(folder / "near.png", {io::ImageMode::gray}),
                      Tensor::from<uint16_t>({65035, 61535}, {1, 2})));
  for (const char* step :
       {"gray", "threshold", "box_blur", "median_blur", "sobel", "canny", "clahe", "rotate"}) {
    EXPECT_EQ(foveal({"vision", depths, step, "-o", folder / "step.jpg"}), 0) << step << err;
  }
}

TEST_F(Command, VisionDrawsFlow) {
  io::write_image(folder / "next.png",
                  vision::warp_affine(io::read_image(cat), {1, 0, 4, 0, 1, 2}, {{300, 451}}));
  const nlohmann::json report = json(
      {"vision", cat, "optical_flow", "--next", folder / "next.png", "-o", folder / "flow.png"});
  const nlohmann::json& track = report["tracks"][0];
  EXPECT_EQ(report["magnify"], 3);
  EXPECT_NEAR(track["to"][0].get<double>() - track["from"][0].get<double>(), 4, 0.1);
  EXPECT_FALSE(matches(io::read_image(folder / "flow.png"), io::read_image(cat)));
}

TEST_F(Command, VisionNamesABadStep) {
  const auto with = [&](const char* first, const char* second = "invert") {
    return std::vector<std::string>{"vision", cat, first, second, "-o", folder / "never.png"};
  };
  expect_refusal(with("blur"), "there is no step \"blur\"");
  expect_refusal(with("canny:lo=3"), "it takes low=50");
  expect_refusal(with("erode:size=big"), "size: expected a whole number");
  expect_refusal(with("fast_corners"), "must be the last step");
  expect_refusal(with("gray", "optical_flow"), "--next");
  expect_refusal({"vision", cat, "gray", "-o", cat}, "is the picture itself");
  EXPECT_FALSE(std::filesystem::exists(folder / "never.png"));
}

TEST_F(Command, BadSettingsAreNamed) {
  const auto with = [&](const char* text) {
    return std::vector<std::string>{"detect", ultraface, cat, "--settings",
                                    folder.write("s.json", text)};
  };
  expect_refusal(with(R"({"version": 2})"), "version: expected 1, got 2");
  expect_refusal(with(R"({"version": 1, "image": {"maen": [1, 2, 3]}})"),
                 "there is no setting \"image.maen\"");
  expect_refusal(with(R"({"version": 1, "image": {"mean": [1, 2, 3, 4]}})"),
                 "image.mean: expected three numbers");
  expect_refusal(with(R"({"version": 1,)"), "line 1");
}

TEST_F(Command, RunWritesArrays) {
  NEED_DATA("mnist");
  const Tensor x = Random().floats({1, 1, 28, 28});
  io::write_npy(folder / "x.npy", cast(x, {DataType::f64}));
  const nlohmann::json written =
      json({"run", mnist, "Input3=" + (folder / "x.npy").string(), "-o", folder / "results"});
  EXPECT_TRUE(matches(io::read_npy(written[0]["file"].get<std::string>()),
                      Model(mnist).run({{"Input3", x}})[0]));
}

TEST_F(Command, BadInputGivesOneMessageAndNoOutput) {
  NEED_DATA("mnist");
  const std::string output = folder / "y.npy";
  io::write_npy(folder / "x.npy", counting({28, 28}));
  expect_refusal({"run", mnist, folder / "x.npy", "-o", output},
                 "expected f32[1, 1, 28, 28], got f32[28, 28]");
  expect_refusal(
      {"run", folder.write("cut.onnx", read_file(mnist).substr(0, 9000)), cat, "-o", output},
      "cut.onnx: the file is truncated");
  expect_refusal(
      {"run", mnist, folder.write("cut.png", read_file(cat).substr(0, 9000)), "-o", output},
      "cut.png: the PNG is truncated");
  expect_refusal({"run", mnist, cat, "--device", "tpu", "-o", output}, "got \"tpu\"");
  EXPECT_FALSE(std::filesystem::exists(output));
}

TEST_F(Command, ClassifyReadsADrawnDigit) {
  NEED_DATA("mnist");
  io::write_image(folder / "one.png",
                  pad(fill({{40, 5}, 255, DataType::u8}), {{{8, 8}, {26, 25}}}));
  const std::string labels =
      folder.write("labels.txt", "zero\none\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\n");
  EXPECT_EQ(json({"classify", mnist, "--mean", "0", "--deviation", "255", folder / "one.png",
                  "--labels", labels})[0]["classes"][0]["label"],
            "one");
  expect_refusal({"classify", mnist, cat, "--labels", folder.write("few.txt", "a\nb\n")},
                 "there are 2 labels, but the model has 10 classes");
}

TEST_F(Command, InspectShowsKernelsAndWritesGraphviz) {
  NEED_DATA("mnist");
  const nlohmann::json report = json({"inspect", mnist, "--graphviz", folder / "graph.dot"});
  EXPECT_EQ(report["inputs"][0]["shape"], nlohmann::json({1, 1, 28, 28}));
  EXPECT_EQ(report["layers"][0]["op"], "convolution+add+relu");
  EXPECT_EQ(report["layers"][0]["kernel"], "gemm");
  EXPECT_NE(read_file(folder / "graph.dot").find("n0 -> n1"), std::string::npos);
}

TEST_F(Command, BenchProfilesLayers) {
  NEED_DATA("mnist");
  const nlohmann::json report =
      json({"bench", mnist, "--runs", "3", "--threads", "1", "--trace", folder / "trace.json"});
  EXPECT_EQ(report["runs"], 3);
  EXPECT_EQ(report["layers"][0]["flops"], 2 * 8 * 28 * 28 * 25);
  EXPECT_EQ(nlohmann::json::parse(read_file(folder / "trace.json"))["traceEvents"].size(),
            report["layers"].size());
}

TEST_F(Command, BenchSharesItsRunsAmongCallers) {
  NEED_DATA("mnist");
  const nlohmann::json report = json({"bench", mnist, "--runs", "10", "--callers", "3"});
  EXPECT_EQ(report["callers"], 3);
  EXPECT_EQ(report["runs"], 10);
  EXPECT_GT(report["runs_per_second"], 0);
  EXPECT_LE(report["latency_ms"]["p50"], report["latency_ms"]["p99"]);
  EXPECT_EQ(foveal({"bench", mnist, "--callers", "0"}), 2);
}

TEST_F(Command, PrecisionReachesTheDevice) {
  NEED_DATA("mnist");
  const Device fast("cpu", {.precision = Precision::fast});
  const Tensor weights = Tensor::zeros({DataType::f32, {8, 1, 5, 5}});
  const Operator first(Convolution{},
                       {TensorInfo(DataType::f32, {1, 1, 28, 28}), constant(weights)}, fast);
  EXPECT_EQ(json({"bench", mnist, "--runs", "1", "--profile", "--precision",
                  "fast"})["layers"][0]["kernel"],
            first.kernel_name());
}

TEST_F(Command, VerifyNamesTheFirstLayerThatDiffers) {
  NEED_DATA("mnist");
  EXPECT_EQ(json({"verify", mnist})["agrees"], true);
  EXPECT_EQ(foveal({"verify", mnist, "--tolerance", "0"}), 1);
  EXPECT_NE(out.find("\"Convolution28\""), std::string::npos) << out;
}

TEST_F(Command, NamesFromAModelStayText) {
  const std::string name = "../\"\\\x1b[2J\xc2\x9b\xff\n";
  const std::string model =
      folder.write("m.onnx", onnx_giving({{name, floats({1})}, {"y", floats({2})}}, {1}));
  EXPECT_EQ(json({"inspect", model})["outputs"][0]["name"], "../\"\\\x1b[2J\xc2\x9b\xef\xbf\xbd\n");
  ASSERT_EQ(foveal({"inspect", model}), 0);
  EXPECT_NE(out.find("\\x1b[2J\\xc2\\x9b"), std::string::npos) << out;

  io::write_npy(folder / "x.npy", floats({0}));
  ASSERT_EQ(foveal({"run", model, folder / "x.npy", "-o", folder / "results"}), 0) << err;
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / "results"), {}), 2);
}

TEST_F(Command, SettingsAreTheSameHoweverTheyWereSaved) {
  const std::string model =
      folder.write("m.onnx", onnx_giving({{"y", floats({0, 1})}}, {1, 3, 4, 4}));
  const std::string saved = folder.write(
      "réglages 1.JSON", "\xef\xbb\xbf{\r\n\"version\": 1,\r\n\"labels\": [\"a\", \"é\"]}\r\n\r\n");
  EXPECT_EQ(json({"classify", model, cat, "--settings", saved})[0]["classes"][0]["label"], "é");
  expect_refusal(
      {"classify", model, cat, "--settings", folder.write("deep", std::string(100'000, '['))},
      "nest more than 32 deep");
}

TEST_F(Command, SettingsOfTheFirstReleaseGiveItsResults) {
  const std::filesystem::path release = source_path("tests/released/0.1.0");
  const nlohmann::json results = nlohmann::json::parse(read_file(release / "results.json"));
  for (const auto& [name, stored] : results.items()) {
    const bool classifies = name == "classify";
    const nlohmann::json found =
        json({classifies ? "classify" : "detect", release / "net.onnx", cat, "--settings",
              release / (name + ".json")})[0][classifies ? "classes" : "detections"]
            .flatten();
    const nlohmann::json expected = stored.flatten();
    ASSERT_EQ(found.size(), expected.size()) << name;
    for (const auto& [place, value] : expected.items()) {
      if (value.is_number()) {
        EXPECT_NEAR(found.at(place), value, 1e-4) << name << place;
      } else {
        EXPECT_EQ(found.at(place), value) << name << place;
      }
    }
  }
}

TEST_F(Command, FoldersTakeEveryFormat) {
  std::filesystem::create_directories(folder / "all");
  for (const std::string& format : io::image_formats()) {
    io::write_image(folder / ("all/a." + format), fill({{4, 4}, 9, DataType::u8}));
  }
  const std::string model =
      folder.write("m.onnx", onnx_giving({{"y", floats({0, 2}, {1, 1, 2})}}, {1, 3, 4, 4}));
  EXPECT_EQ(
      json({"segment", model, folder / "all", "-o", folder / "drawn", "--format", "bmp"}).size(),
      io::image_formats().size());
  EXPECT_TRUE(exists(folder / "drawn/a-classes2.bmp"));
}

TEST_F(Command, FoldersAreReadPastABadFile) {
  NEED_DATA("ultraface");
  NEED_DATA("mnist");
  std::filesystem::create_directories(folder / "my fotos/été");
  for (const char* name : {"my fotos/a.JFIF", "my fotos/été/a.png"}) {
    folder.write(name, read_file(cat));
  }
  for (const char* name : {"my fotos/b.jpg", "my fotos/._a.png", "my fotos/notes.txt"}) {
    folder.write(name, "no picture");
  }
  for (std::vector<std::string> command :
       {std::vector<std::string>{"classify", mnist},
        {"detect", ultraface, "--settings", settings, "-o", folder / "drawn"}}) {
    command.insert(command.end(), {folder / "my fotos", "--json"});
    EXPECT_EQ(foveal(command), 1);
    const nlohmann::json results = nlohmann::json::parse(out);
    ASSERT_EQ(results.size(), 2) << err;
    EXPECT_EQ(results[1]["image"], (folder / "my fotos/été/a.png").string());
    EXPECT_NE(err.find("b.jpg: this is not"), std::string::npos) << err;
    EXPECT_NE(err.find("1 of the 3 pictures"), std::string::npos) << err;
  }
  EXPECT_TRUE(exists(folder / "drawn/a-boxes.png") && exists(folder / "drawn/a-boxes2.png"));
}

#if FOVEAL_HAS_OPENCL
TEST_F(Command, InspectShowsWhatCrossesToAnOpenClDevice) {
  SKIP_UNLESS(has_opencl(), "an OpenCL device");
  NEED_DATA("mnist");
  const nlohmann::json layers = json({"inspect", mnist, "--device", "opencl"})["layers"];
  EXPECT_EQ(layers.front()["op"], "upload");
  EXPECT_EQ(layers.back()["op"], "download");
  EXPECT_EQ(foveal({"verify", mnist, "--device", "opencl"}), 0) << err;
}

TEST_F(Command, TuneShowsProgressAndSavesItsResults) {
  SKIP_UNLESS(has_opencl(), "an OpenCL device");
  NEED_DATA("mnist");
  setenv("FOVEAL_CACHE_DIR", (folder / "cache").c_str(), 1);
  EXPECT_EQ(json({"tune", mnist})["tuned"].size(), 3);
  EXPECT_EQ(std::count(err.begin(), err.end(), '\n'), 3) << err;
  EXPECT_EQ(json({"tune", mnist})["tuned"].size(), 0);
  unsetenv("FOVEAL_CACHE_DIR");
  expect_refusal({"tune", mnist, "--device", "reference"}, "expected an OpenCL device");
}
#endif

}  // namespace
}  // namespace foveal::test
