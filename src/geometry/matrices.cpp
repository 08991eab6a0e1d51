#include "foveal/vision/matrices.hpp"

#include <cstring>
#include <numbers>

#include "geometry/fitting.hpp"

namespace foveal::vision {

namespace {

// Exact at the quarter turns, so that those move whole pixels.
std::array<double, 2> cosine_and_sine(double degrees) {
  int quarters = 0;
  const double rest = std::remquo(degrees, 90, &quarters) * (std::numbers::pi / 180);
  const double cosine = std::cos(rest);
  const double sine = std::sin(rest);
  const std::array cycle = {cosine, sine, -cosine, -sine};
  return {cycle[-quarters & 3], cycle[(1 - quarters) & 3]};
}

std::vector<geometry::Pair> exact_pairs(const PointList& source, const PointList& target,
                                        size_t count, std::string_view for_more) {
  std::vector<geometry::Pair> pairs = geometry::pairs_of(source, target);
  if (pairs.size() != count) {
    invalid("expected {} pairs of points, got {}: {} takes more", count, pairs.size(), for_more);
  }
  if (geometry::has_collinear_triple(pairs)) {
    invalid("three of the source points, or of the target points, lie on one line");
  }
  return pairs;
}

// In the points' own precision, as in OpenCV. A vector holds whole points, and meets itself with x
// and y swapped.
template <class T>
void map_coordinates(const AffineMatrix& m, const T* from, T* to, int64_t count) {
  using Vector [[gnu::vector_size(16)]] = T;
  constexpr int64_t lanes = sizeof(Vector) / sizeof(T);
  const auto in_turn = [](double for_x, double for_y) {
    Vector values{};
    for (int i = 0; i < lanes; ++i) values[i] = static_cast<T>(i % 2 == 0 ? for_x : for_y);
    return values;
  };
  const Vector straight = in_turn(m[0], m[4]);
  const Vector crossed = in_turn(m[1], m[3]);
  const Vector shift = in_turn(m[2], m[5]);
  const auto map = [&](int64_t first, int64_t size) {
    Vector values{};
    std::memcpy(&values, from + first, size * sizeof(T));
    Vector swapped{};
    for (int i = 0; i < lanes; ++i) swapped[i] = values[i ^ 1];
    values = values * straight + swapped * crossed + shift;
    std::memcpy(to + first, &values, size * sizeof(T));
  };
  int64_t i = 0;
  for (; i + lanes <= 2 * count; i += lanes) map(i, lanes);
  if (i < 2 * count) map(i, 2);
}

// The matrix is a copy, which the stores cannot reach.
template <class T>
void map_coordinates(PerspectiveMatrix m, const T* from, T* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const double x = from[2 * i];
    const double y = from[2 * i + 1];
    const double per_w = 1 / (m[6] * x + m[7] * y + m[8]);
    to[2 * i] = static_cast<T>((m[0] * x + m[1] * y + m[2]) * per_w);
    to[2 * i + 1] = static_cast<T>((m[3] * x + m[4] * y + m[5]) * per_w);
  }
}

template <class Matrix>
Tensor mapped_points(const PointList& points, const Matrix& matrix) {
  return in_context("vision.transform_points", [&] {
    ops::expect_finite_numbers(matrix, "matrix");
    const Tensor dense = geometry::dense_points(points, "points");
    Tensor result(dense.info());
    geometry::with_coordinates(dense, [&]<class T>(const T* from) {
      map_coordinates(matrix, from, result.data<T>(), dense.shape()[0]);
    });
    return result;
  });
}

}  // namespace

AffineMatrix rotation_matrix(const std::array<double, 2>& center, double degrees, double scale) {
  in_context("vision.rotation_matrix", [&] {
    ops::expect_finite_numbers(center, "center");
    expect(std::isfinite(degrees), "degrees", "a finite number", degrees);
    expect(std::isfinite(scale), "scale", "a finite number", scale);
  });
  const auto [cosine, sine] = cosine_and_sine(degrees);
  const double a = scale * cosine;
  const double b = scale * sine;
  const auto [x, y] = center;
  return {a, b, (1 - a) * x - b * y, -b, a, b * x + (1 - a) * y};
}

AffineMatrix affine_matrix(const PointList& source_points, const PointList& target_points) {
  return in_context("vision.affine_matrix", [&] {
    return geometry::affine_part(
        geometry::solve_affine(exact_pairs(source_points, target_points, 3, "find_affine")));
  });
}

PerspectiveMatrix perspective_matrix(const PointList& source_points,
                                     const PointList& target_points) {
  return in_context("vision.perspective_matrix", [&] {
    return geometry::solve_homography(
        exact_pairs(source_points, target_points, 4, "find_homography"));
  });
}

AffineMatrix invert_matrix(const AffineMatrix& matrix) {
  PerspectiveMatrix whole = ops::identity3;
  std::copy(matrix.begin(), matrix.end(), whole.begin());
  return geometry::affine_part(invert_matrix(whole));
}

PerspectiveMatrix invert_matrix(const PerspectiveMatrix& matrix) {
  return in_context("vision.invert_matrix", [&] { return ops::checked_inverse(matrix, "matrix"); });
}

Tensor transform_points(const PointList& points, const AffineMatrix& matrix) {
  return mapped_points(points, matrix);
}

Tensor transform_points(const PointList& points, const PerspectiveMatrix& matrix) {
  return mapped_points(points, matrix);
}

}  // namespace foveal::vision
