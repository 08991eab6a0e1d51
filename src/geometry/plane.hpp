#pragma once

#include <algorithm>

#include "foveal/tensor.hpp"

namespace foveal::geometry {

// An image of one channel on the host, from which small patches are copied.
class Plane {
 public:
  explicit Plane(const Tensor& image) : image_(image.to_host()) {
    if (image_.strides()[1] != 1) image_ = image_.clone();
    pixels_ = image_.raw_data();
  }

  const Tensor& tensor() const { return image_; }
  Size2D size() const { return {image_.shape()[0], image_.shape()[1]}; }

  template <class Pixel>
  const Pixel* row(int64_t y) const {
    return reinterpret_cast<const Pixel*>(pixels_) + y * image_.strides()[0];
  }

  // Beyond the edges, the outermost pixels repeat. The patch has no gaps between its rows.
  template <class Pixel, class T>
  [[gnu::always_inline]] void copy_patch(int64_t top, int64_t left, Size2D patch, T* to) const {
    const auto [height, width] = size();
    const auto* pixels = row<Pixel>(0);
    const int64_t stride = image_.strides()[0];
    const bool is_inside = left >= 0 && left + patch.width <= width;
    for (int64_t y = top; y < top + patch.height; ++y, to += patch.width) {
      const Pixel* from = pixels + std::clamp<int64_t>(y, 0, height - 1) * stride;
      if (is_inside) {
        std::copy_n(from + left, patch.width, to);
        continue;
      }
      for (int64_t x = 0; x < patch.width; ++x) {
        to[x] = from[std::clamp<int64_t>(left + x, 0, width - 1)];
      }
    }
  }

 private:
  Tensor image_;
  const std::byte* pixels_;
};

}  // namespace foveal::geometry
