#pragma once

// An image is a tensor of [height, width] or [height, width, 1 to 4 channels], with at least one
// pixel. Rows may lie any distance apart.

#include <vector>

#include "foveal/operator.hpp"

namespace foveal::vision {

/// Views the caller's pixels, such as a cv::Mat's, a camera's or a crop. `row_bytes` is the
/// distance between rows, and 0 means that they have no gaps.
template <class T>
Tensor image_view(T* pixels, Size2D size, int64_t channels = 1, int64_t row_bytes = 0) {
  TensorInfo info(data_type_of<std::remove_const_t<T>>, {size.height, size.width});
  if (channels != 1) info = {info.type, {size.height, size.width, channels}};
  if (row_bytes % int64_t{sizeof(T)} != 0) {
    throw Error(ErrorKind::invalid, "row_bytes: expected a multiple of the element's size");
  }
  if (row_bytes != 0) info.strides[0] = row_bytes / int64_t{sizeof(T)};
  return Tensor::view(info, pixels);
}

/// What lies beyond the ends of [1 2 3].
enum class Border {
  constant,   ///< v v 1 2 3 v v
  replicate,  ///< 1 1 1 2 3 3 3
  reflect,    ///< 3 2 1 2 3 2 1: OpenCV's default, BORDER_REFLECT_101
  symmetric,  ///< 2 1 1 2 3 3 2: OpenCV's BORDER_REFLECT
};

enum class Norm { l1, l2 };

/// A small matrix of taps, or a mask, row by row.
struct Grid {
  Size2D size = {};
  std::vector<double> values = {};
};

/// Surrounds an image with a border. Input: an image of u8, u16, i16, i32 or f32.
struct AddBorder {
  static constexpr std::string_view name = "vision.add_border";
  /// (top, bottom) and (left, right), or one pair for both.
  Padding width = {};
  Border border = Border::reflect;
  double border_value = 0;
};

inline Tensor add_border(const Tensor& image, const AddBorder& options, const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

}  // namespace foveal::vision
