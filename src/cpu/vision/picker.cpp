#include "cpu/vision/picker.hpp"

namespace foveal::cpu {

PixelPicker::PixelPicker(Isa isa, int64_t width, int64_t pixel_bytes,
                         const std::vector<int32_t>& pixels)
    : kernels_(kernels_for<ChannelKernels>(isa)) {
  const int64_t unit = pixel_bytes % 4 == 0 ? 4 : 1;
  const int64_t window = unit == 4 ? lanes_of(isa) : 16;
  const int64_t per_pixel = pixel_bytes / unit;
  const int64_t last_start = std::max<int64_t>(width * per_pixel - window, 0);
  std::vector<int64_t> sources;
  sources.reserve(pixels.size() * per_pixel);
  for (const int64_t pixel : pixels) {
    for (int64_t i = 0; i < per_pixel; ++i) sources.push_back(pixel * per_pixel + i);
  }
  for (int64_t first = 0, count = 0; first < std::ssize(sources); first += count) {
    int64_t low = sources[first];
    int64_t high = low;
    for (count = 1; count < window && first + count < std::ssize(sources); ++count) {
      const int64_t next = sources[first + count];
      if (std::max(high, next) - std::min(low, next) >= window) break;
      low = std::min(low, next);
      high = std::max(high, next);
    }
    low = std::min(low, last_start);
    steps_.push_back({static_cast<int32_t>(low * unit), static_cast<int32_t>(first * unit)});
    orders_.resize(orders_.size() + window);
    for (int64_t i = 0; i < count; ++i) orders_.end()[i - window] = sources[first + i] - low;
  }
  const int64_t out_bytes = std::ssize(pixels) * pixel_bytes;
  const auto is_whole = [&](PickList::Step step) {
    return width * per_pixel >= window && step.to + window * unit <= out_bytes;
  };
  list_ = {.steps = steps_.data(),
           .orders = orders_.data(),
           .count = std::ssize(steps_),
           .whole = std::count_if(steps_.begin(), steps_.end(), is_whole),
           .is_wide = unit == 4,
           .in_bytes = width * pixel_bytes,
           .out_bytes = out_bytes};
}

void PixelPicker::apply(const void* row, void* out) const { kernels_.pick(list_, row, out); }

}  // namespace foveal::cpu
