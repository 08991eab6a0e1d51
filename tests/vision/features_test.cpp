#include <fstream>

#include "foveal/io.hpp"
#include "vision/images.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(VisionFeaturesTest, cpu_and_opencl());

Tensor white_square() {
  const Tensor square = vision::bitwise_not(Tensor::zeros({DataType::u8, {12, 12}}));
  return vision::add_border(square, {{{8, 8}}, vision::Border::constant});
}

TEST_P(VisionFeaturesTest, KnownCornersOfASquare) {
  std::vector<std::pair<int, int>> places;
  for (const KeyPoint& point :
       vision::harris_corners(white_square(), {}, device()).points.to_vector<KeyPoint>()) {
    places.emplace_back(point.x, point.y);
  }
  std::sort(places.begin(), places.end());
  EXPECT_EQ(places, (std::vector<std::pair<int, int>>{{8, 8}, {8, 19}, {19, 8}, {19, 19}}));
}

TEST_P(VisionFeaturesTest, Canny) {
  for (int i = 0; i < 36; ++i) {
    const int gradient = 3 + 2 * (i % 3);
    const double gain = std::pow(12, gradient / 2 - 1);
    const Size2D size = i % 4 == 0 ? Size2D{40, 140} : any_image_size(random);
    check(vision::Canny{random.real(0, 150) * gain, random.real(100, 600) * gain, gradient,
                        static_cast<vision::Norm>(i / 3 % 2), any_border(random), 128},
          {blobs(random, size, any_channels(random))});
  }
}

// One strong spot at the end of a faint line that winds through every band.
TEST_P(VisionFeaturesTest, CannyFollowsLongEdges) {
  const Tensor image = Tensor::zeros({DataType::u8, {90, 200}});
  for (int64_t y = 5; y < 85; ++y) {
    for (int64_t x = 5; x < 195; ++x) {
      if (x % 12 < 6 || (x / 12 % 2 == 0 ? y < 11 : y >= 79)) {
        image.data<uint8_t>()[y * 200 + x] = 30;
      }
    }
  }
  EXPECT_EQ(vision::locate(vision::canny(image, {20, 300}, device()), 255).count, 0);
  image.data<uint8_t>()[40 * 200 + 180] = 200;
  check(vision::Canny{20, 300}, {image});
  EXPECT_GT(vision::locate(vision::canny(image, {20, 300}, device()), 255).count, 2000);
}

TEST_P(VisionFeaturesTest, Harris) {
  for (int i = 0; i < 24; ++i) {
    const Tensor image = noise(random, DataType::u8, any_image_size(random));
    check(vision::HarrisResponse{1 + i % 5, 1 + 2 * (i % 4), 0.04f, any_border(random)},
          {i % 3 == 0 ? vision::convert_depth(image, {DataType::f32, 1.0f / 255}) : image},
          {.absolute = 1e-9, .of_largest = 2e-5});
  }
}

TEST_P(VisionFeaturesTest, Peaks) {
  for (int i = 0; i < 24; ++i) {
    // Whole numbers make plateaus and ties.
    const Tensor image =
        unary(random.floats({random.integer(1, 30), any_image_size(random).width}, -5, 9),
              {UnaryKind::round});
    check(vision::FindPeaks{random.pick({-9.0f, 0.0f, 7.0f}), random.pick({0.0f, 0.9f}),
                            random.pick({0.0f, 2.5f, 11.0f}), random.integer(0, 200)},
          {image});
  }
}

TEST_P(VisionFeaturesTest, Fast) {
  for (int i = 0; i < 24; ++i) {
    const Size2D size{random.integer(5, 16), any_image_size(random).width + 4};
    check(vision::FastCorners{random.pick({0, 10, 60, 255}), i % 3 != 0, random.integer(0, 300)},
          {i % 2 == 0 ? noise(random, DataType::u8, size) : blobs(random, size)});
  }
  const KeyPoints all =
      vision::fast_corners(noise(random, DataType::u8, {40, 80}), {0, false}, device());
  EXPECT_GT(all.count, 40 * 80 / 8);
  EXPECT_FALSE(all.overflowed());
}

TEST_P(VisionFeaturesTest, FlowFindsAShift) {
  const Tensor previous = vision::gaussian_blur(blobs(random, {70, 90}), {{5, 5}});
  const Tensor next = vision::warp_affine(previous, {1, 0, 2.5, 0, 1, -1.25},
                                          {.size = {70, 90}, .border = vision::Border::reflect});
  const Tensor inside = floats({30, 30, 45.5f, 40.25f, 60, 25}, {3, 2});
  check_known(vision::OpticalFlow{}, {previous, next, inside},
              binary(inside, floats({2.5f, -1.25f}), {}), {.absolute = 0.1});
  const Tensor anywhere =
      floats({0, 0, 89, 69, 3.5f, 40, 200, 5, NAN, 3, -1e30f, 1e30f, 20, 20}, {7, 2});
  for (int i = 0; i < 4; ++i) {
    const vision::OpticalFlow op{.window = {5 + 4 * i, 21 - 4 * i},
                                 .levels = 1 + i % 2,
                                 .scale = i == 3 ? vision::orb_scale : 0.5,
                                 .border = static_cast<vision::Border>(i)};
    check(op, {previous, next, anywhere, i == 2 ? binary(anywhere, floats({2, -1}), {}) : Tensor()},
          {.absolute = 0.02});
  }
  check(vision::OpticalFlow{}, {previous, next, Tensor({DataType::f32, {0, 2}})});
  const Tensor flat = Tensor::zeros(previous.info());
  EXPECT_FALSE(*vision::optical_flow(flat, flat, inside, {}, {}, device()).found.data<bool>());
}

TEST_P(VisionFeaturesTest, FlowAgreesWithKhronos) {
  NEED_DATA("openvx_cts");
  const auto frame = [](const std::string& name) {
    return vision::convert_color(io::read_image(data_path("openvx_cts/" + name)), {});
  };
  for (const int64_t side : {5, 9}) {
    std::ifstream file(data_path("openvx_cts/optflow_pyrlk_" + std::to_string(side) + "x" +
                                 std::to_string(side) + ".txt"));
    std::vector<float> starts;
    std::vector<float> ends;
    for (float id = 0, status = 0, x = 0, y = 0, u = 0, v = 0;
         file >> id >> status >> x >> y >> u >> v;) {
      if (status == 0) continue;
      starts.insert(starts.end(), {x, y});
      ends.insert(ends.end(), {u, v});
    }
    const int64_t count = std::ssize(starts) / 2;
    const vision::Tracks tracks = vision::optical_flow(
        frame("optflow_00.png"), frame("optflow_01.png"), floats(starts, {count, 2}),
        {{side, side}, 4, 100, 0.001f}, {}, device());
    int64_t close = 0;
    for (int64_t i = 0; i < count; ++i) {
      const float* found = tracks.points.data<float>() + 2 * i;
      if (tracks.found.data<bool>()[i] &&
          std::hypot(found[0] - ends[2 * i], found[1] - ends[2 * i + 1]) <= 1) {
        ++close;
      }
    }
    EXPECT_GT(count, 50);
    EXPECT_GE(100 * close, 95 * count) << close << " of " << count;
  }
}

TEST_P(VisionFeaturesTest, HogBlocks) {
  for (int i = 0; i < 9; ++i) {
    const Size2D cell{random.integer(2, 5), random.integer(2, 5)};
    const vision::Hog hog{cell,
                          {cell.height * random.integer(1, 3), cell.width * random.integer(1, 2)},
                          {random.integer(3, 9), random.integer(3, 9)},
                          random.pick({2, 9, 18}),
                          random.flip(),
                          random.flip(),
                          static_cast<vision::BlockNorm>(i % 3)};
    check(vision::HogBlocks{hog},
          {blobs(random, {random.integer(15, 25), random.integer(10, 40)}, random.pick({1, 3, 4}))},
          {.absolute = 2e-5});
  }
  check(vision::HogDescriptor{{24, 16}, {8, 16}}, {blobs(random, {35, 50})}, {.absolute = 2e-5});
}

TEST_P(VisionFeaturesTest, HogFindsItsOwnWindowAtAnotherScale) {
  const Tensor pattern = vision::resize(blobs(random, {16, 16}), {{32, 32}});
  const Tensor model =
      concat({vision::hog_descriptor(pattern, {{32, 32}}).reshaped({324}), floats({-7})}, {});
  const Tensor scene = vision::resize(
      vision::add_border(pattern, {{{8, 0}, {16, 8}}, vision::Border::replicate}), {{60, 84}});
  vision::HogDetect op{.windows = {{32, 32}}, .scale_step = 1.5};
  const Tensor rows = vision::hog_detect(scene, {model}, op, device());
  ASSERT_EQ(rows.shape()[0], 1);
  EXPECT_TRUE(matches(rows.sliced(1, 2, 6), floats({24, 12, 72, 60}, {1, 4})));

  op = {.windows = {{32, 32}, {16, 24}},
        .threshold = -2,
        .scale_step = 1.5,
        .min_distance = 20,
        .capacity = 9};
  check(op, {blobs(random, {40, 60}), model, random.floats({73})}, {.absolute = 1e-3});
  EXPECT_EQ(vision::hog_detect(Tensor::zeros({DataType::u8, {9, 9}}), {model},
                               {.windows = {{32, 32}}}, device())
                .elements(),
            0);
}

TEST_P(VisionFeaturesTest, Positions) {
  const Tensor points = vision::fast_corners(noise(random, DataType::u8, {30, 60})).points;
  check(vision::Positions{}, {points});
  check(vision::Positions{}, {points.sliced(0, 0, 0)});
  const KeyPoint first = points.to_vector<KeyPoint>()[0];
  check_known(vision::Positions{}, {points.sliced(0, 0, 1)},
              floats({static_cast<float>(first.x), static_cast<float>(first.y)}, {1, 2}));
}

}  // namespace

}  // namespace foveal::test
