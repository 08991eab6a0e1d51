#include "tables/integers.hpp"

#include <bit>
#include <numbers>
#include "core/elements.hpp"
#include "ops/checks.hpp"
#include "ops/pooling.hpp"

namespace foveal {

namespace {

constexpr size_t bias_input = 2;
// So many bytes sum to less than 2^31.
constexpr int64_t max_summed = 1 << 23;

bool has_one_scale_of(const TensorInfo& info, int64_t bytes) {
  return info.is_quantized() && !info.quantization.is_per_channel() && size_of(info.type) == bytes;
}

// Whether all tensors are of 8 bits, or all of 16, with one scale each.
bool has_one_width(const Request& request) {
  const int64_t bytes = size_of(request.outputs[0].type);
  return bytes <= 2 && has_one_scale_of(request.outputs[0], bytes) &&
         std::all_of(request.inputs.begin(), request.inputs.end(),
                     [&](const TensorInfo& input) { return has_one_scale_of(input, bytes); });
}

bool has_q8_ends(const Request& request) {
  return ops::is_q8(request.inputs[0]) && ops::is_q8(request.outputs[0]);
}

}  // namespace

int32_t nearest_step(const TensorInfo& info, float value) {
  return visit_integer(info.type, [&]<class T>(T) {
    return static_cast<int32_t>(from_double<T>(std::nearbyint(value / info.quantization.scale()) +
                                               double{1} * info.quantization.zero_point()));
  });
}

bool is_byte_product(const Request& request) {
  const TensorInfo& out = request.outputs[0];
  const std::optional<ops::Product> product =
      ops::Product::of(request.options<Quantized>().op, request.inputs, out.shape);
  if (!product || !ops::clamp_of(product->activation) ||
      (size_of(out.type) != 1 && out.type != DataType::i32)) {
    return false;
  }
  if (request.inputs.size() <= bias_input || !request.inputs[bias_input].present()) return true;
  // A bias in another unit must be known to fit, with room for the sums.
  const Argument& bias = request.inputs[bias_input];
  const Quantization unit = product->unit(request.inputs, out.shape);
  if (bias.type == DataType::i32 &&
      (!bias.is_quantized() || bias.quantization.scales() == unit.scales())) {
    return true;
  }
  return bias.constant.present() && *request.created({"bias fits"}, [&] {
    const std::byte* values = request.values_of(bias_input).raw_data();
    const int64_t depth = request.inputs[1].elements() / std::max<int64_t>(bias.elements(), 1);
    const double room = std::max(INT32_MAX - 255.0 * 255 * static_cast<double>(depth), 0x1p30);
    bool fits = true;
    for (int64_t channel = 0; channel < bias.elements(); ++channel) {
      const float own = ops::product_unit(request.inputs[0], request.inputs[1], channel);
      fits = fits && std::abs(bias_in_units(bias, values, own, channel)) <= room;
    }
    return std::make_shared<const bool>(fits);
  });
}

ops::Product product_of(const Request& request) {
  return ops::Product::of(request.options<Quantized>().op, request.inputs, request.outputs[0].shape)
      .value();
}

double bias_in_units(const TensorInfo& bias, const std::byte* values, float unit, int64_t channel) {
  const auto own = [&](const Quantization& q) { return q.is_per_channel() ? channel : 0; };
  const std::byte* place = values + channel * bias.strides[0] * size_of(bias.type);
  const double stored =
      read_real({bias.type, {}}, place) - bias.quantization.zero_point(own(bias.quantization));
  if (bias.type == DataType::i32 && !bias.is_quantized()) return stored;
  const double ratio = double{bias.quantization.scale(own(bias.quantization))} / unit;
  // Converters round the product of the scales in their own ways.
  return bias.type == DataType::i32 && std::abs(ratio - 1) < 1e-6 ? stored
                                                                  : std::nearbyint(stored * ratio);
}

float product_multiplier(float unit, const TensorInfo& out) {
  // A sum of 1 saturates long before this bound, which keeps ∞ away.
  return std::min(unit / out.quantization.scale(), 65536.0f);
}

bool is_tabulated(const Request& request) {
  return inner_options<Unary>(request) != nullptr && has_one_width(request);
}

bool is_blend(const Request& request) {
  const auto* op = inner_options<Binary>(request);
  const DataType type = request.outputs[0].type;
  return op != nullptr && op->kind <= BinaryKind::multiply && ops::clamp_of(op->activation) &&
         has_one_width(request) && request.inputs[0].type == type && request.inputs[1].type == type;
}

IntegerBlend blend_of(const Request& request) {
  return blend_of(*inner_options<Binary>(request), request.inputs[0].quantization,
                  request.inputs[1].quantization, request.outputs[0]);
}

IntegerBlend blend_of(const Binary& op, const Quantization& a, const Quantization& b,
                      const TensorInfo& out) {
  const auto [low, high] = ops::clamp_of(op.activation).value();
  IntegerBlend blend{op.kind == BinaryKind::multiply,
                     {},
                     out.quantization.zero_point(),
                     nearest_step(out, low),
                     nearest_step(out, high)};
  // Far beyond saturation, and short of ∞.
  const auto in_steps = [&](float scale) {
    return std::min(scale / out.quantization.scale(), 0x1p60f);
  };
  const std::array zero_points = {static_cast<float>(a.zero_point()),
                                  static_cast<float>(b.zero_point())};
  const std::array ratios = {in_steps(a.scale()), op.kind == BinaryKind::subtract
                                                      ? -in_steps(b.scale())
                                                      : in_steps(b.scale())};
  const std::array factors =
      blend.is_product ? std::array{zero_points[0], zero_points[1], in_steps(a.scale() * b.scale())}
                       : std::array{ratios[0], ratios[1],
                                    -(ratios[0] * zero_points[0] + ratios[1] * zero_points[1])};
  std::copy(factors.begin(), factors.end(), blend.factors);
  return blend;
}

bool is_byte_average(const Request& request) {
  const auto* op = inner_options<Pooling>(request);
  return op != nullptr && op->kind == PoolingKind::average && has_q8_ends(request) &&
         ops::tap_count(ops::sliding_window(*op, request.inputs[0])) <= max_summed;
}

bool is_byte_mean(const Request& request) {
  const auto* op = inner_options<Reduce>(request);
  return op != nullptr && op->kind == ReduceKind::mean && has_q8_ends(request) &&
         request.outputs[0].elements() > 0 && request.inputs[0].elements() > 0 &&
         request.inputs[0].elements() / request.outputs[0].elements() <= max_summed;
}

float mean_ratio(const Request& request) {
  return std::min(request.inputs[0].quantization.scale() / request.outputs[0].quantization.scale(),
                  0x1p40f);
}

float SoftmaxTable::log_of_share(uint64_t sum) {
  uint64_t logarithm = std::bit_width(sum) - 32;
  uint64_t mantissa = sum >> logarithm;
  for (int bit = 0; bit < 26; ++bit) {
    mantissa = mantissa * mantissa >> 31;
    logarithm = 2 * logarithm + (mantissa >> 32);
    mantissa >>= mantissa >> 32;
  }
  return static_cast<float>(logarithm) * (-0x1p-26f * std::numbers::ln2_v<float>);
}

SoftmaxTable::SoftmaxTable(const Softmax& op, const TensorInfo& x) {
  const auto exponent = [&](size_t distance) {
    return -std::abs(double{op.beta}) * x.quantization.scale() * static_cast<double>(distance);
  };
  // Smaller factors could give subnormal products.
  const auto factor = [&](size_t distance) {
    return exponent(distance) < -40 ? 0 : static_cast<float>(std::exp(exponent(distance)));
  };
  for (size_t nibble = 0; nibble < 16; ++nibble) {
    low_factors[nibble] = factor(nibble);
    high_factors[nibble] = factor(16 * nibble);
  }
  for (size_t distance = 0; distance < powers.size(); ++distance) {
    exponentials[distance] = high_factors[distance / 16] * low_factors[distance % 16];
    powers[distance] = 2 * static_cast<uint32_t>(one / 2 * exponentials[distance]);
    terms[distance] = op.log ? static_cast<float>(exponent(distance)) : exponentials[distance];
  }
}

}  // namespace foveal
