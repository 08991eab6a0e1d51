#include "geometry/orb_patch.hpp"

#include <cmath>
#include <numbers>

#include "core/fork.hpp"
#include "geometry/orb_pattern.hpp"

namespace foveal::geometry {

namespace {

constexpr double degrees_per_radian = 180 / std::numbers::pi;

// The disc's patch has a spare column, which makes whole vectors of its rows.
constexpr int disc_radius = 15;
constexpr Size2D disc_patch = {2 * disc_radius + 1, 2 * disc_radius + 2};
using DiscWeights = std::array<int16_t, disc_patch.height * disc_patch.width>;

// Each pixel's x and y, or 0 outside the disc.
constexpr std::array<DiscWeights, 2> disc_weights = [] {
  std::array<DiscWeights, 2> weights{};
  for (size_t i = 0; i < weights[0].size(); ++i) {
    const int x = static_cast<int>(i % disc_patch.width) - disc_radius;
    const int y = static_cast<int>(i / disc_patch.width) - disc_radius;
    if (x * x + y * y > disc_radius * (disc_radius + 1)) continue;
    weights[0][i] = static_cast<int16_t>(x);
    weights[1][i] = static_cast<int16_t>(y);
  }
  return weights;
}();

}  // namespace

float harris_strength(const Plane& image, int64_t x, int64_t y) {
  constexpr int block = 7;
  constexpr int stride = 16;
  constexpr double k = 0.04;
  uint8_t patch[(block + 2) * stride];
  image.copy_patch<uint8_t>(y - block / 2 - 1, x - block / 2 - 1, {block + 2, stride}, patch);
  // Rows of eight, whose last is 0.
  int16_t dx[block * 8];
  int16_t dy[block * 8];
  for (int row = 0; row < block; ++row) {
    for (int column = 0; column < 8; ++column) {
      const auto at = [&](int down, int across) {
        return patch[(row + down) * stride + column + across];
      };
      const int falling = at(2, 2) - at(0, 0);
      const int rising = at(0, 2) - at(2, 0);
      dx[row * 8 + column] = static_cast<int16_t>(falling + rising + 2 * (at(1, 2) - at(1, 0)));
      dy[row * 8 + column] = static_cast<int16_t>(falling - rising + 2 * (at(2, 1) - at(0, 1)));
    }
  }
  for (int row = 0; row < block; ++row) dx[row * 8 + block] = dy[row * 8 + block] = 0;
  int32_t xx = 0;
  int32_t xy = 0;
  int32_t yy = 0;
  for (int i = 0; i < block * 8; ++i) {
    xx += dx[i] * dx[i];
    xy += dx[i] * dy[i];
    yy += dy[i] * dy[i];
  }
  constexpr double unit = 4.0 * block * UINT8_MAX;
  const double trace = xx + yy;
  const auto determinant = static_cast<double>(int64_t{xx} * yy - int64_t{xy} * xy);
  return static_cast<float>((determinant - k * trace * trace) / (unit * unit * unit * unit));
}

float centroid_direction(const Plane& image, int64_t x, int64_t y) {
  uint8_t patch[disc_patch.height * disc_patch.width];
  image.copy_patch<uint8_t>(y - disc_radius, x - disc_radius, disc_patch, patch);
  int32_t across = 0;
  int32_t down = 0;
  for (size_t i = 0; i < std::size(patch); ++i) {
    const auto pixel = static_cast<int16_t>(patch[i]);
    across += pixel * disc_weights[0][i];
    down += pixel * disc_weights[1][i];
  }
  const double degrees = std::atan2(down, across) * degrees_per_radian;
  return static_cast<float>(degrees < 0 ? degrees + 360 : degrees);
}

void describe_patch(const Plane& blurred, int64_t x, int64_t y, float degrees,
                    uint8_t* descriptor) {
  constexpr int radius = OrbPattern::radius;
  constexpr int stride = 48;
  static_assert(stride > 2 * radius);
  uint8_t patch[(2 * radius + 1) * stride];
  blurred.copy_patch<uint8_t>(y - radius, x - radius, {2 * radius + 1, stride}, patch);

  const OrbPattern& pattern = computed_once([] { return make_orb_pattern(); });
  const auto cosine = static_cast<float>(std::cos(degrees / degrees_per_radian));
  const auto sine = static_cast<float>(std::sin(degrees / degrees_per_radian));
  // From the patch's corner, so that truncating rounds.
  const auto index = [](float offset) { return static_cast<int32_t>(offset + (radius + 0.5f)); };
  int32_t places[2 * OrbPattern::tests];
  for (size_t i = 0; i < std::size(places); ++i) {
    places[i] = index(pattern.x[i] * sine + pattern.y[i] * cosine) * stride +
                index(pattern.x[i] * cosine - pattern.y[i] * sine);
  }
  for (int byte = 0; byte < orb_bytes; ++byte) {
    unsigned bits = 0;
    for (int bit = 7; bit >= 0; --bit) {
      const int32_t* pair = places + 2 * (8 * byte + bit);
      bits += bits + (patch[pair[0]] < patch[pair[1]] ? 1 : 0);
    }
    descriptor[byte] = static_cast<uint8_t>(bits);
  }
}

}  // namespace foveal::geometry
