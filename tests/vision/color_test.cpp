#include "vision/images.hpp"

namespace foveal::test {

namespace {

using vision::ColorFormat;

FOVEAL_KERNEL_SUITE(VisionColorTest, cpu_and_opencl());

constexpr int format_count = static_cast<int>(ColorFormat::yuv444) + 1;

Size2D any_even_size(Random& random) {
  const Size2D size = any_image_size(random);
  return {2 * std::min<int64_t>(size.height, 3), 2 * size.width};
}

// Any bytes, in the shape of that format.
Tensor any_picture(Random& random, ColorFormat format, Size2D size) {
  const Tensor rgb = Tensor::zeros({DataType::u8, {size.height, size.width, 3}});
  return random.tensor(vision::convert_color(rgb, {ColorFormat::rgb, format}).info());
}

// The planes of a picture in one tensor, or that tensor if the format has none.
std::vector<Tensor> planes_of(const Tensor& picture, ColorFormat format) {
  if (format < ColorFormat::nv12) return {picture};
  std::vector<Tensor> planes = vision::extract_yuv(picture, {format}, "reference");
  if (format == ColorFormat::nv21) std::swap(planes[1], planes[2]);
  if (format <= ColorFormat::nv21) {
    planes = {planes[0], vision::combine_channels({planes[1], planes[2]})};
  }
  return planes;
}

TEST_P(VisionColorTest, KnownFullRangeBt709) {
  check_known(vision::ConvertColor{ColorFormat::rgb, ColorFormat::yuv444,
                                   vision::ColorStandard::bt709, vision::ColorRange::full},
              {bytes({33, 81, 46}, {1, 1, 3})}, bytes({68, 116, 106}, {3, 1}));
}

TEST_P(VisionColorTest, EveryPairOfFormats) {
  for (int i = 0; i < format_count * format_count; ++i) {
    const vision::ConvertColor op{
        static_cast<ColorFormat>(i / format_count), static_cast<ColorFormat>(i % format_count),
        static_cast<vision::ColorStandard>(random.integer(0, 1)),
        static_cast<vision::ColorRange>(random.integer(0, 1)), random.flip()};
    SCOPED_TRACE(i);
    const Tensor picture = any_picture(random, op.from, any_even_size(random));
    const bool only_moves = (op.from > ColorFormat::gray && op.to >= ColorFormat::gray) ||
                            (op.from <= ColorFormat::gray && op.to < ColorFormat::gray);
    check(op, random.flip() ? planes_of(picture, op.from) : std::vector{picture},
          {.steps = only_moves ? 0 : 1});
    if (op.from <= ColorFormat::gray && op.to <= ColorFormat::gray) {
      check(op, {cast(picture, {DataType::f32})}, {.relative = 1e-6});
      check(op, {random.tensor({DataType::u16, picture.shape()})}, {.steps = 1});
    }
  }
}

TEST_P(VisionColorTest, Channels) {
  for (int i = 0; i < 24; ++i) {
    const Tensor image = noise(random, random.pick({DataType::u8, DataType::u16, DataType::f32}),
                               any_image_size(random), 2 + i % 3);
    check(vision::ExtractChannels{}, {image});
    check(vision::ExtractChannels{{1, 0}}, {image});
    check_known(vision::CombineChannels{}, vision::extract_channels(image), image);
    check(vision::CombineChannels{}, vision::extract_channels(image));
  }
}

TEST_P(VisionColorTest, YuvPlanes) {
  for (int i = 0; i < 18; ++i) {
    const auto format = static_cast<ColorFormat>(static_cast<int>(ColorFormat::yuyv) + i % 6);
    const Tensor picture = any_picture(random, format, any_even_size(random));
    check(vision::ExtractYuv{format}, {picture});
    check(vision::CombineYuv{format}, vision::extract_yuv(picture, {format}));
    check_known(vision::CombineYuv{format}, vision::extract_yuv(picture, {format}), picture);
  }
}

TEST_P(VisionColorTest, PreparesPicturesOfAnyFormat) {
  for (int i = 0; i < 4 * format_count; ++i) {
    const PrepareImage op{.size = {random.integer(1, 12), random.integer(1, 70)},
                          .fit = static_cast<ImageFit>(i % 3),
                          .crop_fraction = 0.875f,
                          .antialias = random.flip(),
                          .channels = static_cast<ChannelOrder>(random.integer(0, 2)),
                          .mean = {120, 110, 100},
                          .deviation = {50, 60, 70},
                          .layout = static_cast<Layout>(random.integer(0, 1)),
                          .format = static_cast<ColorFormat>(i % format_count)};
    const Tensor picture =
        any_picture(random, op.format, {2 * random.integer(1, 12), any_even_size(random).width});
    // The conversion from YUV may be a level off, and then the rest must add nothing to that.
    check(op, random.flip() ? planes_of(picture, op.format) : std::vector{picture},
          {.absolute = 1e-5 + (op.format > ColorFormat::gray ? 1.0 / 50 : 0)});
    PrepareImage from_rgb = op;
    from_rgb.format = ColorFormat::rgb;
    EXPECT_TRUE(matches(prepare_image(picture, op, device()),
                        prepare_image(vision::convert_color(picture, {op.format, ColorFormat::rgb}),
                                      from_rgb, "reference"),
                        {.absolute = 1e-5}));
  }
}

TEST(Letterbox, KeepsTheProportions) {
  const PrepareImage op{.size = {4, 4},
                        .fit = ImageFit::letterbox,
                        .channels = ChannelOrder::gray,
                        .deviation = {1, 1, 1}};
  const ImagePlacement place = place_image(op, {10, 20});
  EXPECT_EQ(place.target.top, 1);
  EXPECT_EQ(place.target.size.height, 2);
  EXPECT_TRUE(matches(
      prepare_image(Tensor::zeros({DataType::u8, {10, 20, 3}}), op),
      floats({114, 114, 114, 114, 0, 0, 0, 0, 0, 0, 0, 0, 114, 114, 114, 114}, {1, 1, 4, 4})));
}

TEST_P(VisionColorTest, HsvAndLab) {
  using enum vision::ColorFormat;
  const Tensor colours = bytes({255, 0, 0, 0, 128, 128, 255, 255, 255}, {1, 3, 3});
  check_known(vision::ConvertColor{rgb, hsv}, {colours},
              bytes({0, 255, 255, 90, 255, 128, 0, 0, 255}, {1, 3, 3}));
  check_known(vision::ConvertColor{rgb, lab}, {colours},
              bytes({136, 208, 195, 123, 99, 119, 255, 128, 128}, {1, 3, 3}));
  for (int i = 0; i < 24; ++i) {
    const vision::ColorFormat space = i % 2 == 0 ? hsv : lab;
    const vision::ColorFormat plain = random.pick({rgb, bgr, rgba, bgra});
    const Size2D size = any_image_size(random);
    const Shape shape{size.height, size.width, plain >= rgba ? 4 : 3};
    const bool in_bytes = i % 4 < 2;
    const Tensor image =
        in_bytes ? random.tensor({DataType::u8, shape}) : random.floats(shape, 0, 1);
    check(vision::ConvertColor{plain, space}, {image},
          {.absolute = 3e-3, .steps = space == lab ? 1 : 0});
    check(vision::ConvertColor{space, plain},
          {in_bytes ? noise(random, DataType::u8, size, 3)
                    : vision::convert_color(image, {plain, space})},
          {.absolute = 3e-5, .steps = 1});
  }
}

TEST_P(VisionColorTest, Mosaics) {
  using enum vision::ColorFormat;
  for (int i = 0; i < 20; ++i) {
    const auto [height, width] = any_image_size(random);
    const vision::ColorFormat to = random.pick({rgb, bgr, bgra, gray});
    check(vision::ConvertColor{random.pick({bayer_rggb, bayer_bggr, bayer_grbg, bayer_gbrg}), to},
          {noise(random, random.pick({DataType::u8, DataType::u16}), {height + 2, width + 2})},
          {.steps = to == gray ? 1 : 0});
  }
}

}  // namespace

}  // namespace foveal::test
