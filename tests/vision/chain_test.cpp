#include <map>

#include "harness/graph_test.hpp"
#include "vision/images.hpp"

namespace foveal::test {

namespace {

class ImageChainTest : public GraphTest {
 protected:
  Value image(const Tensor& pixels) {
    const std::string name = "image" + std::to_string(inputs.size());
    inputs.add(name, pixels);
    known_[graph.input(name, pixels.info()).id] = pixels;
    return {known_.rbegin()->first};
  }

  // Also computes the operator alone, on whole images.
  std::vector<Value> add_all(const Op& op, const std::vector<Value>& values) {
    std::vector<Tensor> tensors;
    for (const Value value : values) tensors.push_back(known_.at(value.id));
    const std::vector<Tensor> results = compute(op, tensors);
    std::vector<Value> outputs = graph.add_all(op, values);
    for (size_t i = 0; i < outputs.size(); ++i) known_[outputs[i].id] = results[i];
    return outputs;
  }
  Value add(const Op& op, const std::vector<Value>& values) { return add_all(op, values)[0]; }

  // A chain must give the very bytes that its links give alone. Returns the nodes that did work.
  std::vector<std::string> run_exactly(const std::vector<Value>& outputs) {
    for (const Value output : outputs) graph.output(std::to_string(output.id), output);
    std::vector<std::string> work;
    for (const Device& device :
         {Device("cpu", {.threads = 1}), Device("cpu", {.executor = eager_executor()})}) {
      work.clear();
      const Model model(graph, device);
      const NamedTensors results = model.run(inputs, [&](const Layer& layer) {
        if (layer.kernel != "view" && layer.op != "output") work.push_back(layer.op);
      });
      for (const Value output : outputs) {
        EXPECT_TRUE(matches(results[std::to_string(output.id)], known_.at(output.id)));
      }
      if (device.threads() == 1) memory = model.memory_use();
    }
    return work;
  }

  MemoryUse memory;

 private:
  std::map<int, Tensor> known_;
};

TEST_F(ImageChainTest, KeepsNoWholeImage) {
  Value x = add(vision::ConvertColor{}, {image(blobs(random, {3000, 600}, 3))});
  x = add(vision::Magnitude{},
          add_all(vision::Gradient{}, {add(vision::GaussianBlur{{5, 5}}, {x})}));
  x = add(vision::Threshold{60}, {add(vision::ConvertDepth{DataType::u8}, {x})});
  EXPECT_EQ(run_exactly({x}),
            std::vector<std::string>{
                "vision.convert_color+vision.gaussian_blur+vision.gradient+vision.magnitude+"
                "vision.convert_depth+vision.threshold"});
  EXPECT_EQ(memory.arena, 0);
  EXPECT_LT(memory.scratch, 3000 * 600 / 2);
}

TEST_F(ImageChainTest, JoinsBranchesThatMeetAgain) {
  const Value blurred = add(vision::BoxBlur{{4, 3}}, {image(blobs(random, {301, 70}))});
  const Value smooth = add(vision::PyramidUp{{301, 70}}, {add(vision::PyramidDown{}, {blurred})});
  EXPECT_EQ(run_exactly({add(vision::Arithmetic{vision::ArithmeticKind::absolute_difference},
                             {blurred, smooth})})
                .size(),
            1U);
}

TEST_F(ImageChainTest, EndsWhereAWholeImageIsNeeded) {
  const Value blurred = add(vision::GaussianBlur{}, {image(blobs(random, {200, 70}))});
  const Value turned =
      add(vision::Warp{{150, 80}}, {blurred, image(floats({1, 0.2f, 0, -0.2f, 1, 9}, {2, 3}))});
  const Value edges = add(vision::Canny{}, {add(vision::RankFilter{}, {turned})});
  const Value thick = add(vision::RankFilter{vision::RankKind::maximum}, {edges});
  const Value output_too = add(vision::BitwiseNot{}, {thick});
  EXPECT_EQ(run_exactly({output_too, add(vision::BoxBlur{}, {output_too})}),
            (std::vector<std::string>{"vision.gaussian_blur",
                                      "vision.warp+vision.rank_filter+vision.canny",
                                      "vision.rank_filter+vision.bitwise_not", "vision.box_blur"}));
}

TEST_F(ImageChainTest, AnyFiltersInAnyOrder) {
  const std::vector<Op> filters = {
      vision::BoxBlur{{20, 19}, vision::Border::symmetric},
      vision::GaussianBlur{{9, 3}, 0, vision::Border::constant, 9},
      vision::Filter{{{2, 2}, {1, 2, 3, 5}}, 11},
      vision::RankFilter{vision::RankKind::median, {17, 17}},
      vision::RankFilter{vision::RankKind::minimum, {4, 5}, vision::MaskShape::disk},
      vision::Morphology{vision::MorphologyKind::gradient},
      vision::Resize{{260, 64}, vision::Interpolation::bicubic},
      vision::Resize{{130, 32}},
      vision::Resize{{41, 50}, vision::Interpolation::area},
      vision::PyramidDown{},
      vision::PyramidUp{},
      vision::Clahe{},
      vision::Normalize{},
      vision::BilateralFilter{3},
      vision::AdaptiveThreshold{5},
      vision::InRange{{90}, {170}},
      vision::ConvertColor{vision::ColorFormat::bayer_grbg},
      vision::EqualizeHistogram{},
  };
  const std::vector<Op> ends = {
      vision::Canny{5, 30, 5},
      vision::HarrisResponse{2},
      vision::Histogram{},
      vision::MeanDeviation{},
      vision::MinMaxLocation{},
      vision::HogBlocks{{{2, 2}, {4, 4}, {3, 3}}},
      vision::SuppressNonMaxima{},
      vision::ConvertColor{vision::ColorFormat::gray, vision::ColorFormat::yuv444},
      PrepareImage{
          .size = {70, 9}, .fit = ImageFit::letterbox, .format = vision::ColorFormat::gray}};
  std::vector<Value> outputs;
  for (size_t i = 0; i < 3 * ends.size(); ++i) {
    Value x = image(blobs(random, {random.integer(60, 300), 48}));
    for (int link = 0; link < 3; ++link) {
      x = add(filters[random.integer(0, std::ssize(filters) - 1)], {x});
    }
    outputs.push_back(add_all(ends[i % ends.size()], {x}).back());
  }
  const Value x = add(vision::GaussianBlur{}, {image(noise(random, DataType::u8, {300, 40}))});
  outputs.push_back(add(vision::FastCorners{.threshold = 5, .capacity = 50}, {x}));
  run_exactly(outputs);
}

TEST_F(ImageChainTest, ReadsPlanesThatOtherLinksMake) {
  const Value luma = add(vision::GaussianBlur{}, {image(blobs(random, {300, 40}))});
  const Value chroma = add(vision::BoxBlur{}, {image(blobs(random, {150, 20}, 2))});
  EXPECT_EQ(
      run_exactly({add(vision::ConvertColor{vision::ColorFormat::nv12, vision::ColorFormat::i420},
                       {luma, chroma})})
          .size(),
      1U);
}

TEST_F(ImageChainTest, FeedsAModel) {
  NEED_DATA("ultraface");
  const std::filesystem::path path = data_path("ultraface/version-RFB-320.onnx");
  const PrepareImage preparation{
      .size = {240, 320}, .fit = ImageFit::letterbox, .format = vision::ColorFormat::nv12};
  const Tensor frame =
      vision::convert_color(blobs(random, {360, 640}, 3), {.to = vision::ColorFormat::nv12});
  const Value camera = image(frame);
  EXPECT_INVALID("input \"input\": expected f32[1, 3, 240, 320], got u8[540, 640]",
                 graph.add_model(path, {camera}));
  for (const auto& [name, value] : graph.add_model(path, {graph.add(preparation, {camera})})) {
    graph.output(name, value);
  }
  std::vector<std::string> work;
  const NamedTensors results =
      Model(graph).run(inputs, [&](const Layer& layer) { work.push_back(layer.op); });
  EXPECT_EQ(work.at(0), "prepare_image");
  EXPECT_TRUE(work.at(1).starts_with("convolution"));
  EXPECT_TRUE(matches(results["scores"],
                      Model(path).run({{"input", prepare_image(frame, preparation)}})["scores"]));
}

}  // namespace

}  // namespace foveal::test
