// Matrices, cameras, corners and descriptors.

#include <numbers>

#include "foveal/vision/camera.hpp"
#include "foveal/vision/corners.hpp"
#include "foveal/vision/descriptors.hpp"
#include "foveal/vision/matrices.hpp"
#include "vision/images.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(VisionPointsTest, cpu_and_opencl());

template <class Call>
testing::AssertionResult is_refused_for(std::string_view cause, const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(cause) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << error.what();
  }
  return testing::AssertionFailure() << "it was accepted";
}

template <size_t Size>
Tensor entries_of(const std::array<double, Size>& matrix) {
  return Tensor::view(matrix.data(), {Size}).clone();
}

vision::Camera wide_camera(int64_t coefficients) {
  std::vector<double> all = {-0.3, 0.1,  2e-3, -1e-3, -0.01, 0.05,
                             0.02, 0.01, 1e-3, -2e-3, 3e-3,  1e-3};
  all.resize(coefficients);
  return {{{3, 3}, {130, 0.5, 70, 0, 125, 40, 0, 0, 1}}, {{1, coefficients}, all}};
}

TEST_P(VisionPointsTest, MinEigenvalue) {
  for (int i = 0; i < 12; ++i) {
    const Tensor image = noise(random, DataType::u8, any_image_size(random));
    // The eigenvalue is a difference of terms that reach 1 for a 3×3 gradient, and grow with it.
    const int gradient = 1 + 2 * (i % 4);
    check(vision::MinEigenvalue{1 + i % 5, gradient, any_border(random)},
          {i % 3 == 0 ? vision::convert_depth(image, {DataType::f32, 1.0f / 255}) : image},
          {.absolute = 1e-6 * std::pow(2, gradient), .of_largest = 2e-5});
  }
}

TEST_P(VisionPointsTest, PeaksUnderAMask) {
  for (int i = 0; i < 12; ++i) {
    const Shape shape{random.integer(1, 20), any_image_size(random).width};
    const Tensor mask = random.tensor({DataType::boolean, shape});
    check(vision::FindPeaks{0, random.pick({0.0f, 0.95f}), 2.5f, 60},
          {random.floats(shape), i % 2 == 0 ? mask : cast(mask, {DataType::u8})});
  }
}

TEST_P(VisionPointsTest, ShiTomasiFindsASquaresCornersWhereTheMaskAllows) {
  const Tensor white = vision::bitwise_not(Tensor::zeros({DataType::u8, {12, 12}}));
  const Tensor image = vision::add_border(white, {{{8, 8}}, vision::Border::constant});
  const auto places = [&](const Tensor& mask) {
    std::vector<std::pair<int, int>> found;
    for (const KeyPoint& point :
         vision::shi_tomasi_corners(image, {}, mask, device()).points.to_vector<KeyPoint>()) {
      found.emplace_back(point.x, point.y);
    }
    std::sort(found.begin(), found.end());
    return found;
  };
  using Places = std::vector<std::pair<int, int>>;
  EXPECT_EQ(places({}), (Places{{8, 8}, {8, 19}, {19, 8}, {19, 19}}));
  EXPECT_EQ(places(vision::add_border(white, {{{0, 16}}, vision::Border::constant})),
            (Places{{8, 8}}));
  EXPECT_TRUE(is_refused_for("mask: expected the image's size", [&] { places(white); }));
}

TEST_P(VisionPointsTest, UndistortionMaps) {
  for (const int64_t coefficients : {0, 4, 5, 8, 12}) {
    vision::Camera camera = wide_camera(coefficients);
    check(vision::UndistortionMaps{camera, any_image_size(random)}, {}, {.absolute = 2e-4});
    camera.new_camera_matrix = {{3, 4}, {110, 0, 75, -9, 0, 110, 5, 0, 0, 0, 1, 0}};
    camera.rotation = {{3, 3}, {0.96, 0, 0.28, 0, 1, 0, -0.28, 0, 0.96}};
    check(vision::UndistortionMaps{camera, {9, 131}}, {}, {.absolute = 2e-4});
  }
}

TEST_P(VisionPointsTest, UndistortIsRemapByTheMaps) {
  const Tensor image = blobs(random, {20, 24}, 3);
  const auto [map_x, map_y] = vision::undistortion_maps(wide_camera(5), {20, 24}, device());
  EXPECT_TRUE(matches(vision::undistort(image, {wide_camera(5)}, device()),
                      vision::remap(image, map_x, map_y, {}, device())));
}

TEST_P(VisionPointsTest, HammingNeighbors) {
  int k = 0;
  for (const int64_t size : {32, 1, 64, 3, 61, 130}) {
    for (const int64_t train : {40, 0, 1, 2}) {
      check(vision::HammingNeighbors{1 + k++ % 3 % 2},
            {random.tensor({DataType::u8, {random.pick<int64_t>({1, 7, 17, 33}), size}}),
             random.tensor({DataType::u8, {train, size}})});
    }
  }
  // Many ties, among more descriptors than a work group has items.
  check(vision::HammingNeighbors{2},
        {random.tensor({DataType::u8, {3, 1}}), random.tensor({DataType::u8, {5000, 1}})});
  check(vision::HammingNeighbors{},
        {Tensor({DataType::u8, {0, 32}}), random.tensor({DataType::u8, {5, 32}})});
  // Every bit differs, which would overflow a count in bytes.
  const Tensor none = Tensor::zeros({DataType::u8, {1, 300}});
  EXPECT_EQ(vision::hamming_neighbors(none, vision::bitwise_not(none), {2}, device())
                .distances.to_vector<int32_t>(),
            (std::vector{2400, -1}));
}

TEST_P(VisionPointsTest, OrbIsTheSameOnEveryDevice) {
  const Tensor image = blobs(random, {36, 40});
  const vision::Orb options{.capacity = 20, .levels = 2, .threshold = 5, .margin = 3};
  const vision::OrbFeatures expected = vision::orb_features(image, options);
  EXPECT_GE(expected.points.elements(), 10);
  for (const Device& target : devices()) {
    const vision::OrbFeatures found = vision::orb_features(image.to(target), options, {}, target);
    EXPECT_TRUE(matches(found.points, expected.points));
    EXPECT_TRUE(matches(found.descriptors, expected.descriptors));
    EXPECT_TRUE(matches(vision::orb_descriptors(image, found.points, options.scale_step, target),
                        expected.descriptors));
  }
}

TEST(VisionOrb, DescriptorsFollowAQuarterTurn) {
  Random random;
  const Tensor image = blobs(random, {90, 90});
  const Tensor turned =
      vision::warp_affine(image, vision::rotation_matrix({44.5, 44.5}, 90), {{90, 90}});
  const vision::Orb options{.capacity = 40, .levels = 1, .margin = 20};
  const vision::OrbFeatures before = vision::orb_features(image, options);
  const Tensor moved =
      vision::transform_points(before.points, vision::rotation_matrix({44.5, 44.5}, 90));
  const vision::DescriptorMatches found = vision::match_descriptors(
      before.descriptors, vision::orb_descriptors(turned, moved), {.max_distance = 2});
  ASSERT_GT(before.points.elements(), 10);
  EXPECT_EQ(found.query.elements(), before.points.elements());
  EXPECT_TRUE(matches(found.query, found.train));
}

TEST(VisionOrb, AnImageWithoutRoomHasNoFeatures) {
  const vision::OrbFeatures found = vision::orb_features(Tensor::zeros({DataType::u8, {1, 1}}));
  EXPECT_EQ(found.descriptors.shape(), (Shape{0, 32}));
  EXPECT_EQ(
      vision::match_descriptors(found.descriptors, found.descriptors, {0.8, true}).query.elements(),
      0);
}

TEST(VisionMatches, FiltersDropWhatTheyName) {
  const Tensor query = bytes({0x00, 0x01, 0xf0, 0x3c}, {4, 1});
  const Tensor train = bytes({0x00, 0xf1}, {2, 1});
  const auto kept = [&](const vision::MatchFilter& filter) {
    return vision::match_descriptors(query, train, filter).query.to_vector<int32_t>();
  };
  EXPECT_EQ(vision::match_descriptors(query, train).train.to_vector<int32_t>(),
            (std::vector{0, 0, 1, 0}));
  EXPECT_EQ(kept({.ratio = 0.8}), (std::vector{0, 1, 2}));
  EXPECT_EQ(kept({.cross_check = true}), (std::vector{0, 2}));
  EXPECT_EQ(kept({.max_distance = 0}), (std::vector{0}));
}

TEST(VisionCorners, RefiningFindsASaddleBetweenPixels) {
  const Tensor image({DataType::f32, {30, 30}});
  for (int64_t i = 0; i < image.elements(); ++i) {
    const auto [y, x] = std::div(static_cast<int>(i), 30);
    image.data<float>()[i] =
        static_cast<float>(std::tanh((x - 14.3) / 2) * std::tanh((y - 15.8) / 2));
  }
  EXPECT_TRUE(matches(vision::refine_corners(image, {{16, 14}, {13, 17}}),
                      floats({14.3f, 15.8f, 14.3f, 15.8f}, {2, 2}), {.absolute = 0.03}));
  const Tensor flat = Tensor::zeros({DataType::u8, {2, 2}});
  EXPECT_TRUE(
      matches(vision::refine_corners(flat, {{0, 0}, {1.5, 1}}), floats({0, 0, 1.5f, 1}, {2, 2})));
  EXPECT_TRUE(is_refused_for("inside the image", [&] {
    vision::refine_corners(flat, {{0, 0}, {2, NAN}});
  }));
}

TEST(VisionMatrices, QuarterTurnsAreExact) {
  EXPECT_EQ(vision::rotation_matrix({1, 2}, 90), (vision::AffineMatrix{0, 1, -1, -1, 0, 3}));
  EXPECT_EQ(vision::rotation_matrix({1, 2}, -540, 2), (vision::AffineMatrix{-2, 0, 3, 0, -2, 6}));
  EXPECT_DOUBLE_EQ(vision::rotation_matrix({0, 0}, 300)[1], -std::numbers::sqrt3 / 2);
}

TEST(VisionMatrices, ExactOnesReachTheirTargetsAndInvert) {
  const vision::PointList source = {{10, 20}, {300, 5}, {320, 200}, {0, 240}};
  const vision::PointList target = {{0, 0}, {99, 0}, {99, 49}, {0, 49}};
  const vision::PerspectiveMatrix matrix = vision::perspective_matrix(source, target);
  EXPECT_EQ(matrix[8], 1);
  EXPECT_TRUE(
      matches(vision::transform_points(source, matrix), target.values, {.absolute = 1e-11}));
  EXPECT_TRUE(matches(vision::transform_points(target, vision::invert_matrix(matrix)),
                      source.values, {.absolute = 1e-11}));
  const Tensor three = source.values.sliced(0, 0, 3);
  const vision::AffineMatrix affine =
      vision::affine_matrix(three, cast(target.values.sliced(0, 0, 3), {DataType::i16}));
  EXPECT_TRUE(matches(
      vision::transform_points(target.values.sliced(0, 0, 3), vision::invert_matrix(affine)), three,
      {.absolute = 1e-11}));
}

TEST(VisionMatrices, RansacLeavesOutTheOutliers) {
  Random random;
  const Tensor source = random.tensor({DataType::f64, {100, 2}}, 0, 500);
  const auto check_fit = [&](const auto& truth, const auto& find) {
    const Tensor target = vision::transform_points(source, truth);
    target.sliced(0, 0, 60).copy_from(random.tensor({DataType::f64, {60, 2}}, 0, 500));
    const auto fit = find(source, target, {.threshold = 0.5});
    EXPECT_TRUE(matches(entries_of(fit.matrix), entries_of(truth), {.absolute = 1e-8}));
    const bool* inliers = fit.inliers.template data<bool>();
    EXPECT_EQ(std::count(inliers, inliers + 60, true), 0);
    EXPECT_EQ(std::count(inliers + 60, inliers + 100, true), 40);
  };
  check_fit(vision::rotation_matrix({200, 100}, 25, 1.1), vision::find_similarity);
  check_fit(vision::AffineMatrix{-1.1, 0.2, 500, 0.1, 0.8, 9}, vision::find_affine);
  check_fit(vision::PerspectiveMatrix{1.1, 0.2, 5, -0.1, 0.9, 30, 4e-4, -2e-4, 1},
            vision::find_homography);
}

TEST(VisionMatrices, DegeneratePointsAreRefused) {
  const vision::PointList line = {{0, 0}, {1, 1}, {2, 2}, {3, 3}};
  const vision::PointList square = {{0, 0}, {1, 0}, {1, 1}, {0, 1}};
  const vision::PointList same = {{1, 1}, {1, 1}};
  EXPECT_TRUE(is_refused_for("one line", [&] { vision::perspective_matrix(square, line); }));
  EXPECT_TRUE(
      is_refused_for("3 pairs of points, got 4", [&] { vision::affine_matrix(square, square); }));
  EXPECT_TRUE(is_refused_for("one line", [&] { vision::find_affine(line, square); }));
  EXPECT_TRUE(is_refused_for("one line", [&] { vision::find_homography(line, square); }));
  EXPECT_TRUE(is_refused_for("at least 4 pairs", [&] { vision::find_homography(same, same); }));
  EXPECT_TRUE(is_refused_for("coincide", [&] { vision::find_similarity(same, same); }));
  EXPECT_TRUE(is_refused_for("singular", [&] {
    vision::invert_matrix(vision::PerspectiveMatrix{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9});
  }));
}

TEST(VisionCamera, UndistortingPointsUndoesTheMaps) {
  vision::Camera camera = wide_camera(12);
  camera.new_camera_matrix = vision::optimal_camera_matrix(camera, {80, 140}).new_camera_matrix;
  const auto [map_x, map_y] = vision::undistortion_maps(camera, {80, 140});
  // With an alpha of 0, no pixel looks outside the real picture.
  EXPECT_GT(vision::min_max_location(map_x).minimum.value, -0.5);
  EXPECT_LT(vision::min_max_location(map_y).maximum.value, 79.5);
  const Tensor real =
      stack({map_x.sliced(0, 7, 8).reshaped({140}), map_y.sliced(0, 7, 8).reshaped({140})}, {1});
  const Tensor ideal = stack({counting({140}), floats(std::vector(140, 7.0f))}, {1});
  EXPECT_TRUE(matches(vision::undistort_points(real, camera, 40), ideal, {.absolute = 1e-3}));
}

}  // namespace

}  // namespace foveal::test
