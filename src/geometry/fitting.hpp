#pragma once

// Matrices that take source points to their targets.

#include <optional>

#include "geometry/points.hpp"
#include "ops/vision/matrix.hpp"

namespace foveal::geometry {

using ops::Matrix3;
using Pairs = std::span<const Pair>;

// Whether three source points, or their targets, lie on one line as far as f32 can tell.
bool has_collinear_triple(Pairs pairs);
// Whether a homography of four pairs would put its horizon between them, as no camera does.
bool is_folded(Pairs four);

// Exact, for pairs without a collinear triple.
Matrix3 solve_affine(Pairs three);
Matrix3 solve_homography(Pairs four);

// These have the least sum of squared distances to the targets. None if the pairs do not decide it.
std::optional<Matrix3> fit_similarity(Pairs pairs);
std::optional<Matrix3> fit_affine(Pairs pairs);
std::optional<Matrix3> fit_homography(Pairs pairs);

inline std::array<double, 6> affine_part(const Matrix3& m) {
  return {m[0], m[1], m[2], m[3], m[4], m[5]};
}

}  // namespace foveal::geometry
