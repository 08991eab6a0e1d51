#pragma once

// Which quantized operators have integer kernels, and the constants of their arithmetic.

#include "core/kernel.hpp"
#include "foveal/ops/softmax.hpp"
#include "ops/quantized.hpp"
#include "tables/parameters.hpp"

namespace foveal {

// The stored integer that is nearest to a real number.
int32_t nearest_step(const TensorInfo& info, float value);

// The options of the operator within a Quantized, if it is a T.
template <OpOptions T>
const T* inner_options(const Request& request) {
  return request.options<Quantized>().op.as<T>();
}

// Whether the request is a product that has an integer kernel.
bool is_byte_product(const Request& request);

ops::Product product_of(const Request& request);
// A channel's bias, as a whole number of the products' units.
double bias_in_units(const TensorInfo& bias, const std::byte* values, float unit, int64_t channel);
// What takes a channel's sums to the output's steps.
float product_multiplier(float unit, const TensorInfo& out);

// A function of one tensor of 8 or 16 bits, whose every result is worked out beforehand.
bool is_tabulated(const Request& request);

bool is_blend(const Request& request);
IntegerBlend blend_of(const Binary& op, const Quantization& a, const Quantization& b,
                      const TensorInfo& out);
IntegerBlend blend_of(const Request& request);

// An average pooling, and a reduction to the mean.
bool is_byte_average(const Request& request);
bool is_byte_mean(const Request& request);
// Over the number of bytes, it takes their sum to the output's steps.
float mean_ratio(const Request& request);

// Bytes have only 256 distances from a row's peak. Their exponentials are whole numbers from a
// table, whose sum is exact, so no device rounds differently.
struct SoftmaxTable {
  static constexpr float one = 0x1p31f;
  // An exponential is the f32 product of those of its distance's two nibbles, which fit registers.
  std::array<float, 16> low_factors{};
  std::array<float, 16> high_factors{};
  std::array<float, 256> exponentials{};
  // Those times `one`, rounded down to even numbers, whose halves fit signed lanes.
  std::array<uint32_t, 256> powers{};
  // The exponentials, or for a log-softmax the exponents.
  std::array<float, 256> terms{};

  SoftmaxTable(const Softmax& op, const TensorInfo& x);

  // log(one / sum), bit by bit, since maths libraries differ in their last digits.
  static float log_of_share(uint64_t sum);
};

}  // namespace foveal
