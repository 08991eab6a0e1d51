#include "canvas.hpp"

#include <cmath>

#include "font.hpp"
#include "output.hpp"
#include "pictures.hpp"

namespace foveal::cli {

namespace {

Tensor as_bytes(const Tensor& picture) {
  return picture.type() == DataType::u8 ? picture : vision::convert_depth(picture, to_bytes);
}

}  // namespace

Colour colour_number(int64_t index) {
  static constexpr std::array<Colour, 6> colours = {
      {{255, 64, 64}, {0, 230, 64}, {64, 128, 255}, {255, 210, 0}, {255, 64, 230}, {0, 220, 220}}};
  return colours[static_cast<size_t>(index) % colours.size()];
}

Canvas::Canvas(const Tensor& picture)
    : picture_(vision::convert_color(
          as_bytes(picture),
          {picture.rank() == 2 ? vision::ColorFormat::gray : vision::ColorFormat::rgb,
           vision::ColorFormat::rgb})),
      width_(std::max(
          1.25, static_cast<double>(std::max(picture.shape()[0], picture.shape()[1])) / 500)) {}

void Canvas::stroke(Point from, Point to, Colour colour,
                    FunctionRef<double(Point)> distance) const {
  const Shape& shape = picture_.shape();
  const auto pixel = [&](double place, int axis) {
    return static_cast<int64_t>(std::clamp(place, 0.0, static_cast<double>(shape[axis])));
  };
  const double margin = width_ + 2;
  for (int64_t y = pixel(std::min(from.y, to.y) - margin, 0);
       y < pixel(std::max(from.y, to.y) + margin, 0); ++y) {
    for (int64_t x = pixel(std::min(from.x, to.x) - margin, 1);
         x < pixel(std::max(from.x, to.x) + margin, 1); ++x) {
      const double cover = std::min(
          (width_ + 1) / 2 - distance({static_cast<double>(x), static_cast<double>(y)}), 1.0);
      if (cover <= 0) continue;
      uint8_t* rgb = picture_.data<uint8_t>() + (y * shape[1] + x) * 3;
      for (size_t c = 0; c < 3; ++c) {
        rgb[c] = static_cast<uint8_t>(std::lround(std::lerp(rgb[c], colour[c], cover)));
      }
    }
  }
}

void Canvas::line(Point from, Point to, Colour colour) const {
  const Point along{to.x - from.x, to.y - from.y};
  const double square = std::max(along.x * along.x + along.y * along.y, 1e-9);
  stroke(from, to, colour, [&](Point p) {
    const double t =
        std::clamp(((p.x - from.x) * along.x + (p.y - from.y) * along.y) / square, 0.0, 1.0);
    return std::hypot(p.x - from.x - t * along.x, p.y - from.y - t * along.y);
  });
}

void Canvas::box(Point from, Point to, Colour colour) const {
  for (const Point corner : {Point{from.x, to.y}, Point{to.x, from.y}}) {
    line(from, corner, colour);
    line(corner, to, colour);
  }
}

void Canvas::arrow(Point from, Point to, Colour colour) const {
  line(from, to, colour);
  const double back = std::atan2(from.y - to.y, from.x - to.x);
  const double barb = std::min(3 * width_, std::hypot(to.x - from.x, to.y - from.y) / 2);
  for (const double turn : {-0.5, 0.5}) {
    line(to, {to.x + barb * std::cos(back + turn), to.y + barb * std::sin(back + turn)}, colour);
  }
}

void Canvas::caption(Point corner, std::string_view text, Colour colour) const {
  const std::vector<uint8_t> columns = columns_of(text);
  const Shape& shape = picture_.shape();
  const int64_t dot = std::lround(1.3 * width_);
  const int64_t width = std::min(dot * std::ssize(columns), shape[1]);
  const int64_t height = std::min(dot * (letter_height + 2), shape[0]);
  const int64_t left = std::clamp<int64_t>(std::lround(corner.x - width_ / 2), 0, shape[1] - width);
  const int64_t top = std::clamp<int64_t>(std::lround(corner.y) - height, 0, shape[0] - height);
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      const bool inked = (columns[x / dot] << 1 >> (y / dot) & 1) != 0;
      std::ranges::copy(inked ? Colour{} : colour,
                        picture_.data<uint8_t>() + ((top + y) * shape[1] + left + x) * 3);
    }
  }
}

void Canvas::ring(Point centre, Colour colour) const {
  const double radius = 2.5 * width_;
  stroke({centre.x - radius, centre.y - radius}, {centre.x + radius, centre.y + radius}, colour,
         [&](Point p) { return std::abs(std::hypot(p.x - centre.x, p.y - centre.y) - radius); });
}

void expect_other_file(const std::string& input, const std::string& output) {
  if (std::error_code ignored; std::filesystem::equivalent(input, output, ignored)) {
    refuse("--output: {} is the picture itself", input);
  }
}

}  // namespace foveal::cli
