#include <cmath>

#include "foveal/ops/prior_box.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

// The width and height of each prior of a cell, in pixels.
std::vector<std::pair<double, double>> prior_sizes(const PriorBox& op) {
  std::vector<double> ratios = {1};
  for (const double given : op.aspect_ratios) {
    for (const double ratio : {given, op.flip ? 1 / given : given}) {
      bool seen = false;
      for (const double earlier : ratios) seen = seen || std::abs(earlier - ratio) < 1e-6;
      if (!seen) ratios.push_back(ratio);
    }
  }
  std::vector<std::pair<double, double>> sizes;
  for (size_t i = 0; i < op.min_sizes.size(); ++i) {
    const double size = op.min_sizes[i];
    for (const double ratio : ratios) {
      sizes.emplace_back(size * std::sqrt(ratio), size / std::sqrt(ratio));
      if (ratio == 1 && !op.max_sizes.empty()) {
        const double side = std::sqrt(size * op.max_sizes[i]);
        sizes.emplace_back(side, side);
      }
    }
  }
  return sizes;
}

void run_prior_box(const PriorBox& op, const Call& call) {
  const auto width = static_cast<double>(op.image_size.width);
  const auto height = static_cast<double>(op.image_size.height);
  const std::pair<float, float> steps = op.steps.value_or(std::pair{0.0f, 0.0f});
  const double step_y =
      steps.first > 0 ? steps.first : height / static_cast<double>(op.map_size.height);
  const double step_x =
      steps.second > 0 ? steps.second : width / static_cast<double>(op.map_size.width);
  Array result(call.output_shape());
  int64_t next = 0;
  for_each_index({op.map_size.height, op.map_size.width}, [&](const Dims& cell) {
    const double y = (static_cast<double>(cell[0]) + op.offset) * step_y;
    const double x = (static_cast<double>(cell[1]) + op.offset) * step_x;
    for (const auto& [w, h] : prior_sizes(op)) {
      for (const double corner :
           {(x - w / 2) / width, (y - h / 2) / height, (x + w / 2) / width, (y + h / 2) / height}) {
        result[{0, next}] = op.clip ? std::clamp(corner, 0.0, 1.0) : corner;
        result[{1, next}] = op.variances[next % op.variances.size()];
        ++next;
      }
    }
  });
  call.write(result);
}

}  // namespace

Implementations prior_box_references() { return {meaning<PriorBox, run_prior_box>()}; }

}  // namespace foveal::reference
