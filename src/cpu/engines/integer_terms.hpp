#pragma once

// The constants of a product of bytes.
//
// The kernels multiply unsigned inputs by signed weights, so the others have their top bit flipped,
// which moves their zero point by 128. Padding holds the input's zero point, and so adds nothing.

#include "core/kernel.hpp"
#include "cpu/kernels/tiles/tiles.hpp"

namespace foveal::cpu {

// The mask that makes a type's bytes unsigned.
inline uint8_t flip_of(DataType type) { return type == DataType::i8 ? 128 : 0; }
inline uint8_t unsigned_zero_point(const TensorInfo& info) {
  return static_cast<uint8_t>(info.quantization.zero_point() + flip_of(info.type));
}

// Whether any is left once the weights are signed.
bool has_zero_points(const TensorInfo& weights);

class IntegerTerms {
 public:
  // The kernel takes `row_offset` from each input. This has the bias made dense.
  IntegerTerms(Request& request, uint8_t row_offset);

  // Whether the input is of floats, which the run quantizes.
  bool is_dynamic() const { return !x_.is_quantized(); }
  // The bias is then added to those, and is not among the terms.
  bool gives_floats() const { return is_float(steps_.type); }
  // A channel's, once the weights are signed.
  int32_t weights_zero_point(int64_t channel) const;
  bool has_weights_zero_points() const { return has_zero_points(weights_); }

  // From the sum of a channel's w − zw, and the values of the bias, or null.
  int32_t bias(int64_t channel, int32_t sum, const std::byte* values) const;
  float multiplier(int64_t channel) const;
  // For the columns from channel `first` on, whose `depth` weights each add up to `sums`.
  void fill(PanelTerms& terms, int64_t first, int64_t columns, const int32_t* sums, int64_t depth,
            const std::byte* bias_values) const;
  // Unless gives_floats().
  const Epilogue& epilogue() const { return epilogue_; }

  // All that the terms depend on, but for the weights' and the bias's values.
  std::string describe() const;

 private:
  TensorInfo x_;
  TensorInfo weights_;
  TensorInfo bias_;
  // What the product is rounded to.
  TensorInfo steps_;
  uint8_t row_offset_;
  Epilogue epilogue_;
};

}  // namespace foveal::cpu
