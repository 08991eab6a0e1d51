#pragma once

// All rows here but FAST's pixels and the peaks' are lines in scratch memory.

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

struct EdgeRow {
  int16_t* dx;
  int16_t* dy;
  // |dx| + |dy| as i16, or dx² + dy² as i32. The elements before and after the row are 0.
  void* strength;
};

// For one of those two norms.
struct CannyFunctions {
  void (*measure)(const EdgeRow&, int64_t size);
  // Takes the pixels of `other` that are stronger.
  void (*keep_stronger)(const EdgeRow& row, const EdgeRow& other, int64_t size);
  // Sets a bit for each pixel of the middle row that is a ridge above a threshold.
  void (*find_ridges)(const EdgeRow (&rows)[3], int32_t low, int32_t high, uint64_t* weak,
                      uint64_t* strong, int64_t size);
};

struct FeatureKernels {
  CannyFunctions canny_l1;
  CannyFunctions canny_l2;
  // 255 for each set bit, and 0 for the others.
  void (*expand_bits)(const uint64_t* bits, uint8_t* out, int64_t size);

  // Sums dx², dx·dy and dy² down `count` lines of floats, which hold dx and from `half` on dy.
  void (*sum_products)(const void* const* lines, int64_t count, int64_t half,
                       float* const (&sums)[3], int64_t size);
  // Sums those across as many columns, for det − k·trace².
  void (*harris_response)(float* const (&sums)[3], int64_t count, float k, float* out,
                          int64_t size);
  // The same, for the lesser eigenvalue.
  void (*min_eigenvalue)(float* const (&sums)[3], int64_t count, float* out, int64_t size);

  // By how much an arc of nine differs from each pixel, where that is above the threshold, or 0.
  // The rows start three pixels early.
  void (*fast_contrast)(const uint8_t* const (&rows)[7], uint8_t threshold, uint8_t* out,
                        int64_t size);
  // These two write the places of the middle row's maxima, and return their number. The rows start
  // one pixel early. Contrasts must be at least `least`, and if `suppress`, above their neighbours.
  int64_t (*find_corners)(const uint8_t* const (&rows)[3], uint8_t least, bool suppress,
                          int32_t* places, int64_t size);
  // Peaks must be above the threshold, and not below their neighbours.
  int64_t (*find_peaks)(const float* const (&rows)[3], float threshold, int32_t* places,
                        int64_t size);
  // The greatest of 0 and the numbers whose mask is not 0.
  float (*masked_greatest)(const float* row, const uint8_t* mask, int64_t size);

  template <Isa isa>
  static const FeatureKernels& compiled();
};

}  // namespace foveal::cpu
