#pragma once

// Maps of the plane, as the warps take them: row by row, from the source's (x, y, 1) to the
// target's. All of this runs on the host.

#include "foveal/vision/point_list.hpp"

namespace foveal::vision {

/// 2×3.
using AffineMatrix = std::array<double, 6>;
/// 3×3.
using PerspectiveMatrix = std::array<double, 9>;

/// Turns an image counter-clockwise about the (x, y) of `center`, and scales it.
FOVEAL_API AffineMatrix rotation_matrix(const std::array<double, 2>& center, double degrees,
                                        double scale = 1);
/// Takes three points exactly to three others. Points on one line are an error.
FOVEAL_API AffineMatrix affine_matrix(const PointList& source_points,
                                      const PointList& target_points);
/// The same for four points, of which no three lie on one line. Its last entry is 1 if it can be.
FOVEAL_API PerspectiveMatrix perspective_matrix(const PointList& source_points,
                                                const PointList& target_points);

/// A singular matrix is an error.
FOVEAL_API AffineMatrix invert_matrix(const AffineMatrix& matrix);
FOVEAL_API PerspectiveMatrix invert_matrix(const PerspectiveMatrix& matrix);

/// Returns [N, 2]: f32 for f32 and for key points, and otherwise f64.
FOVEAL_API Tensor transform_points(const PointList& points, const AffineMatrix& matrix);
FOVEAL_API Tensor transform_points(const PointList& points, const PerspectiveMatrix& matrix);

/// Fits a matrix to pairs of points, of which many may be wrong.
struct Ransac {
  /// An inlier lands at most so far from its target. Infinity fits all the pairs.
  double threshold = 3;
  /// The most samples that are tried.
  int iterations = 2000;
  /// It stops once it is so sure to have tried a sample of inliers alone.
  double confidence = 0.995;
  /// Of the samples. The same seed gives the same result.
  uint64_t seed = 0;
};

template <class Matrix>
struct RansacFit {
  /// The one with the least sum of squared distances, over the inliers.
  Matrix matrix;
  /// bool [N]: the pairs that this matrix brings within the threshold.
  Tensor inliers;
};

/// A turn, one scale and a shift, from two pairs or more.
FOVEAL_API RansacFit<AffineMatrix> find_similarity(const PointList& source_points,
                                                   const PointList& target_points,
                                                   const Ransac& options = {});
/// From three pairs or more.
FOVEAL_API RansacFit<AffineMatrix> find_affine(const PointList& source_points,
                                               const PointList& target_points,
                                               const Ransac& options = {});
/// From four pairs or more.
FOVEAL_API RansacFit<PerspectiveMatrix> find_homography(const PointList& source_points,
                                                        const PointList& target_points,
                                                        const Ransac& options = {});

}  // namespace foveal::vision
