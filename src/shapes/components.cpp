#include "shapes/mask_rows.hpp"

namespace foveal::vision {

namespace {

// Until the end, `width` and `height` hold where the rectangle ends, and `x` and `y` are sums.
constexpr Component no_pixels = {INT32_MAX, INT32_MAX, 0, 0, 0, 0, 0};

void reach(Component& component, int32_t y, int32_t begin, int32_t end) {
  component.left = std::min(component.left, begin);
  component.top = std::min(component.top, y);
  component.width = std::max(component.width, end);
  component.height = y + 1;
}

// `twice_x` is twice the sum of their x.
void add_pixels(Component& component, int32_t y, int64_t count, int64_t twice_x) {
  component.area += count;
  component.x += static_cast<double>(twice_x);
  component.y += static_cast<double>(count * y);
}

// A run's first pixel tells its label. The background has what the runs leave.
void measure_row(std::span<const int32_t> cracks, const int32_t* labels, int32_t y, int32_t width,
                 Component* statistics) {
  int64_t clear = width;
  int64_t clear_twice_x = clear * (clear - 1);
  for (size_t i = 0; i < cracks.size(); i += 2) {
    const int64_t count = cracks[i + 1] - cracks[i];
    const int64_t twice_x = count * (cracks[i] + cracks[i + 1] - 1);
    Component& component = statistics[labels[cracks[i]]];
    reach(component, y, cracks[i], cracks[i + 1]);
    add_pixels(component, y, count, twice_x);
    clear -= count;
    clear_twice_x -= twice_x;
  }
  if (clear == 0) return;
  reach(statistics[0], y, !cracks.empty() && cracks[0] == 0 ? cracks[1] : 0,
        !cracks.empty() && cracks.back() == width ? cracks[cracks.size() - 2] : width);
  add_pixels(statistics[0], y, clear, clear_twice_x);
}

Component completed(const Component& sums) {
  if (sums.area == 0) return {0, 0, 0, 0, 0, NAN, NAN};
  const auto area = static_cast<double>(sums.area);
  return {
      sums.left,           sums.top,     sums.width - sums.left, sums.height - sums.top, sums.area,
      sums.x / (2 * area), sums.y / area};
}

}  // namespace

Components connected_components(const Tensor& mask, const LabelComponents& options,
                                const Device& device) {
  const MaskRows rows =
      in_context("vision.connected_components", [&] { return MaskRows(mask, device); });
  const std::vector<Tensor> outputs =
      compute(options, {mask.on_host() ? rows.tensor() : mask}, device);
  const Tensor labels = outputs[0].to_host();
  std::vector<Component> statistics(*outputs[1].to_host().data<const int64_t>(), no_pixels);
  std::vector<uint64_t> bits(rows.words());
  std::vector<int32_t> cracks(rows.width + 1);
  for (int32_t y = 0; y < rows.height; ++y) {
    rows.pack(y, bits.data());
    const auto count =
        static_cast<size_t>(rows.kernels().list_cracks(bits.data(), rows.words(), cracks.data()));
    measure_row({cracks.data(), count}, labels.data<const int32_t>() + y * rows.width, y,
                static_cast<int32_t>(rows.width), statistics.data());
  }
  std::transform(statistics.begin(), statistics.end(), statistics.begin(), completed);
  return {outputs[0], std::move(statistics)};
}

}  // namespace foveal::vision
