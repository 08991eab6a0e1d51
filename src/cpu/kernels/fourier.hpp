#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// A larger prime factor costs more in a pass of its own than Bluestein's algorithm does.
inline constexpr int64_t max_fourier_radix = 79;

// One pass of a decimation in time, which joins `radix` transforms of the length `span`. Here and
// below, complex numbers are pairs of floats.
struct FourierPass {
  // 2, 4, 8, 16, or an odd number.
  int64_t radix;
  int64_t span;
  // [span, radix − 1]
  const float* twiddles;
  // Of unity, `radix` of them.
  const float* roots;
};

struct FourierPlan {
  int64_t length;
  // That of the passes. If it is larger, they convolve with a chirp, and no prime is above 5.
  int64_t size;
  const FourierPass* passes;
  int64_t pass_count;
  // An inverse is the transform of the inputs 0, −1, −2 and so on.
  bool inverse;
  // Where each input belongs before the first pass.
  const int32_t* places;
  const float* chirp;
  // The spectrum of the chirp's conjugate, in the order in which a pass wants its inputs.
  const float* response;
};

// How the lines of a strip lie in memory.
struct StripLayout {
  // Either each line is dense and they are `stride` floats apart, or they lie side by side and
  // their elements are.
  bool is_rows;
  int64_t stride;
};

// Memory that will soon be used, in pieces of two vectors. The hardware's prefetching misses it,
// since a strip is read across many streams, in a burst.
struct Upcoming {
  const float* at = nullptr;
  int64_t stride = 0;
  int64_t elements = 0;
};

// Lines that are transformed at once, each in one lane of the vectors.
struct FourierStrip {
  int64_t lines;
  const float* x;
  StripLayout x_layout;
  bool is_real;
  float* out;
  StripLayout out_layout;
  // For the results. Rows may instead be multiplied by `factors`, which are [length, parts, lanes].
  float scale = 1;
  const float* factors = nullptr;
  Upcoming upcoming = {};
};

struct FourierKernels {
  // `buffer` holds two vectors for each of the plan's `size`. `out` may be `x`.
  void (*transform)(const FourierPlan&, const FourierStrip&, float* buffer);
  // `spectrum` begins with the transform of 2 × `half` real numbers, taken as `half` complex ones.
  // It becomes their whole spectrum. `twiddles` are the first half / 2 + 1 roots of that length.
  // `half` is at least the number of lanes.
  void (*unpack_real)(float* spectrum, int64_t half, const float* twiddles);
  // Writes the conjugates of `count` numbers backwards, from `end` down.
  void (*mirror)(const float* from, float* end, int64_t count);

  template <Isa isa>
  static const FourierKernels& compiled();
};

}  // namespace foveal::cpu
