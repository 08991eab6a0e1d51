#include "quantize/patches.hpp"

#include <random>

#include "core/arithmetic.hpp"
#include "core/window.hpp"
#include "ops/sliding_window.hpp"

namespace foveal::quantizer {

namespace {

// A matmul has none: each of its rows is an image of one pixel.
std::vector<ops::SlidingAxis> sliding_axes(const WeightedLayer& layer, const OnnxNode& node,
                                           const Shape& input) {
  const int count = layer.weights.rank() - 2;
  const auto entry = [&](const char* attribute, int index, int64_t fallback) {
    const std::vector<int64_t> list = node.integers(attribute);
    return index < std::ssize(list) ? list[index] : fallback;
  };
  const std::string auto_pad = node.text("auto_pad", "");
  std::vector<ops::SlidingAxis> axes;
  for (int i = 0; i < count; ++i) {
    ops::SlidingAxis axis{.input = input[i + 2],
                          .window = layer.weights.shape()[i + 2],
                          .stride = entry("strides", i, 1),
                          .dilation = entry("dilations", i, 1),
                          .before = entry("pads", i, 0),
                          .after = entry("pads", i + count, 0)};
    if (auto_pad.starts_with("SAME")) {
      const int64_t total = std::max<int64_t>(
          (ceil_div(axis.input, axis.stride) - 1) * axis.stride + axis.span() - axis.input, 0);
      axis.before = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
      axis.after = total - axis.before;
    }
    axis.output = (axis.input + axis.before + axis.after - axis.span()) / axis.stride + 1;
    axes.push_back(axis);
  }
  return axes;
}

int64_t offset_of(std::span<const ops::SlidingAxis> axes, int64_t image_size, int64_t place,
                  int64_t tap) {
  int64_t offset = 0;
  int64_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const int64_t at = axis->start(place % axis->output) + tap % axis->window * axis->dilation;
    if (at < 0 || at >= axis->input) return -1;
    offset += at * stride;
    stride *= axis->input;
    place /= axis->output;
    tap /= axis->window;
  }
  return place * image_size + offset;
}

}  // namespace

Patches::Patches(const WeightedLayer& layer, const OnnxNode& node, std::span<const Tensor> inputs,
                 int64_t wanted)
    : layer_(layer) {
  std::mt19937_64 random(1);
  for (const Tensor& input : inputs) {
    const std::vector<ops::SlidingAxis> axes = sliding_axes(layer, node, input.shape());
    int64_t pixels = 1;
    int64_t all = 1;
    for (const ops::SlidingAxis& axis : axes) {
      pixels *= axis.input;
      all *= axis.output;
    }
    all *= input.elements() / std::max<int64_t>(pixels * layer.channels(), 1);
    const int64_t count = std::min(all, ceil_div(wanted, std::ssize(inputs)));
    OfSample& own =
        samples_.emplace_back(OfSample{count, pixels, std::vector<int64_t>(layer.taps() * count)});
    for (int64_t i = 0; i < count; ++i) {
      const Window stratum = Window{0, all}.part(i, count);
      const int64_t place = stratum.begin + static_cast<int64_t>(random() % stratum.size());
      for (int64_t tap = 0; tap < layer.taps(); ++tap) {
        own.offsets[tap * count + i] = offset_of(axes, pixels * layer.channels(), place, tap);
      }
    }
    places_ += count;
  }
}

Tensor Patches::gather(std::span<const Tensor> inputs, const Encoding& encoding, int64_t group,
                       Executor& executor) const {
  Tensor patches({DataType::f32, {layer_.depth(), places_}});
  auto* const first = patches.data<float>();
  const int64_t taps = layer_.taps();
  const int64_t channels = layer_.group_channels();
  std::vector<int64_t> starts = {0};
  for (const OfSample& own : samples_) starts.push_back(starts.back() + own.places);
  const double sample_cost =
      static_cast<double>(patches.elements()) / static_cast<double>(inputs.size());
  for_each_item(executor, std::ssize(inputs), sample_cost, [&](int64_t sample, int /*worker*/) {
    const OfSample& own = samples_[sample];
    const auto copy = [&](const auto* values, float zero, const auto& gain_of) {
      for (int64_t c = 0; c < channels; ++c) {
        const auto* plane = values + (group * channels + c) * own.channel_stride;
        const float gain = gain_of(group * channels + c);
        for (int64_t tap = 0; tap < taps; ++tap) {
          const auto offsets = std::span(own.offsets).subspan(tap * own.places, own.places);
          std::transform(offsets.begin(), offsets.end(),
                         first + (c * taps + tap) * places_ + starts[sample],
                         [&](int64_t at) { return at < 0 ? 0 : (plane[at] - zero) * gain; });
        }
      }
    };
    if (own.places == 0) return;
    if (inputs[sample].type() == DataType::u8) {
      copy(inputs[sample].data<const uint8_t>(), encoding.zero_point,
           [&](int64_t) { return encoding.scale; });
    } else {
      copy(inputs[sample].data<const float>(), 0,
           [&](int64_t channel) { return 1 / encoding.factor(channel); });
    }
  });
  return patches;
}

}  // namespace foveal::quantizer
