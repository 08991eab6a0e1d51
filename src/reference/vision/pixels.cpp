#include <numbers>

#include "ops/vision/pixels.hpp"
#include "reference/vision/picture.hpp"

namespace foveal::reference {

namespace {

// The second input is the first again if there is only one.
void map_pixels(const Call& call, FunctionRef<double(double, double)> function) {
  Array a = call.read(0);
  Array b = call.read(call.inputs().size() - 1);
  for (Array* operand : {&a, &b}) {
    if (operand->shape.size() == 2) operand->shape.push_back(1);
  }
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    return function(a[{y, x, channel}], b[{y, x, channel}]);
  });
}

void run_arithmetic(const vision::Arithmetic& op, const Call& call) {
  using Kind = vision::ArithmeticKind;
  const auto whole = [&](double value, size_t input) {
    if (call.inputs()[input].type == DataType::boolean) value = -value;
    return static_cast<int>(wrapped(low_bits(value), call.output().type()));
  };
  map_pixels(call, [&](double a, double b) -> double {
    switch (op.kind) {
      case Kind::add: return a + b;
      case Kind::subtract: return a - b;
      case Kind::absolute_difference: return std::abs(a - b);
      case Kind::multiply: return a * b * op.scale;
      case Kind::minimum: return std::isnan(b) ? b : std::min(a, b);
      case Kind::maximum: return std::isnan(b) ? b : std::max(a, b);
      case Kind::bitwise_and: return whole(a, 0) & whole(b, 1);
      case Kind::bitwise_or: return whole(a, 0) | whole(b, 1);
      default: return whole(a, 0) ^ whole(b, 1);
    }
  });
}

void run_bitwise_not(const vision::BitwiseNot& /*op*/, const Call& call) {
  const DataType type = call.output().type();
  map_pixels(call,
             [&](double x, double) { return static_cast<double>(wrapped(~low_bits(x), type)); });
}

void run_add_weighted(const vision::AddWeighted& op, const Call& call) {
  map_pixels(call, [&](double a, double b) { return op.alpha * a + op.beta * b + op.gamma; });
}

void run_accumulate(const vision::Accumulate& op, const Call& call) {
  const bool whole = is_integer(call.output().type());
  map_pixels(call, [&](double x, double total) {
    const double square = std::ldexp(x * x, -op.shift);
    switch (op.kind) {
      case vision::AccumulateKind::sum: return total + x;
      case vision::AccumulateKind::squared: return total + (whole ? std::floor(square) : square);
      default: return (1.0 - op.alpha) * total + op.alpha * x;
    }
  });
}

void run_threshold(const vision::Threshold& op, const Call& call) {
  using Kind = vision::ThresholdKind;
  const double limit = is_integer(call.output().type()) ? std::floor(op.threshold) : op.threshold;
  map_pixels(call, [&](double x, double) -> double {
    switch (op.kind) {
      case Kind::binary:
        return x > limit ? ops::true_value(op, call.output().type()) : op.false_value;
      case Kind::binary_inverted:
        return x > limit ? op.false_value : ops::true_value(op, call.output().type());
      case Kind::range:
        return x >= op.threshold && x <= op.upper ? ops::true_value(op, call.output().type())
                                                  : op.false_value;
      case Kind::truncate: return x > limit ? limit : x;
      case Kind::to_zero: return x > limit ? x : 0;
      default: return x > limit ? 0 : x;
    }
  });
}

void run_in_range(const vision::InRange& op, const Call& call) {
  const Picture image(call, 0);
  write_pixels(call, [&](int64_t y, int64_t x, int64_t /*channel*/) {
    for (int64_t c = 0; c < image.channels; ++c) {
      const double value = image(y, x, c);
      if (!(value >= op.low[c % op.low.size()] && value <= op.high[c % op.high.size()])) return 0;
    }
    return UINT8_MAX;
  });
}

void run_lookup(const vision::Lookup& op, const Call& call) {
  Array image = call.read(0);
  const std::vector<double> table = call.read(1).values;
  for (double& pixel : image.values) {
    pixel = table[std::clamp<int64_t>(std::llround(pixel) + op.offset, 0, std::ssize(table) - 1)];
  }
  call.write(image);
}

void run_magnitude(const vision::Magnitude& op, const Call& call) {
  map_pixels(call, [&](double dx, double dy) {
    return op.norm == vision::Norm::l1 ? std::abs(dx) + std::abs(dy) : std::hypot(dx, dy);
  });
}

void run_phase(const vision::Phase& op, const Call& call) {
  const double period = std::numbers::pi * (op.is_signed ? 2 : 1);
  const double steps = op.is_signed ? 256 : 180;
  const bool radians = call.output().type() == DataType::f32;
  map_pixels(call, [&](double dx, double dy) {
    const double angle = dx == 0 && dy == 0 ? 0 : std::fmod(std::atan2(dy, dx) + period, period);
    return radians ? angle : std::fmod(std::nearbyint(angle / period * steps), steps);
  });
}

void run_convert_depth(const vision::ConvertDepth& op, const Call& call) {
  const DataType type = call.output().type();
  map_pixels(call, [&](double x, double) {
    const double value =
        op.shift != 0 ? std::floor(std::ldexp(x, op.shift)) : x * op.scale + op.offset;
    return op.overflow == vision::Overflow::wrap
               ? static_cast<double>(wrapped(low_bits(value), type))
               : value;
  });
}

}  // namespace

Implementations pixel_references() {
  return {meaning<vision::Arithmetic, run_arithmetic>(),
          meaning<vision::BitwiseNot, run_bitwise_not>(),
          meaning<vision::AddWeighted, run_add_weighted>(),
          meaning<vision::Accumulate, run_accumulate>(),
          meaning<vision::Threshold, run_threshold>(),
          meaning<vision::InRange, run_in_range>(),
          meaning<vision::Lookup, run_lookup>(),
          meaning<vision::Magnitude, run_magnitude>(),
          meaning<vision::Phase, run_phase>(),
          meaning<vision::ConvertDepth, run_convert_depth>()};
}

}  // namespace foveal::reference
