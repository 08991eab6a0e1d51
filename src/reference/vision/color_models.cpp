#include "reference/vision/color_models.hpp"
#include <cmath>

namespace foveal::reference {

namespace {

using Triple = std::array<double, 3>;

// OpenCV's bytes come from reciprocals with 12 bits of fraction.
Triple hsv_of(Triple rgb, bool in_bytes) {
  const auto [r, g, b] = rgb;
  const double value = std::max({r, g, b});
  const double chroma = value - std::min({r, g, b});
  const double sixths = value == r ? g - b : value == g ? b - r + 2 * chroma : r - g + 4 * chroma;
  const auto ratio = [&](double a, double unit, double divisor) {
    if (divisor == 0) return 0.0;
    return !in_bytes ? a * unit / divisor
                     : std::floor(a * std::round(4096 * unit / divisor) / 4096 + 0.5);
  };
  const double turn = in_bytes ? 180 : 360;
  const double hue = ratio(sixths, turn / 6, chroma);
  return {hue < 0 ? hue + turn : hue, ratio(chroma, in_bytes ? 255 : 1, std::abs(value)), value};
}

Triple rgb_of_hsv(Triple hsv, bool in_bytes) {
  const double sixths = hsv[0] / (in_bytes ? 30 : 60);
  const double chroma = hsv[2] * hsv[1] / (in_bytes ? 255 : 1);
  Triple rgb{};
  for (int c = 0; c < 3; ++c) {
    const double away = std::abs(std::remainder(sixths - 2 * c, 6));
    rgb[c] = hsv[2] - chroma * std::clamp(away - 1, 0.0, 1.0);
  }
  return rgb;
}

constexpr Triple daylight = {0.950456, 1, 1.088754};
constexpr double lab_knee = 0.008856;

// OpenCV's bytes go through light in 2040ths, and weights in 4096ths.
Triple lab_of(Triple rgb, bool in_bytes) {
  constexpr std::array<Triple, 3> to_xyz = {{{0.412453, 0.357580, 0.180423},
                                             {0.212671, 0.715160, 0.072169},
                                             {0.019334, 0.119193, 0.950227}}};
  const auto stepped = [&](double x, double steps) {
    return in_bytes ? std::floor(x * steps + 0.5 + 1e-9) / steps : x;
  };
  Triple f{};
  for (int i = 0; i < 3; ++i) {
    double light = 0;
    for (int c = 0; c < 3; ++c) {
      const double x = std::clamp(rgb[c] / (in_bytes ? 255 : 1), 0.0, 1.0);
      const double linear = x > 0.04045 ? std::pow((x + 0.055) / 1.055, 2.4) : x / 12.92;
      light += stepped(linear, 2040) * stepped(to_xyz[i][c] / daylight[i], 4096);
    }
    light = stepped(light, 2040);
    f[i] = light > lab_knee ? std::cbrt(light) : 7.787 * light + 16.0 / 116;
  }
  const double middle = in_bytes ? 128 : 0;
  return {in_bytes ? 296 * f[1] - 40.8 : 116 * f[1] - 16, 500 * (f[0] - f[1]) + middle,
          200 * (f[1] - f[2]) + middle};
}

Triple rgb_of_lab(Triple lab, bool in_bytes) {
  constexpr std::array<Triple, 3> to_rgb = {{{3.240479, -1.53715, -0.498535},
                                             {-0.969256, 1.875991, 0.041556},
                                             {0.055648, -0.204043, 1.057311}}};
  if (in_bytes) lab = {lab[0] / 2.55, lab[1] - 128, lab[2] - 128};
  const double middle = (lab[0] + 16) / 116;
  const Triple f = {middle + lab[1] / 500, middle, middle - lab[2] / 200};
  Triple rgb{};
  for (int c = 0; c < 3; ++c) {
    double linear = 0;
    for (int i = 0; i < 3; ++i) {
      const double cube = f[i] * f[i] * f[i];
      linear += to_rgb[c][i] * daylight[i] * (cube > lab_knee ? cube : (f[i] - 16.0 / 116) / 7.787);
    }
    linear = std::clamp(linear, 0.0, 1.0);
    rgb[c] = (linear > 0.0031308 ? 1.055 * std::pow(linear, 1 / 2.4) - 0.055 : 12.92 * linear) *
             (in_bytes ? 255 : 1);
  }
  return rgb;
}

// A colour that a pixel lacks is the mean of its neighbours that have it. The outermost pixels
// repeat those beside them.
Triple demosaicked(const Picture& mosaic, Size2D red, int64_t y, int64_t x) {
  y = std::clamp<int64_t>(y, 1, mosaic.height - 2);
  x = std::clamp<int64_t>(x, 1, mosaic.width - 2);
  const auto colour_at = [&](int64_t row, int64_t column) {
    return (row + red.height) % 2 + (column + red.width) % 2;
  };
  Triple sums{};
  Triple counts{};
  for_each_index({3, 3}, [&](const Dims& tap) {
    sums[colour_at(y + tap[0] - 1, x + tap[1] - 1)] += mosaic(y + tap[0] - 1, x + tap[1] - 1);
    ++counts[colour_at(y + tap[0] - 1, x + tap[1] - 1)];
  });
  for (int c = 0; c < 3; ++c) sums[c] = std::floor(sums[c] / counts[c] + 0.5);
  sums[colour_at(y, x)] = mosaic(y, x);
  return sums;
}

}  // namespace

void convert_color_model(const ops::FormatTraits& from, const ops::FormatTraits& to,
                         const Call& call) {
  using enum ops::ColorModel;
  const Picture image(call, 0);
  const DataType type = call.output().type();
  const bool in_bytes = type == DataType::u8;
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    if (channel == 3) return ops::opaque_of(type);
    Triple colour = from.model == mosaic ? demosaicked(image, from.red, y, x)
                                         : Triple{image(y, x, 0), image(y, x, 1), image(y, x, 2)};
    if (from.blue_first) std::swap(colour[0], colour[2]);
    if (from.is_color_space()) {
      colour = (from.model == hsv ? rgb_of_hsv : rgb_of_lab)(colour, in_bytes);
    }
    if (to.is_color_space()) colour = (to.model == hsv ? hsv_of : lab_of)(colour, in_bytes);
    if (to.channels == 1) return 0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2];
    return colour[to.blue_first ? 2 - channel : channel];
  });
}

}  // namespace foveal::reference
