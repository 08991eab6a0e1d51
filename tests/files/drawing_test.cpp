// The Python tests hold the figures against OpenCV. These are for the sanitizers and for Arm.

#include <random>

#include "foveal/drawing.hpp"
#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

void draw_everything(const Tensor& image, const Tensor& points, vision::Stroke stroke, int shift) {
  const Tensor moved = binary(points, Tensor::scalar<int32_t>(shift), {BinaryKind::subtract});
  const int32_t* xy = moved.data<const int32_t>();
  vision::draw_contours(image, {moved}, 10, {vision::filled, stroke.antialias});
  vision::draw_circle(image, {xy[6], xy[7]}, 9, 30, {vision::filled, stroke.antialias});
  vision::draw_circle(image, {xy[4], xy[5]}, 11, 50, stroke);
  vision::draw_polyline(image, moved, 70, stroke);
  vision::draw_arrow(image, {xy[0], xy[1]}, {xy[4], xy[5]}, 90, stroke, 0);
  vision::draw_rectangle(image, {xy[0], xy[1]}, {xy[2], xy[3]}, 110, stroke);
  vision::draw_text(image, "Ég\n\t\xff\xe2\x82", {xy[2], xy[3]}, 130);
}

TEST(Drawing, ACropGetsItsPartOfEveryFigure) {
  std::mt19937 random(1);
  for (int round = 0; round < 96; ++round) {
    const DataType type = std::array{DataType::u8, DataType::u16, DataType::f32}[round % 3];
    const int64_t channels = 1 + round / 3 % 4;
    const vision::Stroke stroke{1 + round / 12 % 4, round >= 48};
    std::vector<int32_t> xy(8);
    for (int32_t& value : xy) value = static_cast<int32_t>(random() % 60);
    const Tensor whole = Tensor::zeros({type, {60, 60, channels}});
    const Tensor crop = Tensor::zeros({type, {21, 19, channels}});
    draw_everything(whole, Tensor::from(xy, {4, 2}), stroke, 0);
    draw_everything(crop, Tensor::from(xy, {4, 2}), stroke, 20);
    EXPECT_TRUE(matches(crop, whole.sliced(0, 20, 41).sliced(1, 20, 39),
                        {.absolute = 1e-3, .steps = stroke.antialias ? 1 : 0}))
        << round;
  }
}

TEST(Drawing, TheFarthestFiguresAndEmptyImagesAreSafe) {
  constexpr int32_t far = 1 << 29;
  const Tensor corners =
      Tensor::from<int32_t>({-far, -far, far, far - 1, far, -far, 3, far}, {4, 2});
  for (const int64_t side : {0, 1, 9}) {
    const Tensor image = Tensor::zeros({DataType::u8, {side, side, 3}});
    for (const vision::Stroke stroke : {vision::Stroke{1}, {1, true}, {32767}, {32767, true}}) {
      draw_everything(image, corners, stroke, 0);
      vision::draw_arrow(image, {-far, -far}, {far, far}, 1, stroke, 1);
      vision::draw_circle(image, {-far, 0}, far, 1, stroke);
    }
    vision::draw_mask(image, fill({{side, side}, 1, DataType::boolean}), 201);
    EXPECT_TRUE(matches(image, fill({image.shape(), 101, DataType::u8})));
  }
  EXPECT_INVALID("end: expected coordinates",
                 vision::draw_line(Tensor::zeros({DataType::u8, {2, 2}}), {0, 0}, {far + 1, 0}, 1));
}

TEST(Drawing, BytesThatAreNotUtf8AreReplaced) {
  for (const char* bad : {"\xff", "\x80", "\xe2\x82", "\xc0\x8a"}) {
    EXPECT_EQ(vision::measure_text(bad).width, vision::measure_text("\ufffd").width);
  }
}

}  // namespace

}  // namespace foveal::test
