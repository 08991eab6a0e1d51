#include "ops/vision/camera.hpp"

#include "geometry/points.hpp"
#include "ops/vision/image.hpp"

namespace foveal::vision {

namespace {

// A step of the fixed-point iteration waits for the one before, so so many points take it together.
constexpr int64_t points_per_batch = 16;

template <class T>
void undistort_batch(const ops::CameraModel& camera, int iterations, const T* from, T* to,
                     int64_t count) {
  const auto [k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4] = camera.distortion;
  const ops::Matrix3& k = camera.matrix;
  using Batch = std::array<double, points_per_batch>;
  Batch real_x{};
  Batch real_y{};
  for (int64_t i = 0; i < count; ++i) {
    real_y[i] = (from[2 * i + 1] - k[5]) / k[4];
    real_x[i] = (from[2 * i] - k[2] - k[1] * real_y[i]) / k[0];
  }
  Batch xs = real_x;
  Batch ys = real_y;
  Batch least_gain{};
  for (int step = 0; step < iterations; ++step) {
    for (int64_t i = 0; i < points_per_batch; ++i) {
      const double x = xs[i];
      const double y = ys[i];
      const double r2 = x * x + y * y;
      const double gain =
          (1 + ((k6 * r2 + k5) * r2 + k4) * r2) / (1 + ((k3 * r2 + k2) * r2 + k1) * r2);
      const double tangential = 2 * (p1 * y + p2 * x);
      xs[i] = (real_x[i] - x * tangential - r2 * (p2 + s1 + s2 * r2)) * gain;
      ys[i] = (real_y[i] - y * tangential - r2 * (p1 + s3 + s4 * r2)) * gain;
      least_gain[i] = gain < least_gain[i] ? gain : least_gain[i];
    }
  }
  const ops::Matrix3& m = camera.to_ideal;
  for (int64_t i = 0; i < count; ++i) {
    // Where the lens would turn the picture over, the model no longer holds, and is left out.
    const double x = least_gain[i] < 0 ? real_x[i] : xs[i];
    const double y = least_gain[i] < 0 ? real_y[i] : ys[i];
    const double per_w = 1 / (m[6] * x + m[7] * y + m[8]);
    to[2 * i] = static_cast<T>((m[0] * x + m[1] * y + m[2]) * per_w);
    to[2 * i + 1] = static_cast<T>((m[3] * x + m[4] * y + m[5]) * per_w);
  }
}

template <class T>
void undistort_all(const ops::CameraModel& camera, int iterations, const T* from, T* to,
                   int64_t count) {
  for (int64_t i = 0; i < count; i += points_per_batch) {
    undistort_batch(camera, iterations, from + 2 * i, to + 2 * i,
                    std::min(points_per_batch, count - i));
  }
}

struct Interval {
  double low;
  double high;
};

// How far the picture reaches along one axis, at a focal length of 1: everywhere, and anywhere.
struct Reach {
  Interval inner = {-HUGE_VAL, HUGE_VAL};
  Interval outer = {HUGE_VAL, -HUGE_VAL};
};

// Along x and y, as a grid of points tells.
std::array<Reach, 2> undistorted_reach(const ops::CameraModel& camera, Size2D size) {
  constexpr int side = 9;
  constexpr int iterations = 5;
  const auto index = [](int place, int axis) { return axis == 0 ? place % side : place / side; };
  const std::array last = {static_cast<double>(size.width - 1),
                           static_cast<double>(size.height - 1)};
  std::array<double, size_t{2} * side * side> grid{};
  for (int i = 0; i < std::ssize(grid); ++i) {
    grid[i] = index(i / 2, i % 2) * last[i % 2] / (side - 1);
  }
  undistort_all(camera, iterations, grid.data(), grid.data(), side * side);
  std::array<Reach, 2> reach;
  for (int i = 0; i < std::ssize(grid); ++i) {
    auto& [inner, outer] = reach[i % 2];
    outer = {std::min(outer.low, grid[i]), std::max(outer.high, grid[i])};
    if (index(i / 2, i % 2) == 0) inner.low = std::max(inner.low, grid[i]);
    if (index(i / 2, i % 2) == side - 1) inner.high = std::min(inner.high, grid[i]);
  }
  for (const auto& [inner, outer] : reach) {
    if (inner.low < inner.high && std::isfinite(outer.high - outer.low)) continue;
    invalid("distortion: it leaves no valid rectangle in a picture of size {}", size);
  }
  return reach;
}

// One row of a camera matrix.
struct AxisProjection {
  double focal_length;
  double center;
};

// Each axis is filled on its own.
AxisProjection filling(const Reach& reach, double last, double alpha) {
  const auto fit = [&](Interval interval) {
    const double focal_length = last / (interval.high - interval.low);
    return AxisProjection{focal_length, -focal_length * interval.low};
  };
  const AxisProjection tight = fit(reach.inner);
  const AxisProjection loose = fit(reach.outer);
  return {std::lerp(tight.focal_length, loose.focal_length, alpha),
          std::lerp(tight.center, loose.center, alpha)};
}

// What multiplies both focal lengths, about the picture's middle.
double centered_zoom(const std::array<Reach, 2>& reach, const std::array<double, 2>& focal_lengths,
                     const std::array<double, 2>& last, double alpha) {
  double tight = 0;
  double loose = HUGE_VAL;
  for (const int axis : {0, 1}) {
    const auto& [inner, outer] = reach[axis];
    if (inner.low >= 0 || inner.high <= 0) {
      invalid("centered: the principal point lies outside the picture");
    }
    const double half = last[axis] / 2 / focal_lengths[axis];
    tight = std::max(tight, half / std::min(-inner.low, inner.high));
    loose = std::min(loose, half / std::max(-outer.low, outer.high));
  }
  return std::lerp(tight, loose, alpha);
}

FramedCamera frame_camera(const Camera& camera, Size2D size, const CameraFraming& options) {
  constexpr int64_t max_side = 1 << 24;
  ops::CameraModel model(camera, ops::CameraModel::Fallback::identity);
  model.to_ideal = ops::identity3;
  const bool is_resized = options.new_size.height != 0 || options.new_size.width != 0;
  const Size2D new_size = is_resized ? options.new_size : size;
  ops::expect_sides(size, 2, max_side, "size");
  ops::expect_sides(new_size, 2, max_side, "new_size");
  ops::expect_between(options.alpha, 0, 1, "alpha");
  const std::array focal_lengths = {model.matrix[0], model.matrix[4]};
  const double least = std::min(focal_lengths[0], focal_lengths[1]);
  expect(least > 0, "camera_matrix", "focal lengths above 0", least);

  const std::array<Reach, 2> reach = undistorted_reach(model, size);
  const std::array last = {static_cast<double>(new_size.width - 1),
                           static_cast<double>(new_size.height - 1)};
  const double zoom =
      options.centered ? centered_zoom(reach, focal_lengths, last, options.alpha) : 0;
  FramedCamera framed{{{3, 3}, {ops::identity3.begin(), ops::identity3.end()}}, {}};
  for (const int axis : {0, 1}) {
    const auto [focal_length, center] =
        options.centered ? AxisProjection{focal_lengths[axis] * zoom, last[axis] / 2}
                         : filling(reach[axis], last[axis], options.alpha);
    framed.new_camera_matrix.values[4 * axis] = focal_length;
    framed.new_camera_matrix.values[3 * axis + 2] = center;
    const Interval inner = reach[axis].inner;
    const double low = inner.low * focal_length + center;
    const double length = (inner.high - inner.low) * focal_length;
    // OpenCV rounds in these two ways. The slack keeps a whole number from losing a pixel.
    constexpr double slack = 1e-9;
    const double begin = options.centered ? std::ceil(low - slack) : std::nearbyint(low);
    const double end =
        begin + (options.centered ? std::floor(length + slack) : std::nearbyint(length));
    framed.valid[axis] = std::llrint(std::clamp(begin, 0.0, last[axis] + 1));
    framed.valid[2 + axis] = std::llrint(std::clamp(end, 0.0, last[axis] + 1)) - framed.valid[axis];
  }
  return framed;
}

}  // namespace

Tensor undistort_points(const PointList& points, const Camera& camera, int iterations) {
  return in_context("vision.undistort_points", [&] {
    ops::expect_between(iterations, 1, 10000, "iterations");
    const ops::CameraModel model(camera, ops::CameraModel::Fallback::identity);
    const Tensor dense = geometry::dense_points(points, "points");
    Tensor result(dense.info());
    geometry::with_coordinates(dense, [&]<class T>(const T* from) {
      undistort_all(model, iterations, from, result.data<T>(), dense.shape()[0]);
    });
    return result;
  });
}

FramedCamera optimal_camera_matrix(const Camera& camera, Size2D size,
                                   const CameraFraming& options) {
  return in_context("vision.optimal_camera_matrix",
                    [&] { return frame_camera(camera, size, options); });
}

}  // namespace foveal::vision
