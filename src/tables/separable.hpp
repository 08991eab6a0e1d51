#pragma once

#include <optional>

#include "ops/vision/taps.hpp"
#include "tables/parameters.hpp"

namespace foveal {

// Σ down × across × pixel / divisor + offset.
struct SeparableTaps {
  ops::Taps down;
  ops::Taps across;
  double divisor = 1;
  double offset = 0;
  // The taps are whole and not negative, the divisor is their sum, and halves round up.
  bool is_mean = false;

  static SeparableTaps mean(ops::Taps down, ops::Taps across);
};

// How bytes can be filtered in 16-bit arithmetic.
struct WordPlan {
  WordFinish finish;
  // Where the sums would not fit, the first pass has 8 bits of fraction, and the second keeps the
  // high halves of its products.
  bool is_approximate = false;

  static std::optional<WordPlan> of(const SeparableTaps& taps, DataType from, DataType to);
};

// None if 16 bits cannot give the exact mean of so many bytes.
std::optional<WordFinish> exact_mean(int64_t divisor);
FloatFinish float_finish(DataType type, double divisor, double offset);

SeparableTaps separable_taps(const vision::BoxBlur& op, DataType type);
SeparableTaps separable_taps(const vision::GaussianBlur& op, DataType type);
// Without taps unless the grid is a column times a row.
SeparableTaps separable_taps(const vision::Filter& op, DataType type);

// The arithmetic of a filter's two passes: in words if it can be, and otherwise in floats.
struct SeparablePlan {
  // The taps of one axis, without the zeros.
  struct Pass {
    std::vector<int64_t> offsets;
    std::vector<float> floats;
    std::vector<uint16_t> words;
    double sum = 0;
    WordProduct product = WordProduct::ones;

    // With `total`, the taps are scaled to that sum.
    Pass(const ops::Taps& taps, double total);
  };

  std::optional<WordPlan> words;
  FloatFinish finish;
  Pass down;
  Pass across;

  SeparablePlan(const SeparableTaps& taps, DataType from, DataType to);
};

}  // namespace foveal
