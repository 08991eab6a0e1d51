// Matrices and points.

#include <nanobind/stl/tuple.h>

#include "foveal/vision/camera.hpp"
#include "foveal/vision/matrices.hpp"
#include "point_arguments.hpp"

namespace foveal::python {

namespace {

// Calls `work` with an AffineMatrix or a PerspectiveMatrix.
template <class Work>
ArrayResult with_plane_matrix(nb::handle given, const Work& work) {
  const MatrixArgument matrix(given, "matrix");
  const auto [rows, columns] = matrix.size();
  if (columns != 3 || (rows != 2 && rows != 3)) {
    refuse("matrix: expected [2, 3] or [3, 3], got " + to_string(Dims{rows, columns}));
  }
  const auto copied = [&](auto copy) {
    std::copy_n(matrix.values().begin(), copy.size(), copy.begin());
    return copy;
  };
  return rows == 2 ? work(copied(vision::AffineMatrix{}))
                   : work(copied(vision::PerspectiveMatrix{}));
}

// For a few points, giving up the GIL would take longer than the work.
template <class Work>
Tensor unlocked_if_many(const vision::PointList& points, const Work& work) {
  constexpr int64_t many_coordinates = 2048;
  return points.values.elements() < many_coordinates ? work() : unlocked(work);
}

std::array<double, 2> center_of_turn(nb::handle center) {
  const auto is_pair = PyTuple_CheckExact(center.ptr()) && sequence_size(center) == 2;
  if (is_pair) {
    return {option_named<double>("center", item_at(center, 0)),
            option_named<double>("center", item_at(center, 1))};
  }
  const MatrixArgument place(center, "center");
  if (place.values().size() != 2) refuse("center: expected an x and a y");
  return {place.values()[0], place.values()[1]};
}

ArrayResult call_rotation_matrix(nb::handle center, nb::handle degrees, nb::handle scale) {
  return ArrayResult(vision::rotation_matrix(center_of_turn(center),
                                             option_named<double>("degrees", degrees),
                                             option_named<double>("scale", scale)));
}

template <auto Solve>
ArrayResult call_exact_matrix(nb::handle source, nb::handle target) {
  return ArrayResult(
      Solve(*PointsArgument(source, "source_points"), *PointsArgument(target, "target_points")));
}

ArrayResult call_invert_matrix(nb::handle matrix) {
  return with_plane_matrix(
      matrix, [](const auto& given) { return ArrayResult(vision::invert_matrix(given)); });
}

ArrayResult call_transform_points(nb::handle points, nb::handle matrix) {
  const PointsArgument list(points, "points");
  return with_plane_matrix(matrix, [&](const auto& given) -> ArrayResult {
    return unlocked_if_many(*list, [&] { return vision::transform_points(*list, given); });
  });
}

template <auto Find>
std::pair<ArrayResult, ArrayResult> call_ransac(nb::handle source, nb::handle target,
                                                nb::handle threshold, nb::handle iterations,
                                                nb::handle confidence, nb::handle seed) {
  const PointsArgument from(source, "source_points");
  const PointsArgument to(target, "target_points");
  const vision::Ransac options{option_named<double>("threshold", threshold),
                               option_named<int>("iterations", iterations),
                               option_named<double>("confidence", confidence),
                               static_cast<uint64_t>(option_named<int64_t>("seed", seed))};
  const auto fit = unlocked([&] { return Find(*from, *to, options); });
  return {ArrayResult(fit.matrix), fit.inliers};
}

vision::Camera calibrated_camera(nb::handle matrix, nb::handle distortion) {
  return {MatrixArgument(matrix, "camera_matrix").grid(),
          MatrixArgument(distortion, "distortion").grid()};
}

ArrayResult call_undistort_points(nb::handle points, nb::handle matrix, nb::handle distortion,
                                  nb::handle new_matrix, nb::handle rotation,
                                  nb::handle iterations) {
  const PointsArgument list(points, "points");
  vision::Camera camera = calibrated_camera(matrix, distortion);
  camera.new_camera_matrix = MatrixArgument(new_matrix, "new_camera_matrix").grid();
  camera.rotation = MatrixArgument(rotation, "rotation").grid();
  const int steps = option_named<int>("iterations", iterations);
  return unlocked_if_many(*list, [&] { return vision::undistort_points(*list, camera, steps); });
}

std::pair<ArrayResult, std::tuple<int64_t, int64_t, int64_t, int64_t>> call_optimal_camera_matrix(
    nb::handle matrix, nb::handle distortion, nb::handle size, nb::handle alpha,
    nb::handle new_size, nb::handle centered) {
  const vision::FramedCamera framed = vision::optimal_camera_matrix(
      calibrated_camera(matrix, distortion), option_named<Size2D>("size", size),
      {option_named<double>("alpha", alpha),
       new_size.is_none() ? Size2D{} : option_named<Size2D>("new_size", new_size),
       option_named<bool>("centered", centered)});
  return {ArrayResult(framed.new_camera_matrix.values), std::tuple_cat(framed.valid)};
}

}  // namespace

void bind_geometry(nb::module_& module) {
  define_unchecked(module, "rotation_matrix", call_rotation_matrix);
  define_unchecked(module, "affine_matrix", call_exact_matrix<vision::affine_matrix>);
  define_unchecked(module, "perspective_matrix", call_exact_matrix<vision::perspective_matrix>);
  define_unchecked(module, "invert_matrix", call_invert_matrix);
  define_unchecked(module, "transform_points", call_transform_points);
  define_unchecked(module, "find_similarity", call_ransac<vision::find_similarity>);
  define_unchecked(module, "find_affine", call_ransac<vision::find_affine>);
  define_unchecked(module, "find_homography", call_ransac<vision::find_homography>);
  define_unchecked(module, "undistort_points", call_undistort_points);
  define_unchecked(module, "optimal_camera_matrix", call_optimal_camera_matrix);
}

}  // namespace foveal::python
