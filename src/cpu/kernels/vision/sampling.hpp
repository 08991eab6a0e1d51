#pragma once

#include "cpu/kernels/isa.hpp"
#include "foveal/data_type.hpp"

namespace foveal::cpu {

// In the order of vision::Border.
enum class Outside { constant, replicate, reflect, symmetric };

// In the order of vision::Interpolation.
enum class SampleKind { nearest, bilinear, bicubic };

// An image that is read at any coordinates. All of it lies within 2^31 elements of its start.
struct SampledImage {
  const void* pixels;
  int32_t stride;
  int32_t height;
  int32_t width;
  Outside outside;
  float outside_value;
};

inline constexpr int64_t max_samples = 256;

struct SamplingKernels {
  // Lines of x and y, for the points start + i × slope in homogeneous coordinates.
  void (*project)(const float (&start)[3], const float (&slope)[3], float* x, float* y,
                  int64_t size);
  // Writes at most max_samples pixels.
  using Sample = void (*)(const SampledImage&, const float* x, const float* y, void* out,
                          int64_t size);
  Sample (*sampler)(DataType, int64_t channels, SampleKind);

  template <Isa isa>
  static const SamplingKernels& compiled();
};

}  // namespace foveal::cpu
