#include "vision/images.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(VisionGeometryTest, cpu_and_opencl());

DataType any_sampled_type(Random& random) {
  return random.pick(
      {DataType::u8, DataType::u8, DataType::f32, DataType::f32, DataType::u16, DataType::i16});
}

TEST_P(VisionGeometryTest, KnownResizes) {
  const auto to_five = [](vision::Sampling sampling) {
    return vision::Resize{{1, 5}, vision::Interpolation::bilinear, sampling};
  };
  const Tensor two = floats({0, 8}, {1, 2});
  check_known(to_five(vision::Sampling::align_corners), {two}, floats({0, 2, 4, 6, 8}, {1, 5}));
  check_known(to_five(vision::Sampling::center), {two}, floats({0, 0.8f, 4, 7.2f, 8}, {1, 5}),
              {.absolute = 1e-6});
  check_known(to_five(vision::Sampling::top_left), {two}, floats({0, 3.2f, 6.4f, 8, 8}, {1, 5}),
              {.absolute = 1e-6});
  check_known(vision::Resize{{1, 2}, vision::Interpolation::area}, {bytes({30, 60, 120}, {1, 3})},
              bytes({40, 100}, {1, 2}));
}

TEST_P(VisionGeometryTest, Resizes) {
  for (int i = 0; i < 80; ++i) {
    vision::Resize op{any_image_size(random), static_cast<vision::Interpolation>(i % 4)};
    if (op.interpolation != vision::Interpolation::area && random.flip()) {
      op.sampling = static_cast<vision::Sampling>(i % 3);
    }
    const DataType type = any_sampled_type(random);
    check(op, {any_image(random, type)},
          op.interpolation == vision::Interpolation::nearest ? Tolerance{} : one_rounding);
  }
  for (const int64_t width : {1, 31, 70}) {
    check(vision::Resize{{3, width}}, {noise(random, DataType::u8, {6, 2 * width})}, {.steps = 1});
  }
}

TEST_P(VisionGeometryTest, HalvesAndSparseSamples) {
  for (int i = 0; i < 40; ++i) {
    const auto [height, width] = any_image_size(random);
    const Tensor image =
        noise(random, any_sampled_type(random), {2 * height, 2 * width}, any_channels(random));
    check(vision::Resize{{height, width}}, {image}, one_rounding);
    check(vision::Resize{{height, width / 5 + 1}, static_cast<vision::Interpolation>(i % 2)},
          {image}, one_rounding);
  }
}

TEST_P(VisionGeometryTest, MovesLabelsOfAnyType) {
  for (const DataType type : {DataType::i32, DataType::i64, DataType::boolean, DataType::f16}) {
    const Tensor labels = cast(any_image(random, DataType::u8), {type});
    check(vision::Resize{any_image_size(random), vision::Interpolation::nearest}, {labels});
  }
  const Tensor image = bytes({1, 2, 3, 4, 5, 6}, {2, 3});
  check_known(vision::Flip{}, {image}, bytes({3, 2, 1, 6, 5, 4}, {2, 3}));
  check_known(vision::RotateQuarters{}, {image}, bytes({3, 6, 2, 5, 1, 4}, {3, 2}));
  for (int i = 0; i < 12; ++i) {
    check(vision::Flip{static_cast<vision::FlipKind>(i % 3)},
          {any_image(random, any_sampled_type(random))});
    check(vision::RotateQuarters{i - 4}, {any_image(random, any_sampled_type(random))});
  }
}

TEST_P(VisionGeometryTest, Warps) {
  for (int i = 0; i < 40; ++i) {
    const Tensor image =
        noise(random, any_sampled_type(random),
              i % 2 == 0 ? Size2D{40, 90} : any_image_size(random), any_channels(random));
    const double angle = random.real(-0.3, 0.3);
    std::vector<double> matrix = {
        std::cos(angle),   std::sin(angle), random.real(-9, 9), -std::sin(angle), 1.1,
        random.real(-9, 9)};
    if (i % 3 == 0) matrix.insert(matrix.end(), {random.real(0, 1e-3), random.real(0, 1e-3), 1.1});
    const Tensor given = Tensor::from(matrix, {std::ssize(matrix) / 3, 3});
    // A coordinate in f32 is good to about 1e-4 pixels, and so a pixel to that share of its range.
    check(vision::Warp{{random.integer(1, 36), i == 0 ? 300 : random.integer(1, 70)},
                       i % 5 < 3 ? vision::Interpolation::bilinear : vision::Interpolation::bicubic,
                       random.flip(),
                       any_border(random),
                       33},
          {image, i % 4 == 0 ? cast(given, {DataType::f32}) : given},
          {.absolute = 0.03, .steps = size_of(image.type()) == 2 ? 8 : 1});
  }
  check_known(vision::Warp{{1, 3}, vision::Interpolation::nearest},
              {bytes({1, 2, 3}, {1, 3}), floats({1, 0, 1, 0, 1, 0}, {2, 3})},
              bytes({0, 1, 2}, {1, 3}));
}

TEST_P(VisionGeometryTest, Remaps) {
  for (int i = 0; i < 48; ++i) {
    const Tensor image = any_image(random, any_sampled_type(random));
    const double beyond = i % 3 == 0 ? 400 : i % 3 == 1 ? 1 : 0;
    const auto map = [&](int axis) {
      Tensor places =
          random.floats({4, 37}, -beyond, static_cast<double>(image.shape()[axis] - 1) + beyond);
      if (i % 3 == 0) {
        places.data<float>()[random.integer(0, 140)] = random.pick({NAN, INFINITY, -1e20f});
      }
      return places;
    };
    const auto interpolation = static_cast<vision::Interpolation>(i % 2 * random.integer(1, 2));
    check(vision::Remap{interpolation, any_border(random), 200}, {image, map(1), map(0)},
          i % 2 == 0 ? Tolerance{} : one_rounding);
  }
}

TEST_P(VisionGeometryTest, Pyramids) {
  for (int i = 0; i < 30; ++i) {
    const Tensor image = any_image(random, any_sampled_type(random));
    // In 16 bits, halves may round to even.
    const Tolerance close{.relative = 1e-6, .steps = size_of(image.type()) == 2 ? 1 : 0};
    check(vision::PyramidDown{any_border(random), 50}, {image}, close);
    check(vision::PyramidUp{{2 * image.shape()[0] - i % 2, 2 * image.shape()[1] - i / 2 % 2}},
          {image}, close);
  }
  const Tensor image = noise(random, DataType::u8, {21, 38}, 3);
  check(vision::GaussianPyramid{7}, {image});
  check(vision::GaussianPyramid{2, vision::orb_scale}, {image}, {.steps = 1});
  check(vision::LaplacianPyramid{4}, {image});
  check_known(vision::LaplacianReconstruct{}, vision::laplacian_pyramid(image, {5}, device()),
              image);
  const Tensor depths = noise(random, DataType::u16, {21, 38});
  check_known(vision::LaplacianReconstruct{}, vision::laplacian_pyramid(depths, {3}, device()),
              depths);
}

}  // namespace

}  // namespace foveal::test
