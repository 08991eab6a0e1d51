#pragma once

#include "harness/kernel_test.hpp"

namespace foveal::test {

// Widths on either side of each kernel's block, and images of a single row or column.
inline Size2D any_image_size(Random& random) {
  return {random.pick<int64_t>({1, 2, 3, 5, 8, 13}),
          random.pick<int64_t>({1, 2, 3, 7, 15, 16, 17, 33, 63, 64, 65, 129, 150})};
}

inline int64_t any_channels(Random& random) { return random.pick<int64_t>({1, 1, 1, 2, 3, 4}); }

// Floats lie between 0 and 255.
inline Tensor noise(Random& random, DataType type, Size2D size, int64_t channels = 1) {
  Shape shape{size.height, size.width};
  if (channels > 1) shape.push_back(channels);
  return random.tensor({type, shape}, 0, 255);
}

inline Tensor any_image(Random& random, DataType type) {
  return noise(random, type, any_image_size(random), any_channels(random));
}

// Blobs with edges and corners, unlike noise.
inline Tensor blobs(Random& random, Size2D size, int64_t channels = 1) {
  return vision::resize(
      noise(random, DataType::u8, {size.height / 5 + 2, size.width / 5 + 2}, channels),
      {size, vision::Interpolation::bicubic});
}

inline vision::Border any_border(Random& random) {
  return static_cast<vision::Border>(random.integer(0, 3));
}

inline Tensor bytes(const std::vector<uint8_t>& values, const Shape& shape) {
  return Tensor::from(values, shape);
}

// For results that are rounded from f32.
inline constexpr Tolerance one_rounding{.absolute = 2e-4, .of_largest = 1e-6, .steps = 1};

}  // namespace foveal::test
