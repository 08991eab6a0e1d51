#pragma once

// What is summed or counted over an image of u8, u16, i16 or f32. Given a 3-D image, results have
// an axis of channels.

#include "foveal/ops/keypoints.hpp"
#include "foveal/vision/image.hpp"

namespace foveal::vision {

/// Counts the pixels from `low` up to, but without, `high`, in equal bins.
/// Input: an image. The output is i64: [bins], or [channels, bins].
struct Histogram {
  static constexpr std::string_view name = "vision.histogram";
  int64_t bins = 256;
  /// By default they span an integer type, and for f32 are 0 and 256.
  std::optional<double> low = {};
  std::optional<double> high = {};

  FOVEAL_OPTIONS(bins, low, high)
};

/// Spreads each channel's values evenly. Input: a u8 image.
struct EqualizeHistogram {
  static constexpr std::string_view name = "vision.equalize_histogram";
};

/// Contrast-limited equalisation by tiles, of each channel. Input: a u8 image.
struct Clahe {
  static constexpr std::string_view name = "vision.clahe";
  /// The most that a bin may hold, as a multiple of the mean. 0 means no limit.
  double clip_limit = 40;
  /// How many there are down and across.
  Size2D tiles = {8, 8};

  FOVEAL_OPTIONS(clip_limit, tiles)
};

/// Maps an image's least value to `low`, its greatest to `high`, and the rest in proportion. All
/// the channels share that map. NaN is passed over, and a flat image becomes `low`.
struct Normalize {
  static constexpr std::string_view name = "vision.normalize";
  float low = 0;
  /// By default the greatest value of the result's type, or 1 for f32.
  std::optional<float> high = {};
  /// Of the result. By default the input's.
  DataType type = DataType::none;

  FOVEAL_OPTIONS(low, high, type)
};

/// The sum of the pixels above and to the left, one row and column larger than the image.
/// From u8 it is i32, or i64 for an image whose sum might not fit. From 16 bits it is i64,
/// and from f32 it is f64.
struct Integral {
  static constexpr std::string_view name = "vision.integral";
};

/// Input: an image. Outputs: the mean and the standard deviation, as f64.
struct MeanDeviation {
  static constexpr std::string_view name = "vision.mean_deviation";
};

/// Input: an image of one channel. NaN is passed over.
/// Outputs: f64 [2], the least and the greatest value; and i64 [2, 2], the x and y where each first
/// stands. An image of nothing but NaN gives NaN and −1.
struct MinMaxLocation {
  static constexpr std::string_view name = "vision.min_max_location";
};

/// Every place of a value, such as the maximum, as key points in row order. Inputs: an image of one
/// channel, and a number. Outputs: as from ThresholdKeypoints.
struct Locate {
  static constexpr std::string_view name = "vision.locate";
  int64_t capacity = 0;

  FOVEAL_OPTIONS(capacity)
};

struct Moments {
  /// One per channel.
  std::vector<double> mean;
  std::vector<double> deviation;
};

struct Extremes {
  struct Place {
    double value;
    int64_t x;
    int64_t y;
  };
  Place minimum;
  Place maximum;
};

inline Tensor histogram(const Tensor& image, const Histogram& options = {},
                        const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor equalize_histogram(const Tensor& image, const Device& device = {}) {
  return compute(EqualizeHistogram{}, {image}, device)[0];
}

inline Tensor clahe(const Tensor& image, const Clahe& options = {}, const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor normalize(const Tensor& image, const Normalize& options = {},
                        const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor integral(const Tensor& image, const Device& device = {}) {
  return compute(Integral{}, {image}, device)[0];
}

FOVEAL_API Moments mean_deviation(const Tensor& image, const Device& device = {});
FOVEAL_API Extremes min_max_location(const Tensor& image, const Device& device = {});
FOVEAL_API KeyPoints locate(const Tensor& image, double value, const Locate& options = {},
                            const Device& device = {});

}  // namespace foveal::vision
