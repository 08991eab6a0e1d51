#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// In the order of vision::Border.
enum class Outside { constant, replicate, reflect, symmetric };

// An image that is read at any coordinates. All of it lies within 2^31 elements of its start.
struct SampledImage {
  const void* pixels;
  int32_t stride;
  int32_t height;
  int32_t width;
  int32_t channels;
  Outside outside;
  float outside_value;
  bool nearest = false;
};

inline constexpr int64_t max_samples = 256;

struct SamplingKernels {
  // Lines of x and y, for the points start + i × slope in homogeneous coordinates.
  void (*project)(const float (&start)[3], const float (&slope)[3], float* x, float* y,
                  int64_t size);
  // These write a line for each channel, of at most max_samples.
  void (*sample_bytes)(const SampledImage&, const float* x, const float* y, void* const* planes,
                       int64_t size);
  void (*sample_floats)(const SampledImage&, const float* x, const float* y, void* const* planes,
                        int64_t size);

  template <Isa isa>
  static const SamplingKernels& compiled();
};

}  // namespace foveal::cpu
