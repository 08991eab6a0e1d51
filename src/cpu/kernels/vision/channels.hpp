#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// Moves the channels of `size` pixels, whose elements are bytes or floats. One table serves one
// element type and one number of channels.
struct ChannelMoves {
  // A plane may be null.
  void (*split)(const void* pixels, void* const* planes, int64_t size);
  void (*merge)(const void* const* planes, void* pixels, int64_t size);
  // Every second pixel, from 2·size of them.
  void (*keep_even)(const void* pixels, void* out, int64_t size);
  // Pixels from a and b in turn, `size` from each.
  void (*zip)(const void* a, const void* b, void* out, int64_t size);
  // From grey, RGB or RGBA into another format of 3 or 4 channels, with red and blue swapped or
  // not. A new alpha is 255, or 1.
  void (*to_color)(const void* pixels, void* out, int64_t out_channels, bool swap, int64_t size);
};

struct ChannelKernels {
  // By channels − 1.
  ChannelMoves of_bytes[4];
  ChannelMoves of_floats[4];

  template <Isa isa>
  static const ChannelKernels& compiled();
};

}  // namespace foveal::cpu
