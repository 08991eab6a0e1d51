#include "vision/images.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(VisionMasksTest, cpu_and_opencl());

Tensor any_mask(Random& random, int index) {
  const Size2D size = index % 4 == 0 ? Size2D{21, 200} : any_image_size(random);
  const Tensor image = index % 3 == 0 ? blobs(random, size) : noise(random, DataType::u8, size);
  const Tensor mask =
      vision::threshold(image, {.threshold = random.pick({-1.0f, 20.0f, 110.0f, 150.0f, 255.0f}),
                                .kind = vision::ThresholdKind::to_zero});
  return index % 5 == 0 ? cast(mask, {DataType::boolean}) : mask;
}

TEST_P(VisionMasksTest, Labels) {
  const Tensor mask = bytes({0, 0, 0, 9, 1, 0, 1, 0}, {2, 4});
  check_known(vision::LabelComponents{8}, {mask},
              Tensor::from<int32_t>({0, 0, 0, 2, 1, 0, 2, 0}, {2, 4}));
  check_known(vision::LabelComponents{4}, {mask},
              Tensor::from<int32_t>({0, 0, 0, 1, 2, 0, 3, 0}, {2, 4}));
  for (int i = 0; i < 50; ++i) {
    check(vision::LabelComponents{random.pick({4, 8})}, {any_mask(random, i)});
  }
}

TEST_P(VisionMasksTest, Distances) {
  for (int i = 0; i < 30; ++i) {
    const vision::DistanceTransform op{static_cast<vision::Metric>(i / 10)};
    check(op, {any_mask(random, i)}, {.relative = 2e-7});
    // Too far for a search.
    const Size2D size = i % 2 == 0 ? Size2D{3, 900} : Size2D{300, 7};
    std::vector<uint8_t> pixels(size.height * size.width, 1);
    for (int k = 0; k < 4; ++k) pixels[random.integer(0, std::ssize(pixels) / (i % 3 + 1) - 1)] = 0;
    if (i % 10 < 4) check(op, {bytes(pixels, {size.height, size.width})}, {.relative = 2e-7});
  }
}

TEST_P(VisionMasksTest, StatisticsAndContoursAgreeWithTheLabels) {
  for (int i = 0; i < 16; ++i) {
    const Tensor mask = any_mask(random, i);
    if (is_left_out({mask})) continue;
    const auto [labels, statistics] = vision::connected_components(mask, {}, device());
    const std::vector<int32_t> pixels = labels.to_vector<int32_t>();
    const vision::Contours contours =
        vision::find_contours(mask, {vision::ContourMode::two_level}, device());
    size_t outlines = 0;
    for (size_t k = 0; k < contours.size(); ++k) {
      if (contours.hierarchy[k].parent >= 0) continue;
      const int32_t* first = contours[k].data<const int32_t>();
      const int32_t label = pixels[first[1] * mask.shape()[1] + first[0]];
      const vision::Component& own = statistics.at(label);
      const auto [left, top, width, height] = vision::bounding_rectangle(contours[k]);
      EXPECT_EQ(Dims({left, top, width, height}), Dims({own.left, own.top, own.width, own.height}));
      EXPECT_EQ(own.area, std::count(pixels.begin(), pixels.end(), label));
      ++outlines;
    }
    EXPECT_EQ(outlines + 1, statistics.size());
    EXPECT_EQ(statistics[0].area, std::count(pixels.begin(), pixels.end(), 0));
  }
}

TEST_P(VisionMasksTest, Thresholds) {
  for (int i = 0; i < 24; ++i) {
    const Tensor image =
        any_image(random, random.pick({DataType::u8, DataType::u8, DataType::i16, DataType::f32}));
    vision::InRange op{{random.pick({-9.0f, 30.5f, 300.0f})}, {}};
    while (std::ssize(op.high) < (image.rank() == 3 ? image.shape()[2] : 1)) {
      op.high.push_back(random.pick({-1.0f, 200.0f, 220.5f, INFINITY, 9000.0f}));
    }
    check(op, {image});
  }
  const Tensor levels = bytes({10, 12, 200, 11, 210, 40}, {2, 3});
  check_known(vision::OtsuLevel{}, {levels}, Tensor::scalar<int64_t>(40));
  check_known(vision::OtsuThreshold{true}, {levels}, bytes({255, 255, 0, 255, 0, 255}, {2, 3}));
  check_known(vision::AdaptiveThreshold{3, 1}, {bytes({9, 9, 9, 0, 9}, {1, 5})},
              bytes({255, 255, 255, 0, 255}, {1, 5}));
  check(vision::AdaptiveThreshold{5, -3, vision::LocalMean::box, true},
        {blobs(random, {13, 70}, 3)});
}

TEST(VisionPolygons, MeasureASquareWithANotch) {
  const Tensor points = Tensor::from<int32_t>({0, 0, 4, 0, 4, 4, 2, 3, 0, 4}, {5, 2});
  const Tensor square = Tensor::from<int32_t>({0, 0, 4, 0, 4, 4, 0, 4}, {4, 2});
  EXPECT_EQ(vision::contour_area(points, true), 14);
  EXPECT_DOUBLE_EQ(vision::contour_length(points), 12 + 2 * std::sqrt(5.0));
  EXPECT_DOUBLE_EQ(vision::contour_moments(points).m10, 28);
  EXPECT_TRUE(matches(vision::convex_hull(points), square));
  EXPECT_TRUE(matches(vision::approximate_polygon(points, 1.5), square));
  EXPECT_TRUE(matches(vision::rectangle_corners(vision::minimum_area_rectangle(points)),
                      floats({4, 4, 0, 4, 0, 0, 4, 0}, {4, 2}), {.absolute = 1e-6}));
  EXPECT_INVALID("points: expected numbers as [N, 2]", vision::convex_hull(counting({3, 3})));
  EXPECT_INVALID("finite numbers", vision::contour_area(floats({0, NAN}, {1, 2})));
  EXPECT_INVALID("mask: expected u8 or bool", vision::find_contours(counting({3, 3})));
}

}  // namespace

}  // namespace foveal::test
