#pragma once

#include "ops/sliding_window.hpp"
#include "reference/array.hpp"

namespace foveal::reference {

// Indexes a dense array as [batch, channel, depth, height, width], whatever its layout and rank.
class MapIndex {
 public:
  MapIndex(const Shape& shape, Layout layout) : view_({DataType::f64, shape}, layout) {}

  Shape shape() const {
    return {view_.batch, view_.channels, view_.size[0], view_.size[1], view_.size[2]};
  }
  int64_t operator()(int64_t image, int64_t channel, const int64_t* pixel) const {
    return image * view_.batch_stride + channel * view_.channel_stride +
           pixel[0] * view_.stride[0] + pixel[1] * view_.stride[1] + pixel[2] * view_.stride[2];
  }
  int64_t operator()(const Dims& index) const {
    return (*this)(index[0], index[1], index.begin() + 2);
  }

 private:
  ops::MapView view_;
};

// Calls `visit(tap, pixel, inside)` for each tap of the window of output `index`, in row order.
template <class Visit>
void for_each_tap(const ops::SlidingWindow& axes, const Dims& index, const Visit& visit) {
  for_each_index({axes[0].window, axes[1].window, axes[2].window}, [&](const Dims& tap) {
    std::array<int64_t, 3> pixel{};
    bool inside = true;
    for (int i = 0; i < 3; ++i) {
      pixel[i] = index[i + 2] * axes[i].stride - axes[i].before + tap[i] * axes[i].dilation;
      inside = inside && pixel[i] >= 0 && pixel[i] < axes[i].input;
    }
    visit(tap.begin(), pixel.data(), inside);
  });
}

}  // namespace foveal::reference
