#pragma once

// Looking for a small image in a large one.

#include "foveal/vision/image.hpp"

namespace foveal::vision {

/// Of a pattern P and the window W under it. A normalized score is divided by the two factors'
/// lengths.
enum class MatchScore {
  squared_difference,             ///< Σ (P − W)², so that less is better
  normalized_squared_difference,  ///< At most 1.
  correlation,                    ///< Σ P·W
  normalized_correlation,
  covariance,             ///< The same once each has lost its channels' means.
  normalized_covariance,  ///< From −1 to 1, and 0 where the window is flat.
};

/// Scores each place where a pattern fits wholly in an image. Inputs: the image and the pattern,
/// both u8 or both f32, with as many channels. The output is 2-D and f32, by the pattern's top left
/// pixel. A NaN spoils scores well beyond the windows that hold it.
struct MatchTemplate {
  static constexpr std::string_view name = "vision.match_template";
  MatchScore score = MatchScore::normalized_covariance;

  FOVEAL_OPTIONS(score)
};

inline Tensor match_template(const Tensor& image, const Tensor& pattern,
                             const MatchTemplate& options = {}, const Device& device = {}) {
  return compute(options, {image, pattern}, device)[0];
}

}  // namespace foveal::vision
