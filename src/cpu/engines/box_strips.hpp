#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/window.hpp"
#include "cpu/kernels/boxes.hpp"

namespace foveal::cpu {

// A set of boxes, each listed in the vertical strips that it touches. Where boxes are many and
// small, few of them can then overlap another.
class BoxStrips {
 public:
  using Box = std::array<float, 4>;
  // The floats of memory for each candidate.
  static constexpr int64_t room = 8;

  // Only the `count` boxes that `candidate(i)` gives may be added.
  template <class Candidate>
  BoxStrips(int64_t count, const Candidate& candidate, float* memory) {
    std::array<int64_t, max_strips> sizes = {count};
    if (count >= 512) {
      float right = -HUGE_VALF;
      double widths = 0;
      for (int64_t i = 0; i < count; ++i) {
        const Box box = candidate(i);
        left_ = std::min(left_, box[0]);
        right = std::max(right, box[2]);
        widths += box[2] - box[0];
      }
      // Strips of twice the mean width list a box one and a half times.
      const double wanted = (right - left_) * static_cast<double>(count) / (2 * widths);
      count_ = wanted >= 2 ? static_cast<int64_t>(std::min<double>(wanted, max_strips)) : 1;
      density_ = static_cast<float>(count_) / (right - left_);
      sizes[0] = 0;
      int64_t entries = 0;
      for (int64_t i = 0; i < count; ++i) {
        const Window touched = strips_of(candidate(i));
        entries += touched.size();
        for (int64_t strip = touched.begin; strip < touched.end; ++strip) ++sizes[strip];
      }
      if (4 * entries > room * count) {
        count_ = 1;
        sizes[0] = count;
      }
    }
    for (int64_t strip = 0; strip < count_; ++strip) {
      strips_[strip].count = 0;
      for (float*& corner : strips_[strip].corner) {
        corner = std::exchange(memory, memory + sizes[strip]);
      }
    }
  }

  void add(const Box& box) {
    const Window touched = strips_of(box);
    for (int64_t strip = touched.begin; strip < touched.end; ++strip) {
      append(strips_[strip], box.data());
    }
  }

  bool overlaps(const BoxKernels& kernels, const Box& box, float threshold) const {
    const Window touched = strips_of(box);
    return std::any_of(strips_.begin() + touched.begin, strips_.begin() + touched.end,
                       [&](const BoxColumns& strip) {
                         return kernels.overlaps_any(box.data(), strip, threshold);
                       });
  }

 private:
  static constexpr int64_t max_strips = 64;

  Window strips_of(const Box& box) const {
    const auto strip = [&](float x) {
      const float place = (x - left_) * density_;
      return place > 0 ? static_cast<int64_t>(std::min(place, static_cast<float>(count_ - 1))) : 0;
    };
    return {strip(box[0]), std::max(strip(box[0]), strip(box[2])) + 1};
  }

  float left_ = HUGE_VALF;
  float density_ = 0;
  int64_t count_ = 1;
  std::array<BoxColumns, max_strips> strips_;
};

}  // namespace foveal::cpu
