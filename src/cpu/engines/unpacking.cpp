#include "cpu/engines/unpacking.hpp"

#include <bit>

#include "core/strides.hpp"

namespace foveal::cpu {

namespace {

// Calls `visit(panel, row, column, index)` for each weight. `index` counts from the weights' start.
template <class Visit>
void for_each_weight(const std::vector<PlacedPanel>& panels, const Visit& visit) {
  for (const PlacedPanel& panel : panels) {
    const Gathering& from = panel.gathering;
    for (int64_t k = 0; k < from.order.channels * from.order.taps; ++k) {
      const int64_t row = from.order.row_of(k % from.order.taps) + k / from.order.taps;
      for (int64_t column = 0; column < from.columns; ++column) {
        visit(panel, row, column,
              panel.source + k * from.depth_stride + column * from.column_stride);
      }
    }
  }
}

// The two parts of such a float add up to within 64 units of its last place. Below that range the
// low part may be flushed to 0, and above it the high part is held back.
bool splits_closely(uint32_t bits) {
  constexpr auto least = std::bit_cast<uint32_t>(0x1p-100f);
  constexpr auto most = std::bit_cast<uint32_t>(0x1p126f);
  const uint32_t size = bits & INT32_MAX;
  return bits == 0 || size - least < most - least;
}

}  // namespace

WeightCache::Undo unpacking(std::vector<PlacedPanel> panels) {
  return [panels = std::move(panels)](const Tensor& packed, const Tensor& weights) {
    for_each_weight(panels, [all = packed.raw_data(), to = weights.data<float>()](
                                const PlacedPanel& panel, int64_t row, int64_t column,
                                int64_t index) {
      to[index] =
          reinterpret_cast<const float*>(all + panel.offset)[row * panel.gathering.width + column];
    });
  };
}

WeightCache::Undo unsplitting(std::vector<PlacedPanel> panels, const Tensor& weights) {
  if (extent_of(weights.info()).begin != 0) return nullptr;
  const std::span bits(reinterpret_cast<const uint32_t*>(weights.raw_data()), weights.elements());
  const Tensor last_bytes({DataType::u8, {std::ssize(bits)}});
  std::transform(bits.begin(), bits.end(), last_bytes.data<uint8_t>(),
                 [](uint32_t own) { return static_cast<uint8_t>(own); });
  std::vector<std::pair<size_t, uint32_t>> others;
  for (size_t i = 0; i < bits.size(); ++i) {
    if (!splits_closely(bits[i])) others.emplace_back(i, bits[i]);
  }
  return
      [panels = std::move(panels), last_bytes, others](const Tensor& packed, const Tensor& source) {
        auto* to = reinterpret_cast<uint32_t*>(source.raw_data());
        const auto* last = last_bytes.data<const uint8_t>();
        for_each_weight(panels, [&, all = packed.raw_data()](const PlacedPanel& panel, int64_t row,
                                                             int64_t column, int64_t index) {
          // Two rows share each column's words, and the low parts follow the high ones.
          const int64_t width = panel.gathering.width;
          const auto* high = reinterpret_cast<const uint16_t*>(all + panel.offset) +
                             row / 2 * 4 * width + 2 * column + row % 2;
          const auto real = [](uint32_t part) { return std::bit_cast<float>(part << 16); };
          const auto near = std::bit_cast<uint32_t>(real(high[0]) + real(high[2 * width]));
          to[index] = near + static_cast<int8_t>(last[index] - near);
        });
        for (const auto& [index, own] : others) to[index] = own;
      };
}

}  // namespace foveal::cpu
