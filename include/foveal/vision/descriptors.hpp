#pragma once

// Binary descriptors of key points, and matching them. A list of descriptors is u8 [N, bytes].

#include <optional>

#include "foveal/vision/image.hpp"
#include "foveal/vision/point_list.hpp"

namespace foveal::vision {

/// Oriented FAST corners over a pyramid, each with 256 comparisons of pixels around it.
struct Orb {
  /// The most key points. Each level has a share in proportion to its side.
  int64_t capacity = 500;
  /// A level's side over the next one's: above 1, and at most 2.
  double scale_step = 1.2;
  int levels = 8;
  /// FAST's.
  int threshold = 20;
  /// No key point is nearer to the edge of its level. At least 3.
  int margin = 31;
};

struct OrbFeatures {
  /// Key points, level by level and strongest first. The strength is Harris's response, the scale
  /// is the image's side over the level's, and the orientation is in degrees from x towards y.
  Tensor points;
  /// u8 [N, 32]. Foveal compares other pixels than OpenCV does, so the two do not mix.
  Tensor descriptors;
};

/// The image is u8, of one channel. A u8 or bool mask says where key points may lie. The device
/// makes the pyramid, its corners and its blur, and the host does the rest.
FOVEAL_API OrbFeatures orb_features(const Tensor& image, const Orb& options = {},
                                    const Tensor& mask = {}, const Device& device = {});

/// A descriptor for each of these points, which lie in the image. Key points that have a scale keep
/// it, and their orientation. Other points are described at full size, and oriented here.
FOVEAL_API Tensor orb_descriptors(const Tensor& image, const PointList& points,
                                  double scale_step = Orb{}.scale_step, const Device& device = {});

/// For each query, the k train descriptors that differ from it in the fewest bits: nearest first,
/// and of equals the first. Inputs: u8 [N, bytes] and [M, bytes]. Outputs: their indices and their
/// distances, as i32 [N, k]. Both are −1 where there are fewer than k.
struct HammingNeighbors {
  static constexpr std::string_view name = "vision.hamming_neighbors";
  /// 1 or 2.
  int k = 1;

  FOVEAL_OPTIONS(k)
};

struct Neighbors {
  Tensor indices;
  Tensor distances;
};

inline Neighbors hamming_neighbors(const Tensor& query, const Tensor& train,
                                   const HammingNeighbors& options = {},
                                   const Device& device = {}) {
  const std::vector<Tensor> outputs = compute(options, {query, train}, device);
  return {outputs[0], outputs[1]};
}

/// Which queries keep their nearest neighbour. By default all do.
struct MatchFilter {
  /// Lowe's test: the nearest is nearer than this share of the second's distance, if there is one.
  std::optional<double> ratio = {};
  /// The query is also its neighbour's nearest.
  bool cross_check = false;
  /// They differ in at most so many bits.
  std::optional<int> max_distance = {};
};

/// Three lists of i32, in the queries' order.
struct DescriptorMatches {
  Tensor query;
  Tensor train;
  Tensor distances;
};

FOVEAL_API DescriptorMatches match_descriptors(const Tensor& query, const Tensor& train,
                                               const MatchFilter& filter = {},
                                               const Device& device = {});

}  // namespace foveal::vision
