#pragma once

#include "cpu/kernels/vision/channels.hpp"
#include "cpu/vision/rows.hpp"

namespace foveal::cpu {

// Copies some pixels of a row, each any number of times, with a list of shuffles.
class PixelPicker {
 public:
  // `pixels` never falls far.
  PixelPicker(Isa isa, int64_t width, int64_t pixel_bytes, const std::vector<int32_t>& pixels);

  void apply(const void* row, void* out) const;

 private:
  const ChannelKernels& kernels_;
  std::vector<PickList::Step> steps_;
  std::vector<uint8_t> orders_;
  PickList list_{};
};

}  // namespace foveal::cpu
