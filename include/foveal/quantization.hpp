#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "foveal/export.hpp"

namespace foveal {

/// How stored integers stand for real numbers: real = scale × (stored − zero point).
class FOVEAL_API Quantization {
 public:
  /// Not quantized.
  Quantization() = default;
  /// One scale for the whole tensor. Throws unless it is finite and above 0.
  Quantization(float scale, int32_t zero_point);
  /// One scale and zero point per index of `axis`. No zero points means that all are 0.
  static Quantization per_channel(int axis, std::vector<float> scales,
                                  std::vector<int32_t> zero_points = {});

  bool empty() const { return lists_ == nullptr; }
  bool is_per_channel() const { return axis_ >= 0; }
  /// −1 unless is_per_channel().
  int axis() const { return axis_; }
  /// 1 when empty().
  float scale(int64_t channel = 0) const { return empty() ? 1 : lists_->scales[channel]; }
  /// 0 when empty().
  int32_t zero_point(int64_t channel = 0) const {
    return empty() ? 0 : lists_->zero_points[channel];
  }
  const std::vector<float>& scales() const { return lists().scales; }
  const std::vector<int32_t>& zero_points() const { return lists().zero_points; }

  bool operator==(const Quantization& other) const {
    return axis_ == other.axis_ && (lists_ == other.lists_ || lists() == other.lists());
  }

 private:
  struct Lists {
    std::vector<float> scales;
    std::vector<int32_t> zero_points;

    bool operator==(const Lists&) const = default;
  };

  const Lists& lists() const;

  // Shared, since each copy of a tensor's description has one.
  std::shared_ptr<const Lists> lists_;
  int axis_ = -1;
};

}  // namespace foveal
