#pragma once

// The outlines in a mask, and what is measured of a polygon. These are no operators, and work on
// the host.

#include "foveal/vision/image.hpp"
#include "foveal/vision/point_list.hpp"

namespace foveal::vision {

enum class ContourMode {
  outer,      ///< Only those that no other surrounds.
  all,        ///< Those of holes too, without parents.
  two_level,  ///< A hole's parent is its component's outline, which has none.
  tree,       ///< Each one's parent is the nearest that surrounds it.
};

struct FindContours {
  ContourMode mode = ContourMode::outer;
  /// Leaves out the pixels within straight stretches.
  bool corners_only = true;
};

struct Contours {
  /// Other contours by their index, or −1.
  struct Links {
    int32_t next;
    int32_t previous;
    int32_t first_child;
    int32_t parent;
  };

  /// i32 [N, 2]: those of all the contours.
  Tensor points;
  /// For each contour, its first row of `points` and the row after its last.
  std::vector<std::pair<int64_t, int64_t>> rows;
  std::vector<Links> hierarchy;

  size_t size() const { return rows.size(); }
  Tensor operator[](size_t index) const {
    return points.sliced(0, rows.at(index).first, rows.at(index).second);
  }
};

/// Follows the borders of a mask's components, with the order and the points of OpenCV's.
/// The mask is u8 or bool. A CPU device lends its threads and its instruction set.
FOVEAL_API Contours find_contours(const Tensor& mask, const FindContours& options = {},
                                  const Device& device = {});

/// The pixels from (left, top) on.
struct Rectangle {
  int64_t left;
  int64_t top;
  int64_t width;
  int64_t height;
};

struct RotatedRectangle {
  std::array<double, 2> center;
  /// Along the direction `angle`, and across it.
  std::array<double, 2> size;
  /// In degrees, from the x axis towards the y axis.
  double angle;
};

/// The integrals of xᵖyᑫ over a polygon: as they are, around the centroid, and also free of scale.
struct ContourMoments {
  double m00, m10, m01, m20, m11, m02, m30, m21, m12, m03;
  double mu20, mu11, mu02, mu30, mu21, mu12, mu03;
  double nu20, nu11, nu02, nu30, nu21, nu12, nu03;
};

/// If `oriented`, it is negative for a polygon that goes anticlockwise on the screen, as outer
/// contours do.
FOVEAL_API double contour_area(const PointList& points, bool oriented = false);
FOVEAL_API double contour_length(const PointList& points, bool closed = true);
FOVEAL_API ContourMoments contour_moments(const PointList& points);
/// Of the pixels that the points lie in.
FOVEAL_API Rectangle bounding_rectangle(const PointList& points);
/// Its angle is from −90 up to, but without, 0.
FOVEAL_API RotatedRectangle minimum_area_rectangle(const PointList& points);
/// f32 [4, 2], clockwise on the screen.
FOVEAL_API Tensor rectangle_corners(const RotatedRectangle& rectangle);

/// These two pick some of the points, as [N, 2] of their type. The hull goes clockwise on the
/// screen.
FOVEAL_API Tensor convex_hull(const PointList& points);
/// By Douglas and Peucker's method, which leaves out points that are within `epsilon` of a side.
FOVEAL_API Tensor approximate_polygon(const PointList& points, double epsilon, bool closed = true);

}  // namespace foveal::vision
