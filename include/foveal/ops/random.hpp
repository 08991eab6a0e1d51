#pragma once

#include "foveal/operator.hpp"

namespace foveal {

enum class Distribution {
  /// From 0 up to, but without, 1, in steps of 2^−24.
  uniform,
  /// With mean 0 and deviation 1.
  normal,
};

/// Pseudorandom f32, as offset + scale × a sample, from the Philox4x32-10 generator. Each follows
/// from the seed, the stream and its place in row order alone, on any device and thread count.
///
/// Input: the seed, as one integer, or as two, of which the second counts the draws from that seed.
struct RandomNumbers {
  static constexpr std::string_view name = "random_numbers";
  Shape shape = {};
  Distribution distribution = Distribution::uniform;
  float offset = 0;
  float scale = 1;
  /// From 0 to 2^32 − 1. The streams of one seed are independent.
  int64_t stream = 0;

  FOVEAL_OPTIONS(shape, distribution, offset, scale, stream)
};

inline Tensor random_numbers(const Tensor& seed, const RandomNumbers& options,
                             const Device& device = {}) {
  return compute(options, {seed}, device)[0];
}

}  // namespace foveal
