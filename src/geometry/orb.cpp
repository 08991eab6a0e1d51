#include <cmath>

#include "core/backend.hpp"
#include "foveal/vision/descriptors.hpp"
#include "geometry/orb_patch.hpp"
#include "geometry/points.hpp"
#include "ops/vision/features.hpp"

namespace foveal::vision {

namespace {

using geometry::orb_bytes;
using geometry::Plane;

constexpr int max_orb_levels = 64;
// FAST finds nothing nearer to an edge.
constexpr int64_t fast_radius = 3;
// Rough times for one point, in nanoseconds.
constexpr double strength_cost = 60;
constexpr double description_cost = 600;

// Goes down a pyramid, and holds one level at a time.
class OrbLevel {
 public:
  OrbLevel(const Tensor& image, double scale_step, const Device& device)
      : device_(device), step_(scale_step), pixels_(image), whole_(pixels_.size()) {}

  const Plane& pixels() const { return pixels_; }
  int number() const { return number_; }
  double scale() const { return std::pow(step_, number_); }

  Size2D next_size() const {
    const auto side = [&](int64_t whole) {
      return std::max<int64_t>(std::llround(static_cast<double>(whole) / (scale() * step_)), 1);
    };
    return {side(whole_.height), side(whole_.width)};
  }
  void descend() {
    pixels_ = Plane(resize(pixels_.tensor(), {next_size()}, device_));
    ++number_;
  }

  // The nearest pixel of the image to one of this level, and back. That gives the same one again.
  KeyPoint in_image(KeyPoint point) const {
    point.x = nearest_pixel(point.x, pixels_.size().width, whole_.width);
    point.y = nearest_pixel(point.y, pixels_.size().height, whole_.height);
    return point;
  }
  KeyPoint in_level(KeyPoint point) const {
    point.x = nearest_pixel(point.x, whole_.width, pixels_.size().width);
    point.y = nearest_pixel(point.y, whole_.height, pixels_.size().height);
    return point;
  }

  // Calls `row(i)` for where the descriptor of each of these points of the level goes. Those
  // without a scale get one, and their orientation.
  template <class Row>
  void describe(std::span<KeyPoint> points, const Row& row) const {
    if (points.empty()) return;
    const Plane blurred(gaussian_blur(pixels_.tensor(), {{7, 7}, 2}, device_));
    const auto own_scale = static_cast<float>(scale());
    for_each_item(executor(), std::ssize(points), description_cost, [&](int64_t i, int /*worker*/) {
      KeyPoint& point = points[i];
      if (point.scale == 0) {
        point.scale = own_scale;
        point.orientation = geometry::centroid_direction(pixels_, point.x, point.y);
      }
      geometry::describe_patch(blurred, point.x, point.y, point.orientation, row(i));
    });
  }

  const Device& device() const { return device_; }
  Executor& executor() const { return device_.backend().executor(); }

 private:
  static int32_t nearest_pixel(int64_t pixel, int64_t from_side, int64_t to_side) {
    return static_cast<int32_t>((2 * pixel + 1) * to_side / (2 * from_side));
  }

  const Device& device_;
  double step_;
  int number_ = 0;
  Plane pixels_;
  Size2D whole_;
};

// The level's strongest FAST corners: as many as `count`, and all that tie with the last of them.
std::vector<KeyPoint> fast_candidates(const OrbLevel& level, const Orb& options, int64_t count,
                                      const std::optional<Plane>& mask) {
  const Size2D size = level.pixels().size();
  // Corners just outside the margin still suppress their neighbours.
  const auto skipped = static_cast<int32_t>(std::max<int64_t>(options.margin - fast_radius - 1, 0));
  const Tensor inner = level.pixels()
                           .tensor()
                           .sliced(0, skipped, size.height - skipped)
                           .sliced(1, skipped, size.width - skipped);
  const Tensor found = fast_corners(inner, {options.threshold}, level.device()).points;
  const auto is_allowed = [&](const KeyPoint& point) {
    const int64_t room =
        std::min<int64_t>({point.x, point.y, size.width - 1 - point.x, size.height - 1 - point.y});
    if (room < options.margin || !mask) return room >= options.margin;
    const KeyPoint place = level.in_image(point);
    return mask->row<uint8_t>(place.y)[place.x] != 0;
  };
  const std::span corners(found.data<KeyPoint>(), found.elements());
  std::array<int64_t, UINT8_MAX + 1> by_strength{};
  for (KeyPoint& corner : corners) {
    corner.x += skipped;
    corner.y += skipped;
    // A corner that has outlasted suppression is stronger than that.
    if (!is_allowed(corner)) corner.strength = 0;
    ++by_strength[static_cast<uint8_t>(corner.strength)];
  }
  int weakest = UINT8_MAX;
  for (int64_t kept = by_strength[weakest]; kept < count && weakest > 1;) {
    kept += by_strength[--weakest];
  }
  std::vector<KeyPoint> candidates;
  std::copy_if(
      corners.begin(), corners.end(), std::back_inserter(candidates),
      [&](const KeyPoint& corner) { return corner.strength >= static_cast<float>(weakest); });
  return candidates;
}

// FAST also answers along edges, so Harris's measure chooses among twice as many as are wanted.
std::vector<KeyPoint> detect_in_level(const OrbLevel& level, const Orb& options, int64_t wanted,
                                      const std::optional<Plane>& mask) {
  if (wanted == 0) return {};
  std::vector<KeyPoint> points = fast_candidates(level, options, 2 * wanted, mask);
  for_each_item(
      level.executor(), std::ssize(points), strength_cost, [&](int64_t i, int /*worker*/) {
        points[i].strength = geometry::harris_strength(level.pixels(), points[i].x, points[i].y);
      });
  std::sort(points.begin(), points.end(), [](const KeyPoint& a, const KeyPoint& b) {
    return std::tie(b.strength, a.y, a.x) < std::tie(a.strength, b.y, b.x);
  });
  points.resize(std::min(std::ssize(points), wanted));
  return points;
}

// How many key points the first `levels` may have together.
int64_t share_of_levels(const Orb& options, int levels) {
  const auto series = [&](int terms) { return 1 - std::pow(options.scale_step, -terms); };
  return std::llround(static_cast<double>(options.capacity) * series(levels) /
                      series(options.levels));
}

void expect_scale_step(double scale_step) {
  expect(scale_step > 1 && scale_step <= 2, "scale_step", "above 1, and at most 2", scale_step);
}

OrbFeatures find_orb_features(const Tensor& image, const Orb& options, const Tensor& given_mask,
                              const Device& device) {
  ops::expect_search_mask(given_mask.info(), ops::expect_one_channel(image.info(), ops::only_u8));
  ops::expect_between(static_cast<double>(options.capacity), 1, INT32_MAX, "capacity");
  expect_scale_step(options.scale_step);
  ops::expect_between(options.levels, 1, max_orb_levels, "levels");
  ops::expect_between(options.threshold, 0, UINT8_MAX, "threshold");
  ops::expect_between(options.margin, fast_radius, HUGE_VAL, "margin");
  const std::optional<Plane> mask =
      given_mask.present() ? std::optional(Plane(given_mask)) : std::nullopt;
  const auto has_room = [&](Size2D size) {
    return std::min(size.height, size.width) > 2 * int64_t{options.margin};
  };

  std::vector<KeyPoint> all;
  std::vector<uint8_t> descriptors;
  for (OrbLevel level(image, options.scale_step, device); has_room(level.pixels().size());
       level.descend()) {
    const int64_t wanted =
        share_of_levels(options, level.number() + 1) - share_of_levels(options, level.number());
    std::vector<KeyPoint> points = detect_in_level(level, options, wanted, mask);
    descriptors.resize((all.size() + points.size()) * orb_bytes);
    level.describe(points, [&](int64_t i) { return &descriptors[(all.size() + i) * orb_bytes]; });
    for (const KeyPoint& point : points) all.push_back(level.in_image(point));
    if (level.number() + 1 == options.levels || !has_room(level.next_size())) break;
  }
  return {Tensor::from(all, {std::ssize(all)}),
          Tensor::from(descriptors, {std::ssize(all), orb_bytes})};
}

// At their nearest pixels. Only key points can have a scale.
std::vector<KeyPoint> as_keypoints(const PointList& points, Size2D image) {
  const auto places = geometry::points_inside(points, image, "points");
  if (points.values.type() == DataType::keypoint) return points.values.to_vector<KeyPoint>();
  const auto pixel = [](double place, int64_t side) {
    return static_cast<int32_t>(std::clamp<int64_t>(std::llround(place), 0, side - 1));
  };
  std::vector<KeyPoint> list;
  for (const auto& [x, y] : places) list.push_back({pixel(x, image.width), pixel(y, image.height)});
  return list;
}

int level_of(const KeyPoint& point, double scale_step) {
  if (point.scale == 0) return 0;
  expect(std::isfinite(point.orientation), "points", "finite orientations", point.orientation);
  const double level = std::round(std::log(point.scale) / std::log(scale_step));
  if (!(level >= 0 && level < max_orb_levels)) {
    invalid("points: expected the scale of one of the first {} levels, or 0, got {}",
            max_orb_levels, point.scale);
  }
  return static_cast<int>(level);
}

Tensor describe_points(const Tensor& image, const PointList& given, double scale_step,
                       const Device& device) {
  const ops::ImageShape shape = ops::expect_one_channel(image.info(), ops::only_u8);
  expect_scale_step(scale_step);
  const std::vector<KeyPoint> all = as_keypoints(given, {shape.height, shape.width});
  std::vector<std::vector<size_t>> by_level;
  for (size_t i = 0; i < all.size(); ++i) {
    const size_t level = level_of(all[i], scale_step);
    by_level.resize(std::max(by_level.size(), level + 1));
    by_level[level].push_back(i);
  }
  Tensor descriptors({DataType::u8, {std::ssize(all), orb_bytes}});
  auto* const rows = descriptors.data<uint8_t>();
  OrbLevel level(image, scale_step, device);
  for (const std::vector<size_t>& members : by_level) {
    if (&members != by_level.data()) level.descend();
    std::vector<KeyPoint> points;
    for (const size_t member : members) points.push_back(level.in_level(all[member]));
    level.describe(points, [&](int64_t i) { return rows + members[i] * orb_bytes; });
  }
  return descriptors;
}

}  // namespace

OrbFeatures orb_features(const Tensor& image, const Orb& options, const Tensor& mask,
                         const Device& device) {
  return in_context("vision.orb_features",
                    [&] { return find_orb_features(image, options, mask, device); });
}

Tensor orb_descriptors(const Tensor& image, const PointList& points, double scale_step,
                       const Device& device) {
  return in_context("vision.orb_descriptors",
                    [&] { return describe_points(image, points, scale_step, device); });
}

}  // namespace foveal::vision
