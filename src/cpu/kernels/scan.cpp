#include "cpu/kernels/scan.hpp"

#include "cpu/kernels/simd.hpp"

namespace foveal::cpu {

namespace {

// Calls `visit(x, bits)` for each 64 pixels, with a bit for each that is at or above the threshold.
template <class Visit>
HWY_INLINE void scan(const uint8_t* pixels, int64_t width, uint8_t threshold, const Visit& visit) {
  const hn::ScalableTag<uint8_t> bytes;
  const auto limit = hn::Set(bytes, threshold);
  const auto test = [&](const uint8_t* from) FOVEAL_INLINE {
    uint64_t bits = 0;
    FOVEAL_UNROLL
    for (int64_t i = 0; i < 64; i += lanes * 4) {
      const auto v = hn::LoadU(bytes, from + i);
      bits |= mask_bits(bytes, hn::Max(v, limit) == v) << i;
    }
    return bits;
  };
  int64_t x = 0;
  for (; x + 64 <= width; x += 64) visit(x, test(pixels + x));
  if (x == width) return;
  if (x > 0) return visit(x, test(pixels + width - 64) >> (x + 64 - width));
  uint8_t tail[64] = {};
  std::memcpy(tail, pixels + x, width - x);
  visit(x, test(tail) & ((uint64_t{1} << (width - x)) - 1));
}

int64_t count_at_least(const uint8_t* pixels, int64_t width, uint8_t threshold) {
  int64_t count = 0;
  scan(pixels, width, threshold,
       [&](int64_t /*x*/, uint64_t bits) FOVEAL_INLINE { count += __builtin_popcountll(bits); });
  return count;
}

int64_t emit_keypoints(const uint8_t* pixels, int64_t width, uint8_t threshold, int32_t y,
                       KeyPoint* out, int64_t room) {
  constexpr int64_t chunk = 2048;
  constexpr int always = 3;
  int64_t total = 0;
  for (int64_t start = 0; start < width; start += chunk) {
    // Whether a block holds a point can be a coin toss, so nothing asks. An empty block is
    // overwritten by the next, and so are the first few positions of one if they were not there.
    uint64_t marks[chunk / 64];
    int32_t starts[chunk / 64];
    int64_t blocks = 0;
    scan(pixels + start, lesser(width - start, chunk), threshold,
         [&](int64_t x, uint64_t bits) FOVEAL_INLINE {
           marks[blocks] = bits;
           starts[blocks] = static_cast<int32_t>(x);
           blocks += bits != 0 ? 1 : 0;
         });
    int32_t found[chunk + always];
    int64_t count = 0;
    for (int64_t block = 0; block < blocks; ++block) {
      uint64_t bits = marks[block];
      int32_t* next = found + count;
      count += __builtin_popcountll(bits);
      do {
        FOVEAL_UNROLL
        for (int i = 0; i < always; ++i) {
          *next++ = starts[block] + __builtin_ctzll(bits | uint64_t{1} << 63);
          bits &= bits - 1;
        }
      } while (bits != 0);
    }
    for (int64_t i = 0; i < lesser(count, room - total); ++i) {
      const int64_t x = start + found[i];
      out[total + i] = {static_cast<int32_t>(x), y, static_cast<float>(pixels[x]), 0, 0, 1, 0};
    }
    total += count;
  }
  return total;
}

int64_t find_above(const float* values, int64_t size, float threshold, int64_t* positions) {
  int64_t found = 0;
  for_each_vector(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Floats v = first(load(values + i, count), count, splat(-infinity));
    for (uint64_t bits = mask_bits(floats, v > splat(threshold)); bits != 0; bits &= bits - 1) {
      positions[found++] = i + __builtin_ctzll(bits);
    }
  });
  return found;
}

int64_t find_set(const uint8_t* flags, int64_t size, int64_t* positions) {
  int64_t found = 0;
  scan(flags, size, 1, [&](int64_t i, uint64_t bits) FOVEAL_INLINE {
    for (; bits != 0; bits &= bits - 1) positions[found++] = i + __builtin_ctzll(bits);
  });
  return found;
}

constexpr ScanKernels table = {count_at_least, emit_keypoints, find_above, find_set};

}  // namespace

template <Isa isa>
const ScanKernels& ScanKernels::compiled() {
  return table;
}
template const ScanKernels& ScanKernels::compiled<this_isa>();

}  // namespace foveal::cpu
