#pragma once

// Writes single pixels of one type and number of channels.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace foveal::drawing {

// Where an image's samples lie. Steps count bytes.
struct Raster {
  std::byte* origin;
  int64_t height;
  int64_t width;
  int64_t row_step;
  int64_t pixel_step;
  int64_t channel_step;
};

// It is passed by value, since a write to a byte could change whatever lies in memory.
template <class SampleType, int Channels>
class Pen {
 public:
  using Sample = SampleType;
  static constexpr int channels = Channels;
  // The colour's share. Bytes are mixed in 16 bits, and the others in floats.
  using Weight = std::conditional_t<sizeof(Sample) == 1, uint16_t, float>;
  static constexpr Weight full = sizeof(Sample) == 1 ? 256 : 1;

  Pen(const Raster& raster, const std::array<float, 4>& color) : raster_(raster) {
    for (int c = 0; c < Channels; ++c) color_[c] = static_cast<Sample>(color[c]);
  }

  // From 0 to 1.
  static Weight weight_of(float share) { return rounded<Weight>(share * full); }

  static Sample mixed(Sample old, Sample color, Weight weight) {
    if constexpr (sizeof(Sample) == 1) {
      return static_cast<uint16_t>(old * (full - weight) + color * weight + full / 2) / full;
    } else if constexpr (std::is_integral_v<Sample>) {
      return rounded<Sample>(old * (1 - weight) + color * weight);
    } else {
      // An infinity or a NaN must not reach through a weight of 0. A branch would not be
      // vectorised.
      const auto weighted = [](float value, float share) {
        return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & (share == 0 ? 0 : ~0U)) *
               share;
      };
      return weighted(old, 1 - weight) + weighted(color, weight);
    }
  }

  const Raster& raster() const { return raster_; }
  Sample color(int channel) const { return color_[channel]; }
  std::byte* at(int64_t y, int64_t x) const {
    return raster_.origin + y * raster_.row_step + x * raster_.pixel_step;
  }

  void set(std::byte* pixel) const {
    if (Channels == 1 || raster_.channel_step == sizeof(Sample)) {
      std::memcpy(pixel, color_.data(), sizeof color_);
    } else {
      for (int c = 0; c < Channels; ++c) sample(pixel, c) = color_[c];
    }
  }
  void mix(std::byte* pixel, Weight weight) const {
#pragma GCC unroll 4
    for (int c = 0; c < Channels; ++c) {
      sample(pixel, c) = mixed(sample(pixel, c), color_[c], weight);
    }
  }

 private:
  template <class T>
  static T rounded(float positive) {
    return static_cast<T>(std::is_integral_v<T> ? positive + 0.5f : positive);
  }
  Sample& sample(std::byte* pixel, int channel) const {
    return *reinterpret_cast<Sample*>(pixel + channel * raster_.channel_step);
  }

  Raster raster_;
  std::array<Sample, Channels> color_;
};

}  // namespace foveal::drawing
