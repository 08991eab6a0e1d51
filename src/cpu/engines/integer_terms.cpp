#include "cpu/engines/integer_terms.hpp"

#include "cpu/engines/convolution_setup.hpp"
#include "cpu/staging.hpp"
#include "ops/convolution.hpp"
#include "tables/integers.hpp"

namespace foveal::cpu {

namespace {

Requantization requantization_to(const TensorInfo& out, int32_t low, int32_t high) {
  const uint8_t flip = flip_of(out.type);
  return {unsigned_zero_point(out), static_cast<uint8_t>(low + flip),
          static_cast<uint8_t>(high + flip), flip};
}

}  // namespace

bool has_zero_points(const TensorInfo& weights) {
  const std::vector<int32_t>& all = weights.quantization.zero_points();
  return std::count(all.begin(), all.end(), weights.type == DataType::u8 ? 128 : 0) !=
         std::ssize(all);
}

IntegerTerms::IntegerTerms(Request& request, uint8_t row_offset)
    : x_(request.inputs[in::x]),
      weights_(request.inputs[in::weights]),
      steps_(request.outputs[0]),
      row_offset_(row_offset),
      epilogue_{steps_.type} {
  if (gives_floats()) return;
  if (request.has(in::bias)) {
    want_dense(request.inputs[in::bias]);
    bias_ = request.inputs[in::bias];
  }
  if (steps_.type == DataType::i32) return;
  const auto* with_residual = request.op.as<ops::QuantizedResidual>();
  if (with_residual != nullptr) steps_.quantization = with_residual->steps;
  const auto [least, most] = ops::clamp_of(ops::activation_of(ops::wrapped(request.op))).value();
  const int32_t low = nearest_step(steps_, least);
  const int32_t high = nearest_step(steps_, most);
  if (with_residual == nullptr) {
    epilogue_.requantization = requantization_to(steps_, low, high);
    return;
  }
  const IntegerBlend blend =
      blend_of(with_residual->sum, steps_.quantization, request.inputs[in::residual].quantization,
               request.outputs[0]);
  const int32_t zero_point = steps_.quantization.zero_point();
  epilogue_.residual_type = steps_.type;
  epilogue_.requantization = requantization_to(request.outputs[0], blend.low, blend.high);
  epilogue_.byte_sum = {static_cast<float>(low - zero_point),
                        static_cast<float>(high - zero_point),
                        static_cast<float>(zero_point),
                        {blend.factors[0], blend.factors[1], blend.factors[2]}};
}

int32_t IntegerTerms::weights_zero_point(int64_t channel) const {
  const std::vector<int32_t>& zero_points = weights_.quantization.zero_points();
  return zero_points[channel % std::ssize(zero_points)] - (weights_.type == DataType::u8 ? 128 : 0);
}

int32_t IntegerTerms::bias(int64_t channel, int32_t sum, const std::byte* values) const {
  const float unit = ops::product_unit(x_, weights_, channel);
  const auto given =
      values == nullptr ? 0 : static_cast<int64_t>(bias_in_units(bias_, values, unit, channel));
  const uint32_t zero_point = (is_dynamic() ? 0 : unsigned_zero_point(x_)) - row_offset_;
  return static_cast<int32_t>(static_cast<uint32_t>(given) -
                              zero_point * static_cast<uint32_t>(sum));
}

float IntegerTerms::multiplier(int64_t channel) const {
  const float unit = ops::product_unit(x_, weights_, channel);
  return gives_floats() || steps_.type == DataType::i32 ? unit : product_multiplier(unit, steps_);
}

void IntegerTerms::fill(PanelTerms& terms, int64_t first, int64_t columns, const int32_t* sums,
                        int64_t depth, const std::byte* bias_values) const {
  terms = {};
  for (int64_t i = 0; i < columns; ++i) {
    const int32_t zero_point = weights_zero_point(first + i);
    const auto sum = static_cast<int32_t>(sums[i] - depth * zero_point);
    terms.bias[i] = bias(first + i, sum, bias_values);
    terms.multipliers[i] = multiplier(first + i);
    terms.row_sum_factors[i] = -zero_point;
    terms.zero_point_factors[i] = static_cast<int32_t>(-int64_t{sum});
  }
}

std::string IntegerTerms::describe() const {
  return ops::Key(x_.type, x_.quantization, weights_.type, weights_.quantization, bias_.type,
                  bias_.quantization, steps_.type, steps_.quantization)
      .bytes();
}

}  // namespace foveal::cpu
