#include "tables/pixel_map.hpp"

#include <cmath>
#include <numbers>

#include "ops/vision/pixels.hpp"

namespace foveal {

namespace {

using PixelFunction = PixelMap::Function;

PixelMap pixel_map(const vision::Arithmetic& op, DataType /*type*/) {
  using Kind = vision::ArithmeticKind;
  switch (op.kind) {
    case Kind::add: return {PixelFunction::weighted_sum, {1, 1}};
    case Kind::subtract: return {PixelFunction::weighted_sum, {1, -1}};
    case Kind::absolute_difference: return {PixelFunction::absolute_difference};
    case Kind::multiply: return {PixelFunction::product, {op.scale}};
    case Kind::minimum: return {PixelFunction::minimum};
    case Kind::maximum: return {PixelFunction::maximum};
    case Kind::bitwise_and: return {PixelFunction::bitwise_and};
    case Kind::bitwise_or: return {PixelFunction::bitwise_or};
    default: return {PixelFunction::bitwise_xor};
  }
}

PixelMap pixel_map(const vision::BitwiseNot& /*op*/, DataType /*type*/) {
  return {PixelFunction::bitwise_not};
}

PixelMap pixel_map(const vision::AddWeighted& op, DataType /*type*/) {
  return {PixelFunction::weighted_sum, {op.alpha, op.beta, op.gamma}};
}

PixelMap pixel_map(const vision::Accumulate& op, DataType type) {
  switch (op.kind) {
    case vision::AccumulateKind::sum: return {PixelFunction::weighted_sum, {1, 1}};
    case vision::AccumulateKind::weighted:
      return {PixelFunction::weighted_sum, {op.alpha, 1 - op.alpha}};
    default:
      return {PixelFunction::add_square,
              {std::ldexp(1.0f, -op.shift), is_integer(type) ? 1.0f : 0}};
  }
}

PixelMap pixel_map(const vision::Threshold& op, DataType type) {
  using Kind = vision::ThresholdKind;
  const bool whole = is_integer(type);
  const auto outcome = [&](float value) { return whole ? std::nearbyint(value) : value; };
  const float yes = outcome(ops::true_value(op, type));
  const float no = outcome(op.false_value);
  if (op.kind == Kind::range) {
    return {PixelFunction::choose,
            {whole ? std::ceil(op.threshold) : op.threshold,
             whole ? std::floor(op.upper) : op.upper, yes, no}};
  }
  const float limit = whole ? std::floor(op.threshold) : op.threshold;
  const auto above = [&](float inside, float outside) -> PixelMap {
    // Nothing is above ∞, so that range is empty.
    return {PixelFunction::choose,
            {whole ? limit + 1 : std::nextafter(limit, HUGE_VALF),
             limit == HUGE_VALF ? 0 : HUGE_VALF, inside, outside}};
  };
  constexpr float pixel = NAN;
  switch (op.kind) {
    case Kind::binary: return above(yes, no);
    case Kind::binary_inverted: return above(no, yes);
    case Kind::truncate: return above(limit, pixel);
    case Kind::to_zero: return above(pixel, 0);
    default: return above(0, pixel);
  }
}

PixelMap pixel_map(const vision::Magnitude& op, DataType /*type*/) {
  return {op.norm == vision::Norm::l1 ? PixelFunction::l1 : PixelFunction::l2};
}

PixelMap pixel_map(const vision::Phase& op, DataType type) {
  const float turn = type == DataType::f32 ? 2 * std::numbers::pi_v<float>
                     : op.is_signed        ? 256
                                           : 360;
  return {PixelFunction::phase,
          {turn, op.is_signed ? turn : turn / 2, type == DataType::f32 ? 0.0f : 1}};
}

PixelMap pixel_map(const vision::ConvertDepth& op, DataType /*type*/) {
  return {PixelFunction::scale, {op.scale, op.offset}};
}

template <OpOptions... Options>
PixelMap map_of_any(const Op& op, DataType type) {
  PixelMap map{};
  ((op.as<Options>() != nullptr ? void(map = pixel_map(*op.as<Options>(), type)) : void()), ...);
  return map;
}

}  // namespace

PixelMap pixel_map_of(const Request& request) {
  using namespace vision;
  const DataType out = request.outputs[0].type;
  PixelMap map = map_of_any<Arithmetic, BitwiseNot, AddWeighted, Accumulate, Threshold, Magnitude,
                            Phase, ConvertDepth>(request.op, out);
  if (const auto* depth = request.op.as<ConvertDepth>(); depth != nullptr && is_integer(out) &&
                                                         is_integer(request.inputs[0].type) &&
                                                         depth->scale == 1 && depth->offset == 0) {
    map = {PixelFunction::shift,
           {static_cast<float>(depth->shift), depth->overflow == Overflow::wrap ? 1.0f : 0}};
  }
  map.a = request.inputs[0].type;
  map.b = request.inputs.back().type;
  map.out = out;
  return map;
}

}  // namespace foveal
