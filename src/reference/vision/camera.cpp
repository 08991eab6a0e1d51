#include "ops/vision/camera.hpp"

#include "reference/vision/picture.hpp"

namespace foveal::reference {

namespace {

void run_undistortion_maps(const vision::UndistortionMaps& op, const Call& call) {
  const ops::CameraModel camera(op.camera, ops::CameraModel::Fallback::old_matrix);
  const auto row_times = [](const ops::Matrix3& matrix, int row, double x, double y) {
    return matrix[3 * row] * x + matrix[3 * row + 1] * y + matrix[3 * row + 2];
  };
  for (const int axis : {0, 1}) {
    const auto place = [&](int64_t row, int64_t column, int64_t /*channel*/) {
      const auto [k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4] = camera.distortion;
      const auto ray = [&](int i) {
        return row_times(camera.to_ray, i, static_cast<double>(column), static_cast<double>(row));
      };
      const double x = ray(0) / ray(2);
      const double y = ray(1) / ray(2);
      const double r2 = x * x + y * y;
      const double r4 = r2 * r2;
      const double r6 = r4 * r2;
      const double radial = (1 + k1 * r2 + k2 * r4 + k3 * r6) / (1 + k4 * r2 + k5 * r4 + k6 * r6);
      return row_times(camera.matrix, axis,
                       x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + s1 * r2 + s2 * r4,
                       y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + s3 * r2 + s4 * r4);
    };
    write_pixels(call, place, axis);
  }
}

}  // namespace

Implementations camera_references() {
  return {meaning<vision::UndistortionMaps, run_undistortion_maps>()};
}

}  // namespace foveal::reference
