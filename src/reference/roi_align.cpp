#include <cmath>

#include "ops/roi_align.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

// A position along one axis, and the share of the bin's samples that it stands for.
struct Sample {
  double position;
  double share;
};

// The samples of one bin along one axis.
std::vector<Sample> bin_samples(const RoiAlign& op, float low, float high, int64_t bin,
                                int64_t bins, int64_t size) {
  // The box and the grid are worked out in f32, because rounding up must agree across devices.
  const bool shifted = op.convention == RoiConvention::half_pixel;
  const float origin = shifted ? low - 0.5f : low;
  const float side = shifted ? (high - 0.5f) - origin : std::max(high - low, 1.0f);
  const float bin_size = side / static_cast<float>(bins);
  const double grid = op.sampling_ratio > 0 ? op.sampling_ratio : std::ceil(double{bin_size});
  const auto limit = static_cast<double>(size);
  double start = origin + static_cast<double>(bin) * bin_size;
  if (op.convention == RoiConvention::clamped_bins) {
    const double end = std::clamp(start + bin_size, 0.0, limit);
    start = std::clamp(start, 0.0, limit);
    if (end <= start) return {};
  }
  if (grid < 1) return {};
  const double step = bin_size / grid;
  // On a huge grid, all samples well before the map are alike, and so are those well after it.
  const bool huge = grid > 4 * (limit + 1024);
  const double first = huge ? std::clamp(std::floor((-2 - start) / step), 0.0, grid) : 0;
  const double count = huge ? std::min(std::ceil((limit + 6) / step), grid - first) : grid;
  std::vector<Sample> samples;
  if (first > 0) samples.push_back({-2, first / grid});
  for (int64_t i = 0; i < static_cast<int64_t>(count); ++i) {
    samples.push_back({start + first * step + (static_cast<double>(i) + 0.5) * step, 1 / grid});
  }
  if (first + count < grid) samples.push_back({limit + 1, (grid - first - count) / grid});
  return samples;
}

// The two pixels around a position, with their weights. Both weights are 0 outside the map.
std::array<std::pair<int64_t, double>, 2> neighbours(const RoiAlign& op, double position,
                                                     int64_t size) {
  const auto limit = static_cast<double>(size);
  if (op.convention != RoiConvention::clamped_bins && (position < -1 || position > limit)) {
    return {};
  }
  position = std::clamp(position, 0.0, limit - 1);
  const double fraction = position - std::floor(position);
  const auto low = static_cast<int64_t>(position);
  return {{{low, 1 - fraction}, {std::min(low + 1, size - 1), fraction}}};
}

template <class Pixel>
double pool_bin(const RoiAlign& op, const std::vector<Sample>& ys, const std::vector<Sample>& xs,
                const Shape& map, const Pixel& pixel) {
  if (ys.empty() || xs.empty()) return 0;
  double sum = 0;
  double largest = -HUGE_VAL;
  for (const Sample& y : ys) {
    for (const Sample& x : xs) {
      for (const auto& [row, row_weight] : neighbours(op, y.position, map[2])) {
        for (const auto& [column, column_weight] : neighbours(op, x.position, map[3])) {
          const double weight = row_weight * column_weight;
          const double term = weight == 0 ? 0 : weight * pixel(row, column);
          sum += y.share * x.share * term;
          if (term > largest || std::isnan(term)) largest = term;
        }
      }
    }
  }
  return op.mode == RoiMode::max ? largest : sum;
}

void run_roi_align(const RoiAlign& op, const Call& call) {
  const Array x = call.read(0);
  const TensorInfo map = ops::as_nchw(call.inputs()[0].dense(), op.layout);
  const Tensor rois = call.input(1);
  Array result(call.output_shape());
  const Strides out = ops::as_nchw({DataType::f64, result.shape}, op.layout).strides;
  const Size2D bins = op.output_size;
  for (int64_t k = 0; k < rois.shape()[0]; ++k) {
    const ops::Roi roi =
        ops::read_roi(rois.info(), rois.raw_data(), k, map.shape[0], op.spatial_scale);
    for (int64_t i = 0; i < bins.height; ++i) {
      for (int64_t j = 0; j < bins.width; ++j) {
        const auto ys =
            bin_samples(op, roi.corners[1], roi.corners[3], i, bins.height, map.shape[2]);
        const auto xs =
            bin_samples(op, roi.corners[0], roi.corners[2], j, bins.width, map.shape[3]);
        for (int64_t c = 0; c < map.shape[1]; ++c) {
          const double* plane = &x.values[roi.image * map.strides[0] + c * map.strides[1]];
          result.values[k * out[0] + c * out[1] + i * out[2] + j * out[3]] =
              pool_bin(op, ys, xs, map.shape, [&](int64_t row, int64_t column) {
                return plane[row * map.strides[2] + column * map.strides[3]];
              });
        }
      }
    }
  }
  call.write(result);
}

}  // namespace

Implementations roi_align_references() { return {meaning<RoiAlign, run_roi_align>()}; }

}  // namespace foveal::reference
