#include "tables/resize_table.hpp"

#include <cmath>

#include "core/arithmetic.hpp"

namespace foveal {

namespace {

// The axis's scale as a fraction, which keeps positions exact where the sizes give it.
template <class Real>
struct Scale {
  Real numerator;
  Real denominator;

  Scale(const Resize& op, int axis, Real input, Real output)
      : numerator(!op.scales.empty() ? static_cast<Real>(op.scales[axis])
                  : op.steps.empty() ? output
                                     : 1),
        denominator(!op.scales.empty() ? 1
                    : op.steps.empty() ? input
                                       : op.steps[axis]) {}

  Real unscale(Real length) const { return length * denominator / numerator; }
};

template <class Real>
Real locate(const Resize& op, int axis, Real i, Real input, Real output) {
  constexpr Real half = 0.5;
  const Scale<Real> scale(op, axis, input, output);
  const Real centred = scale.unscale(i + half) - half;
  const auto between = [&](Real start, Real end) {
    const Real reach = (output > 1 ? i : half) * (end - start) * (input - 1);
    return start * (input - 1) + reach / std::max<Real>(output - 1, 1);
  };
  switch (op.coordinates) {
    case CoordinateMode::half_pixel_symmetric: {
      const Real length = op.scales.empty() ? output : input * scale.numerator;
      const Real offset = input / 2 * (1 - output / length);
      return static_cast<Real>(offset + Scale<double>(op, axis, input, output).unscale(i + 0.5) -
                               0.5);
    }
    case CoordinateMode::pytorch_half_pixel: return output == 1 ? 0 : centred;
    case CoordinateMode::align_corners: return output == 1 ? 0 : between(0, 1);
    case CoordinateMode::top_left: return scale.unscale(i);
    case CoordinateMode::half_pixel_unshifted: return scale.unscale(i + half);
    case CoordinateMode::crop: return between(op.region[axis].first, op.region[axis].second);
    default: return centred;
  }
}

double round_to_pixel(const Resize& op, double position) {
  // As in ONNX Runtime, a half stays one although its scale was rounded.
  const double slack = op.scales.empty() ? 0 : 1e-6;
  const double below = std::floor(position);
  const double past = position - below;
  const bool up = (op.rounding == NearestRounding::ceil && past > 0) ||
                  (op.rounding == NearestRounding::half_up && past >= 0.5 - slack) ||
                  (op.rounding == NearestRounding::half_down && past > 0.5 + slack);
  return up ? below + 1 : below;
}

double weight_at(const Resize& op, double d) {
  const double a = op.cubic_coefficient;
  if (op.interpolation == Interpolation::linear) return d < 1 ? 1 - d : 0;
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

}  // namespace

ResizeTable::ResizeTable(const Resize& op, int axis, int64_t input, int64_t output)
    : bases(output) {
  const auto size = static_cast<double>(input);
  const Scale<double> scale(op, axis, size, static_cast<double>(output));
  const bool nearest = op.interpolation == Interpolation::nearest;
  const bool in_f32 = nearest && !(op.scales.empty() && op.steps.empty());
  const double filter_scale = op.antialias ? std::max(scale.unscale(1), 1.0) : 1;
  const double reach = (op.interpolation == Interpolation::cubic ? 2 : 1) * filter_scale;
  taps = nearest ? 1 : static_cast<int64_t>(std::ceil(2 * reach));
  indices.resize(checked_multiply(taps, output));
  weights.resize(indices.size());
  for (int64_t i = 0; i < output; ++i) {
    const auto locate_in = [&]<class Real>(Real) {
      return locate(op, axis, static_cast<Real>(i), static_cast<Real>(input),
                    static_cast<Real>(output));
    };
    const double position = in_f32 ? locate_in(float{}) : locate_in(double{});
    // The region's ends are f32, and what they miss the edge by in rounding is no distance.
    if (op.coordinates == CoordinateMode::crop &&
        (position < 0 || static_cast<float>(position) > static_cast<float>(input - 1))) {
      bases[i] = op.outside_value;
      continue;
    }
    const double first = nearest ? round_to_pixel(op, position) : std::floor(position - reach) + 1;
    const auto weight = [&](double pixel) {
      const bool excluded = op.exclude_outside && (pixel < 0 || pixel >= size);
      return nearest || excluded ? 0 : weight_at(op, std::abs(pixel - position) / filter_scale);
    };
    double total = 0;
    for (int64_t t = 0; t < taps; ++t) total += weight(first + static_cast<double>(t));
    for (int64_t t = 0; t < taps; ++t) {
      const double pixel = first + static_cast<double>(t);
      indices[t * output + i] = static_cast<int32_t>(std::clamp(pixel, 0.0, size - 1));
      weights[t * output + i] = static_cast<float>(total != 0 ? weight(pixel) / total
                                                   : t == 0   ? 1
                                                              : 0);
    }
  }
}

ResizeTable ResizeTable::spread(int64_t inner) const {
  ResizeTable table;
  table.taps = taps;
  for (const float base : bases) table.bases.insert(table.bases.end(), inner, base);
  for (const float weight : weights) table.weights.insert(table.weights.end(), inner, weight);
  for (const int32_t index : indices) {
    for (int64_t i = 0; i < inner; ++i) {
      table.indices.push_back(static_cast<int32_t>(index * inner + i));
    }
  }
  return table;
}

bool has_small_axes(const Request& request) {
  const Shape& shape = request.inputs[0].shape;
  return std::all_of(shape.begin(), shape.end(), [](int64_t size) { return size < 1 << 27; });
}

Dims resized_axes(const Resize& op, const Shape& input, const Dims& order) {
  // Inner axes cost the most per value, so they are done when the tensor is smallest.
  Dims axes;
  int shrinking = 0;
  for (const int64_t axis : order) {
    const bool cropped =
        op.coordinates == CoordinateMode::crop && op.region[axis] != std::pair(0.0f, 1.0f);
    if (op.shape[axis] < input[axis]) {
      axes.insert(shrinking++, axis);
    } else if (op.shape[axis] > input[axis] || cropped ||
               (!op.scales.empty() && op.scales[axis] != 1) ||
               (!op.steps.empty() && op.steps[axis] != 1)) {
      axes.insert(shrinking, axis);
    }
  }
  return axes;
}

}  // namespace foveal
