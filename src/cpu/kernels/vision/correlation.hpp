#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// What a window's score needs, beside its covariance with the pattern.
struct ScoreTerms {
  // In the order of vision::MatchScore.
  enum class Kind { squared_difference, correlation, covariance };

  Kind kind;
  bool is_normalized;
  int64_t channels;
  double area;
  double means[4];
  // Of the pattern's values, which for a covariance have lost their means.
  double squares;
  // A window with no more squares than this has only rounding errors.
  double noise;
};

// The lines are in scratch memory, and these touch whole vectors of floats.
struct CorrelationKernels {
  // Complex numbers from two lines, less a constant for each.
  void (*pair)(const float* const (&lines)[2], const float (&constants)[2], float* out,
               int64_t size);
  // Complex numbers again: sum = a·b, or with `adds` sum += a·b. `size` counts floats.
  void (*multiply)(const float* a, const float* b, float* sum, bool adds, int64_t size);
  // Moves columns' sums down by a row. `leaving` may be null.
  void (*slide)(const float* entering, const float* leaving, double* sums, double* squares,
                int64_t size);
  // `sums` has a line of windows' sums for each channel, and then one of their squares. The
  // covariances are one part of complex numbers.
  void (*score)(const ScoreTerms&, const float* covariances, int part, const double* const* sums,
                float* out, int64_t size);

  template <Isa isa>
  static const CorrelationKernels& compiled();
};

}  // namespace foveal::cpu
