#pragma once

#include "foveal/vision/camera.hpp"
#include "ops/vision/matrix.hpp"

namespace foveal::ops {

// A Camera that has been checked, with all that it leaves out filled in.
struct CameraModel {
  // What stands in for a new camera matrix that is left out.
  enum class Fallback { old_matrix, identity };

  CameraModel(const vision::Camera& camera, Fallback fallback);

  Matrix3 matrix;
  // k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4.
  std::array<double, 12> distortion{};
  // From a ray of the real camera to the ideal picture, and back.
  Matrix3 to_ideal;
  Matrix3 to_ray;
};

}  // namespace foveal::ops
