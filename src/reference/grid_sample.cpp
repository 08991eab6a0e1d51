#include "ops/grid_sample.hpp"

#include <cmath>

#include "reference/families.hpp"

namespace foveal::reference {

namespace {

// In f32, which decides the nearest pixel.
double grid_position(const GridSample& op, float coordinate, int64_t side) {
  const auto size = static_cast<float>(side);
  const float position = !op.normalized     ? coordinate
                         : op.align_corners ? (coordinate + 1) / 2 * (size - 1)
                                            : ((coordinate + 1) * size - 1) / 2;
  return std::fmin(std::fmax(position, -ops::max_grid_position), ops::max_grid_position);
}

double grid_weight(Interpolation interpolation, double distance) {
  if (interpolation == Interpolation::nearest) return 1;
  if (interpolation == Interpolation::linear) return 1 - distance;
  constexpr double a = -0.75;
  return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                       : a * (((distance - 5) * distance + 8) * distance - 4);
}

// It stays outside the map where there are zeros.
int64_t padded_pixel(const GridSample& op, int64_t pixel, int64_t side) {
  if (op.padding == GridPadding::zeros) return pixel;
  if (op.padding == GridPadding::border || side == 1) {
    return std::clamp<int64_t>(pixel, 0, side - 1);
  }
  const int64_t period = op.align_corners ? 2 * side - 2 : 2 * side;
  const int64_t place = modulo(pixel, period);
  return place < side ? place : period - place - (op.align_corners ? 0 : 1);
}

// Interpolates along the axes from `axis` on. `at` is settled for the others.
double sample_from(const GridSample& op, const Array& x, const std::vector<double>& positions,
                   Dims at, int axis) {
  if (axis == x.shape.size()) return x[at];
  const double position = positions[axis];
  const int taps = ops::taps_of(op.interpolation);
  const auto first = taps == 1 ? static_cast<int64_t>(std::nearbyint(position))
                               : static_cast<int64_t>(std::floor(position)) + 1 - taps / 2;
  double sum = 0;
  for (int64_t pixel = first; pixel < first + taps; ++pixel) {
    const double weight =
        grid_weight(op.interpolation, std::abs(position - static_cast<double>(pixel)));
    at[axis] = padded_pixel(op, pixel, x.shape[axis]);
    if (weight != 0 && at[axis] >= 0 && at[axis] < x.shape[axis]) {
      sum += weight * sample_from(op, x, positions, at, axis + 1);
    }
  }
  return sum;
}

void run_grid_sample(const GridSample& op, const Call& call) {
  const Array x = call.read(0);
  const Array grid = call.read(1);
  const int rank = x.shape.size();
  call.write_each([&](const Dims& index) {
    Dims point = index.slice(2, index.size());
    point.insert(0, index[0]);
    point.push_back(0);
    std::vector<double> positions(rank);
    for (int axis = rank - 1; axis >= 2; --axis, ++point.end()[-1]) {
      positions[axis] = grid_position(op, static_cast<float>(grid[point]), x.shape[axis]);
    }
    Dims at = Dims::filled(rank, 0);
    at[0] = index[0];
    at[1] = index[1];
    return sample_from(op, x, positions, at, 2);
  });
}

}  // namespace

Implementations grid_sample_references() { return {meaning<GridSample, run_grid_sample>()}; }

}  // namespace foveal::reference
