#include "ops/vision/camera.hpp"

#include "ops/vision/image.hpp"

namespace foveal::ops {

namespace {

// The first three columns.
Matrix3 matrix_in(const vision::Grid& grid, std::string_view argument, bool may_project = false) {
  const auto [rows, columns] = grid.size;
  expect(rows == 3 && (columns == 3 || (may_project && columns == 4)), argument,
         may_project ? "a size of (3, 3) or (3, 4)" : "a size of (3, 3)", grid.size);
  expect(std::ssize(grid.values) == 3 * columns, argument, "a value for each place",
         grid.values.size());
  expect_finite_numbers(grid.values, argument);
  Matrix3 matrix{};
  for (int i = 0; i < 9; ++i) matrix[i] = grid.values[i / 3 * columns + i % 3];
  return matrix;
}

Outputs infer_undistortion_maps(const vision::UndistortionMaps& op, Inputs /*inputs*/) {
  [[maybe_unused]] const CameraModel checked(op.camera, CameraModel::Fallback::old_matrix);
  expect_image_size(op.size);
  const TensorInfo map(DataType::f32, {op.size.height, op.size.width});
  return {map, map};
}

Terms decompose_undistort(const vision::Undistort& op, Composer& composer, const Terms& inputs) {
  const ImageShape image = expect_image(inputs[0].pinned_info(), pixel_types);
  const vision::UndistortionMaps maps{op.camera, {image.height, image.width}};
  return inputs[0].apply_all(op.remap, terms_of(composer, composer.add(maps, {}, {})));
}

}  // namespace

CameraModel::CameraModel(const vision::Camera& camera, Fallback fallback)
    : matrix(matrix_in(camera.camera_matrix, "camera_matrix")) {
  if (matrix[0] == 0 || matrix[4] == 0 || matrix[3] != 0 || matrix[6] != 0 || matrix[7] != 0 ||
      matrix[8] != 1) {
    invalid(
        "camera_matrix: expected [fx, skew, cx, 0, fy, cy, 0, 0, 1] with focal lengths other than "
        "0, got [{}]",
        join(matrix));
  }
  const std::vector<double>& given = camera.distortion.values;
  const size_t count = given.size();
  if (count == 14) unsupported("distortion: the 14 coefficients of a tilted sensor");
  expect(count == 0 || count == 4 || count == 5 || count == 8 || count == 12, "distortion",
         "4, 5, 8 or 12 coefficients, or none", count);
  expect(std::min(camera.distortion.size.height, camera.distortion.size.width) <= 1, "distortion",
         "a row or a column", camera.distortion.size);
  expect_finite_numbers(given, "distortion");
  std::copy(given.begin(), given.end(), distortion.begin());

  to_ideal = fallback == Fallback::identity ? identity3 : matrix;
  if (!camera.new_camera_matrix.values.empty()) {
    to_ideal = matrix_in(camera.new_camera_matrix, "new_camera_matrix", true);
  }
  to_ray = checked_inverse(to_ideal, "new_camera_matrix");
  if (!camera.rotation.values.empty()) {
    const Matrix3 rotation = matrix_in(camera.rotation, "rotation");
    to_ideal = matrix_product(to_ideal, rotation);
    to_ray = matrix_product(checked_inverse(rotation, "rotation"), to_ray);
  }
}

Definitions camera_ops() {
  return {image_op<vision::UndistortionMaps, infer_undistortion_maps>({}, nullptr),
          composite<vision::Undistort, decompose_undistort>({"image"})};
}

}  // namespace foveal::ops
