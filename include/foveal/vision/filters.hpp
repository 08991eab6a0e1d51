#pragma once

// Functions of a window around each pixel, channel by channel. Each takes an image of u8, u16,
// i16 or f32. A window has sides of up to 2047, and its pixel at size / 2.

#include <optional>

#include "foveal/vision/image.hpp"

namespace foveal::vision {

/// The mean. Integers round half up.
struct BoxBlur {
  static constexpr std::string_view name = "vision.box_blur";
  Size2D size = {3, 3};
  Border border = Border::reflect;
  double border_value = 0;

  FOVEAL_OPTIONS(size, border, border_value)
};

/// With OpenCV's taps, which for u8 are multiples of 1/256.
struct GaussianBlur {
  static constexpr std::string_view name = "vision.gaussian_blur";
  /// Odd, or 0 to follow from sigma. Without a sigma either, it is 3.
  Size2D size = {0, 0};
  /// 0 to follow from the size.
  double sigma = 0;
  Border border = Border::reflect;
  double border_value = 0;

  FOVEAL_OPTIONS(size, sigma, border, border_value)
};

/// Σ tap × pixel / divisor + offset. The taps are not flipped.
struct Filter {
  static constexpr std::string_view name = "vision.filter";
  Grid taps = {};
  double divisor = 1;
  double offset = 0;
  /// u8, u16, i16, i32 or f32. By default the input's.
  DataType type = DataType::none;
  Border border = Border::reflect;
  double border_value = 0;

  FOVEAL_OPTIONS(taps, divisor, offset, type, border, border_value)
};

enum class GradientKind {
  sobel,   ///< Of size 1, which is [−1 0 1] alone, or 3 to 31.
  scharr,  ///< Of size 3.
};

/// Outputs: dx and dy. From u8 they are i16 up to size 5, and i32 up to 9. Otherwise they are f32.
struct Gradient {
  static constexpr std::string_view name = "vision.gradient";
  int size = 3;
  GradientKind kind = GradientKind::sobel;
  Border border = Border::reflect;
  double border_value = 0;

  FOVEAL_OPTIONS(size, kind, border, border_value)
};

struct Gradients {
  Tensor dx;
  Tensor dy;
};

/// The sum of the two second derivatives. The output has the type of Gradient's.
struct Laplacian {
  static constexpr std::string_view name = "vision.laplacian";
  /// 1, which takes the four nearest pixels, or the odd size of a Sobel filter, up to 31.
  int size = 1;
  /// As for Filter, but by default one that holds the result.
  DataType type = DataType::none;
  Border border = Border::reflect;
  double border_value = 0;

  FOVEAL_OPTIONS(size, type, border, border_value)
};

/// Smooths and keeps edges: the mean over a disk, weighted by Gaussians of the distance and of the
/// difference in colour. That difference is summed over the channels.
struct BilateralFilter {
  static constexpr std::string_view name = "vision.bilateral_filter";
  /// The disk's diameter, up to 255, or 0 for 3 × `sigma_space`.
  int size = 5;
  double sigma_color = 50;
  double sigma_space = 50;
  Border border = Border::reflect;
  double border_value = 0;

  FOVEAL_OPTIONS(size, sigma_color, sigma_space, border, border_value)
};

enum class RankKind { minimum, maximum, median };
enum class MaskShape { box, cross, disk };

/// The least, the greatest or the middle pixel under a mask: erosion, dilation or the median. Of an
/// even number the median is the upper one, and its mask has sides of up to 255. Results near a NaN
/// are unspecified.
struct RankFilter {
  static constexpr std::string_view name = "vision.rank_filter";
  RankKind kind = RankKind::median;
  Size2D size = {3, 3};
  /// A disk is OpenCV's ellipse.
  MaskShape shape = MaskShape::box;
  /// Replaces the size and the shape. Entries other than 0 count.
  Grid mask = {};
  /// By default the median replicates, and the others ignore what is outside.
  std::optional<Border> border = {};
  double border_value = 0;

  FOVEAL_OPTIONS(kind, size, shape, mask, border, border_value)
};

enum class MorphologyKind { open, close, gradient, top_hat, black_hat };

/// Erosion and dilation combined, with a mask as for RankFilter.
struct Morphology {
  static constexpr std::string_view name = "vision.morphology";
  MorphologyKind kind = MorphologyKind::open;
  Size2D size = {3, 3};
  MaskShape shape = MaskShape::box;
  Grid mask = {};

  FOVEAL_OPTIONS(kind, size, shape, mask)
};

/// Keeps a pixel that is above its neighbours, and makes the others 0. Of equal neighbours the last
/// in row order stays.
struct SuppressNonMaxima {
  static constexpr std::string_view name = "vision.suppress_non_maxima";
  /// By default it ignores what is outside.
  std::optional<Border> border = {};
  double border_value = 0;

  FOVEAL_OPTIONS(border, border_value)
};

inline Tensor box_blur(const Tensor& image, const BoxBlur& options, const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor gaussian_blur(const Tensor& image, const GaussianBlur& options,
                            const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor filter(const Tensor& image, const Filter& options, const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Gradients gradient(const Tensor& image, const Gradient& options, const Device& device = {}) {
  const std::vector<Tensor> outputs = compute(options, {image}, device);
  return {outputs[0], outputs[1]};
}

inline Gradients sobel(const Tensor& image, int size = 3, const Device& device = {}) {
  return gradient(image, {size}, device);
}

inline Gradients scharr(const Tensor& image, const Device& device = {}) {
  return gradient(image, {.kind = GradientKind::scharr}, device);
}

inline Tensor laplacian(const Tensor& image, const Laplacian& options = {},
                        const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor bilateral_filter(const Tensor& image, const BilateralFilter& options,
                               const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor rank_filter(const Tensor& image, const RankFilter& options,
                          const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor median_blur(const Tensor& image, Size2D size, const Device& device = {}) {
  return rank_filter(image, {RankKind::median, size}, device);
}

inline Tensor erode(const Tensor& image, Size2D size = {3, 3}, const Device& device = {}) {
  return rank_filter(image, {RankKind::minimum, size}, device);
}

inline Tensor dilate(const Tensor& image, Size2D size = {3, 3}, const Device& device = {}) {
  return rank_filter(image, {RankKind::maximum, size}, device);
}

inline Tensor morphology(const Tensor& image, const Morphology& options,
                         const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor suppress_non_maxima(const Tensor& image, const SuppressNonMaxima& options = {},
                                  const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

}  // namespace foveal::vision
