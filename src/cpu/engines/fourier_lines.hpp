#pragma once

// The Fourier engine. Its kernel transforms a strip: as many lines as a vector has lanes. Columns
// and short rows are strips as they lie. A longer row is taken as a matrix, whose columns and then
// rows are strips (the four-step algorithm). A length with a large prime factor becomes a
// convolution at a better one (Bluestein's algorithm), and a real row a complex one of half its
// length. The choice follows from the length, so a line's result does not depend on the others.

#include <memory>
#include <vector>

#include "core/window.hpp"
#include "cpu/kernels/fourier.hpp"

namespace foveal::cpu {

class StripTransform {
 public:
  StripTransform(Isa isa, int64_t length, bool inverse);
  StripTransform(const StripTransform&) = delete;
  StripTransform& operator=(const StripTransform&) = delete;

  // Whether its scratch memory would fit the second-level cache.
  static bool suits(int64_t length);

  int64_t length() const { return std::ssize(places_); }
  int64_t scratch_floats() const { return 2 * lanes_ * size_; }
  // In nanoseconds.
  double cost() const;
  void run(const FourierStrip& strip, float* scratch) const;

 private:
  void plan_passes();
  void plan_convolution(int64_t length);

  const FourierKernels& kernels_;
  int64_t lanes_;
  int64_t size_;
  bool inverse_ = false;
  std::vector<FourierPass> passes_;
  std::vector<float> tables_;
  std::vector<int32_t> places_;
  std::vector<float> chirp_;
  std::vector<float> response_;
};

// Where a row transform works.
struct FourierScratch {
  float* rows;
  // One for each of the executor's workers.
  float* strips;
  int64_t strip_floats;
  // If there is one, it shares the work on each row.
  Executor* executor = nullptr;
};

// Transforms dense rows of any length, into rows of complex numbers.
class RowTransform {
 public:
  struct Form {
    int64_t length;
    bool is_real = false;
    bool inverse = false;
    float scale = 1;
    // Whether each image has rows enough to fill strips.
    bool are_many = false;
  };

  struct Rows {
    int64_t count;
    const float* x;
    float* out;
    // In floats.
    int64_t out_stride;
    // The next `x`, if as many rows follow.
    const float* next = nullptr;
  };

  // What it takes to transform `rows` at once, which is the most that `run` is given.
  struct Needs {
    int64_t rows;
    int64_t row_floats;
    int64_t strip_floats;
    // In nanoseconds.
    double cost;
  };

  static std::unique_ptr<const RowTransform> make(Isa isa, const Form& form);
  virtual ~RowTransform() = default;

  virtual Needs needs() const = 0;
  // A complex `x` may be `out`, if that is dense.
  virtual void run(const Rows& rows, const FourierScratch& scratch) const = 0;
};

}  // namespace foveal::cpu
