#include "tables/color_weights.hpp"

#include <cmath>

namespace foveal {

namespace {

using vision::ColorRange;
using vision::ColorStandard;

constexpr int32_t color_one = 1 << color_bits;

int32_t fixed_point(double weight) { return static_cast<int32_t>(std::lround(weight * color_one)); }

std::array<double, 3> luma_shares(ColorStandard standard) {
  return standard == ColorStandard::bt601 ? std::array{0.299, 0.587, 0.114}
                                          : std::array{0.2126, 0.7152, 0.0722};
}

// Here OpenCV's weights, which have three decimals, replace the exact ones, and give its very
// bytes.
bool follows_opencv(ColorStandard standard, ColorRange range) {
  return standard == ColorStandard::bt601 && range == ColorRange::limited;
}

}  // namespace

RgbWeights::RgbWeights(ColorStandard standard, ColorRange range, bool blue_first)
    : gray{}, yuv{}, luma{} {
  const std::array<double, 3> shares = luma_shares(standard);
  const bool limited = range == ColorRange::limited;
  const double chroma_gain = limited ? 112.0 / 255 : 0.5;
  constexpr int32_t opencv[3][3] = {
      {269484, 528482, 102760}, {-155188, -305135, 460324}, {460324, -385875, -74448}};
  for (int c = 0; c < 3; ++c) {
    const int place = blue_first ? 2 - c : c;
    luma[place] = static_cast<float>(shares[c]);
    // Grey has 15 bits, as in OpenCV.
    gray.weights[place] = 32 * static_cast<int32_t>(std::lround(shares[c] * 32768));
    const std::array exact = {shares[c] * (limited ? 219.0 / 255 : 1),
                              chroma_gain * ((c == 2 ? 1 : 0) - shares[c]) / (1 - shares[2]),
                              chroma_gain * ((c == 0 ? 1 : 0) - shares[c]) / (1 - shares[0])};
    for (int i = 0; i < 3; ++i) {
      yuv[i].weights[place] =
          follows_opencv(standard, range) ? opencv[i][c] : fixed_point(exact[i]);
    }
  }
  gray.weights[blue_first ? 0 : 2] +=
      color_one - gray.weights[0] - gray.weights[1] - gray.weights[2];
  gray.bias = color_one / 2;
  for (int i = 0; i < 3; ++i) {
    yuv[i].bias = color_one / 2 + color_one * (i > 0 ? 128 : limited ? 16 : 0);
  }
}

YuvWeights yuv_weights(ColorStandard standard, ColorRange range) {
  const auto [red, green, blue] = luma_shares(standard);
  const bool limited = range == ColorRange::limited;
  const double to_red = (limited ? 255.0 / 112 : 2) * (1 - red);
  const double to_blue = (limited ? 255.0 / 112 : 2) * (1 - blue);
  YuvWeights w{static_cast<uint8_t>(limited ? 16 : 0),
               fixed_point(limited ? 255.0 / 219 : 1),
               {fixed_point(to_blue), fixed_point(to_red)},
               {fixed_point(-to_blue * blue / green), fixed_point(-to_red * red / green)}};
  if (follows_opencv(standard, range)) w = {16, 1220542, {2116026, 1673527}, {-409993, -852492}};
  return w;
}

ColorSpaceMap color_space_map(const vision::ConvertColor& op, DataType type) {
  using enum ColorSpaceMap::Kind;
  using Format = vision::ColorFormat;
  // sRGB's primaries, and D65.
  constexpr double to_xyz[3][3] = {{0.412453, 0.357580, 0.180423},
                                   {0.212671, 0.715160, 0.072169},
                                   {0.019334, 0.119193, 0.950227}};
  constexpr double from_xyz[3][3] = {{3.240479, -1.53715, -0.498535},
                                     {-0.969256, 1.875991, 0.041556},
                                     {0.055648, -0.204043, 1.057311}};
  constexpr double white[3] = {0.950456, 1, 1.088754};
  ColorSpaceMap map{op.to == Format::hsv     ? to_hsv
                    : op.from == Format::hsv ? from_hsv
                    : op.to == Format::lab   ? to_lab
                                             : from_lab};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      const double forward = to_xyz[i][j] / white[i];
      map.matrix[i][j] =
          static_cast<float>(map.kind == from_lab   ? from_xyz[i][j] * white[j]
                             : type == DataType::u8 ? std::round(4096 * forward) / 4096
                                                    : forward);
    }
  }
  return map;
}

}  // namespace foveal
