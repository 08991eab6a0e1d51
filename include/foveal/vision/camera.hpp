#pragma once

// Undoing a lens's distortion, in OpenCV's model of a pinhole camera.

#include "foveal/vision/geometry.hpp"
#include "foveal/vision/point_list.hpp"

namespace foveal::vision {

/// A calibrated camera, and the ideal one whose picture is wanted instead.
struct Camera {
  /// 3×3: fx, skew, cx; 0, fy, cy; 0, 0, 1.
  Grid camera_matrix = {};
  /// A row or a column: k1, k2, p1, p2, then k3, then k4 to k6, then s1 to s4. It may be empty.
  Grid distortion = {};
  /// The ideal camera's: 3×3, or a 3×4 projection, whose last column is not used.
  Grid new_camera_matrix = {};
  /// 3×3, from the real camera's axes to the ideal one's, as in rectifying a stereo pair.
  Grid rotation = {};

  FOVEAL_OPTIONS(camera_matrix, distortion, new_camera_matrix, rotation)
};

/// For each pixel of the ideal picture, where the real one has it. No inputs. Outputs: f32 maps of
/// x and of y, for Remap. By default the new camera matrix is the old one.
struct UndistortionMaps {
  static constexpr std::string_view name = "vision.undistortion_maps";
  Camera camera = {};
  Size2D size = {};

  FOVEAL_OPTIONS(camera, size)
};

/// Remap by the UndistortionMaps of the image's own size. Input: an image.
struct Undistort {
  static constexpr std::string_view name = "vision.undistort";
  Camera camera = {};
  Remap remap = {};

  FOVEAL_OPTIONS(camera, remap)
};

inline std::array<Tensor, 2> undistortion_maps(const Camera& camera, Size2D size,
                                               const Device& device = {}) {
  const std::vector<Tensor> maps = compute(UndistortionMaps{camera, size}, {}, device);
  return {maps[0], maps[1]};
}

inline Tensor undistort(const Tensor& image, const Undistort& options, const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

/// Where the ideal picture has these points of the real one, as [N, 2] of transform_points' type.
/// As in OpenCV, without a new camera matrix they are for a focal length of 1 and a centre of 0,
/// and the corners of a wide lens need more iterations.
FOVEAL_API Tensor undistort_points(const PointList& points, const Camera& camera,
                                   int iterations = 5);

struct CameraFraming {
  /// From 0, where every pixel of the ideal picture is valid, to 1, where no real pixel is lost.
  double alpha = 0;
  /// Of the ideal picture. By default the real one's.
  Size2D new_size = {};
  /// Puts the principal point in the middle, and keeps the ratio of the focal lengths.
  bool centered = false;
};

struct FramedCamera {
  Grid new_camera_matrix;
  /// The x, y, width and height of a rectangle of valid pixels.
  std::array<int64_t, 4> valid;
};

/// A new camera matrix for pictures of this size, from the old one and the distortion alone.
FOVEAL_API FramedCamera optimal_camera_matrix(const Camera& camera, Size2D size,
                                              const CameraFraming& options = {});

}  // namespace foveal::vision
