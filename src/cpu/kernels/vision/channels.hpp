#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// Moves the channels of `size` pixels. One table serves one size of element and one number of
// channels.
struct ChannelMoves {
  // A plane may be null.
  void (*split)(const void* pixels, void* const* planes, int64_t size);
  void (*merge)(const void* const* planes, void* pixels, int64_t size);
  // Every second pixel, from a line of 2·size of them.
  void (*keep_even)(const void* pixels, void* out, int64_t size);
  // Pixels from the lines a and b in turn, `size` from each.
  void (*zip)(const void* a, const void* b, void* out, int64_t size);
};

// From one order of channels to another. A block is as many pixels as give each channel four bytes.
struct Recoloring {
  int64_t in_channels;
  int64_t out_channels;
  // Each of a block's results is that byte of it, or with the top bit set that of `constants`.
  uint8_t order[16];
  uint8_t constants[16];
};

// Each step shuffles a window of the row, and stores it. The next overwrites what it did not need.
struct PickList {
  // In bytes.
  struct Step {
    int32_t from;
    int32_t to;
  };
  const Step* steps;
  // For each step, a place in its window for each unit.
  const uint8_t* orders;
  int64_t count;
  // The first so many may load and store whole windows.
  int64_t whole;
  // A window is a vector of 32-bit units, or else 16 bytes.
  bool is_wide;
  int64_t in_bytes;
  int64_t out_bytes;
};

struct ChannelKernels {
  // For elements of 1, 2 and 4 bytes, by channels − 1.
  ChannelMoves moves[3][4];
  // `size` is the bytes of one channel.
  void (*recolor)(const Recoloring&, const void* pixels, void* out, int64_t size);
  void (*pick)(const PickList&, const void* row, void* out);

  const ChannelMoves& moves_of(int64_t element_bytes, int64_t channels) const {
    return moves[element_bytes / 2][channels - 1];
  }

  template <Isa isa>
  static const ChannelKernels& compiled();
};

}  // namespace foveal::cpu
