#pragma once

// An image is a tensor of [height, width] or [height, width, 1 to 4 channels], with at least one
// pixel. Rows may lie any distance apart.

#include <array>
#include <vector>

#include "foveal/operator.hpp"

namespace foveal::vision {

/// Views the caller's pixels, such as a camera's or a crop. The pointer may be of any type.
/// `row_bytes` is the distance between rows, and 0 means that they have no gaps.
template <class Memory>
Tensor image_view(DataType type, Memory* pixels, Size2D size, int64_t channels = 1,
                  int64_t row_bytes = 0) {
  TensorInfo info(type, {size.height, size.width});
  if (channels != 1) info = {type, {size.height, size.width, channels}};
  if (row_bytes % size_of(type) != 0) {
    throw Error(ErrorKind::invalid, "row_bytes: expected a multiple of the element's size");
  }
  if (row_bytes != 0) info.strides[0] = row_bytes / size_of(type);
  return Tensor::view(info, pixels);
}

/// The same, with the pointer's own type.
template <class T>
Tensor image_view(T* pixels, Size2D size, int64_t channels = 1, int64_t row_bytes = 0) {
  return image_view(data_type_of<std::remove_const_t<T>>, pixels, size, channels, row_bytes);
}

/// Views a cv::Mat, with its type. Foveal itself needs no OpenCV for that.
template <class Mat>
requires requires(const Mat& mat) { mat.depth(); }
Tensor image_view(const Mat& mat) {
  using enum DataType;
  // In the order of CV_8U to CV_16F.
  constexpr std::array types = {u8, i8, u16, i16, i32, f32, f64, f16};
  if (mat.rows < 0 || static_cast<size_t>(mat.depth()) >= types.size()) {
    throw Error(ErrorKind::unsupported, "mat: expected two dimensions, and a depth up to CV_16F");
  }
  return image_view(types[mat.depth()], mat.data, {mat.rows, mat.cols}, mat.channels(),
                    static_cast<int64_t>(static_cast<size_t>(mat.step)));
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

  FOVEAL_OPTIONS(size, values)
};

/// Surrounds an image with a border. Input: an image of u8, u16, i16, i32 or f32.
struct AddBorder {
  static constexpr std::string_view name = "vision.add_border";
  /// (top, bottom) and (left, right), or one pair for both.
  Padding width = {};
  Border border = Border::reflect;
  double border_value = 0;

  FOVEAL_OPTIONS(width, border, border_value)
};

inline Tensor add_border(const Tensor& image, const AddBorder& options, const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

}  // namespace foveal::vision
