#include <cmath>

#include "foveal/ops/resize.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

template <class Real>
Real source_position(const Resize& op, int axis, Real i, Real input, Real output) {
  const auto unscaled = [&](Real place) {
    if (!op.steps.empty()) return place * op.steps[axis];
    return op.scales.empty() ? place * input / output : place / static_cast<Real>(op.scales[axis]);
  };
  const Real centre = unscaled(i + 0.5f);
  switch (op.coordinates) {
    case CoordinateMode::half_pixel: return centre - 0.5f;
    case CoordinateMode::half_pixel_symmetric: {
      if (op.scales.empty()) return centre - 0.5f;
      // Against the output's length before it is rounded.
      const Real offset = input / 2 * (1 - output / (static_cast<Real>(op.scales[axis]) * input));
      return static_cast<Real>(offset + (i + 0.5) / op.scales[axis] - 0.5);
    }
    case CoordinateMode::pytorch_half_pixel: return output > 1 ? centre - 0.5f : 0;
    case CoordinateMode::align_corners: return output > 1 ? i * (input - 1) / (output - 1) : 0;
    case CoordinateMode::top_left: return unscaled(i);
    case CoordinateMode::half_pixel_unshifted: return centre;
    case CoordinateMode::crop: break;
  }
  const Real start = op.region[axis].first;
  const Real end = op.region[axis].second;
  return start * (input - 1) + (output > 1 ? i * (end - start) * (input - 1) / (output - 1)
                                           : (end - start) * (input - 1) / 2);
}

double filter(const Resize& op, double distance) {
  const double a = op.cubic_coefficient;
  if (op.interpolation == Interpolation::linear) return std::max(1 - distance, 0.0);
  if (distance <= 1) return (a + 2) * std::pow(distance, 3) - (a + 3) * distance * distance + 1;
  return distance < 2 ? a * (std::pow(distance, 3) - 5 * distance * distance + 8 * distance - 4)
                      : 0;
}

double nearest(const Resize& op, double position) {
  const double slack = op.scales.empty() ? 0 : 1e-6;
  switch (op.rounding) {
    case NearestRounding::half_down: return std::ceil(position - 0.5 - slack);
    case NearestRounding::half_up: return std::floor(position + 0.5 + slack);
    case NearestRounding::floor: return std::floor(position);
    default: return std::ceil(position);
  }
}

Array resize_axis(const Resize& op, const Array& x, int axis) {
  const auto input = static_cast<double>(x.shape[axis]);
  const auto output = static_cast<double>(op.shape[axis]);
  const double scale = op.scales.empty() ? output / input : op.scales[axis];
  const bool in_f32 =
      op.interpolation == Interpolation::nearest && !(op.scales.empty() && op.steps.empty());
  if (input == output && scale == 1 && (op.steps.empty() || op.steps[axis] == 1) &&
      op.coordinates != CoordinateMode::crop) {
    return x;
  }
  const double filter_scale = op.antialias ? std::max(1 / scale, 1.0) : 1;
  Shape shape = x.shape;
  shape[axis] = op.shape[axis];
  Array result(shape);
  for_each_index(shape, [&](const Dims& index) {
    const auto place = static_cast<double>(index[axis]);
    const double position = in_f32 ? source_position<float>(op, axis, place, input, output)
                                   : source_position(op, axis, place, input, output);
    const auto sample = [&](double i) {
      Dims source = index;
      source[axis] = static_cast<int64_t>(std::clamp(i, 0.0, input - 1));
      return x[source];
    };
    if (op.coordinates == CoordinateMode::crop &&
        (position < 0 || static_cast<float>(position) > static_cast<float>(input - 1))) {
      result[index] = op.outside_value;
    } else if (op.interpolation == Interpolation::nearest) {
      result[index] = sample(nearest(op, position));
    } else {
      double sum = 0;
      double weights = 0;
      for (auto k = static_cast<int64_t>(position - 2 * filter_scale) - 1;
           static_cast<double>(k) < position + 2 * filter_scale; ++k) {
        const auto i = static_cast<double>(k);
        const double weight = filter(op, std::abs(i - position) / filter_scale);
        if (weight == 0 || (op.exclude_outside && (i < 0 || i >= input))) continue;
        sum += weight * sample(i);
        weights += weight;
      }
      result[index] = weights == 0 ? sample(position) : sum / weights;
    }
  });
  return result;
}

void run_resize(const Resize& op, const Call& call) {
  Array x = call.read(0);
  for (int axis = 0; axis < op.shape.size(); ++axis) x = resize_axis(op, x, axis);
  call.write(x);
}

}  // namespace

Implementations resize_references() { return {meaning<Resize, run_resize>()}; }

}  // namespace foveal::reference
