#include "ops/prior_box.hpp"

#include <cmath>

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

// The ratios other than 1, in order, without repeats.
std::vector<double> distinct_ratios(const PriorBox& op) {
  std::vector<double> ratios = {1};
  const auto add = [&](double ratio) {
    const auto same = [&](double earlier) { return std::abs(ratio - earlier) < 1e-6; };
    if (std::none_of(ratios.begin(), ratios.end(), same)) ratios.push_back(ratio);
  };
  for (const double ratio : op.aspect_ratios) {
    add(ratio);
    if (op.flip) add(1 / ratio);
  }
  ratios.erase(ratios.begin());
  return ratios;
}

void expect_positive(const std::vector<float>& values, std::string_view argument) {
  for (const float value : values) {
    expect(std::isfinite(value) && value > 0, argument, "finite numbers above 0", value);
  }
}

Outputs infer_prior_box(const PriorBox& op, Inputs /*inputs*/) {
  const Shape map{op.map_size.height, op.map_size.width};
  const Shape image{op.image_size.height, op.image_size.width};
  expect(map[0] >= 0 && map[1] >= 0, "map_size", "no negative size", map);
  expect(image[0] > 0 && image[1] > 0, "image_size", "sizes above 0", image);
  expect(!op.min_sizes.empty(), "min_sizes", "at least one", "none");
  expect_positive(op.min_sizes, "min_sizes");
  expect_positive(op.max_sizes, "max_sizes");
  expect_positive(op.aspect_ratios, "aspect_ratios");
  expect_positive(op.variances, "variances");
  expect(op.max_sizes.empty() || op.max_sizes.size() == op.min_sizes.size(), "max_sizes",
         "none, or one per min size", op.max_sizes.size());
  for (size_t i = 0; i < op.max_sizes.size(); ++i) {
    if (op.max_sizes[i] < op.min_sizes[i]) {
      invalid("max_sizes: {} is below its min size {}", op.max_sizes[i], op.min_sizes[i]);
    }
  }
  expect(op.variances.size() == 1 || op.variances.size() == 4, "variances", "1 or 4 of them",
         op.variances.size());
  if (op.steps) {
    for (const float step : {op.steps->first, op.steps->second}) {
      expect(std::isfinite(step) && step >= 0, "steps", "finite numbers, 0 or more", step);
    }
  }
  expect(std::isfinite(op.offset), "offset", "a finite number", op.offset);
  return {
      {DataType::f32, {2, checked_multiply(map.product(), std::ssize(prior_pattern(op).corners))}}};
}

}  // namespace

PriorPattern prior_pattern(const PriorBox& op) {
  const auto image_width = static_cast<double>(op.image_size.width);
  const auto image_height = static_cast<double>(op.image_size.height);
  PriorPattern pattern{};
  const auto add = [&](double width, double height) {
    const auto x = static_cast<float>(width / 2 / image_width);
    const auto y = static_cast<float>(height / 2 / image_height);
    pattern.corners.insert(pattern.corners.end(), {-x, -y, x, y});
  };
  const std::vector<double> ratios = distinct_ratios(op);
  for (size_t i = 0; i < op.min_sizes.size(); ++i) {
    const double size = op.min_sizes[i];
    add(size, size);
    if (!op.max_sizes.empty()) {
      add(std::sqrt(size * op.max_sizes[i]), std::sqrt(size * op.max_sizes[i]));
    }
    for (const double ratio : ratios) add(size * std::sqrt(ratio), size / std::sqrt(ratio));
  }
  for (size_t i = 0; i < 4; ++i) pattern.variances[i] = op.variances[i % op.variances.size()];
  const auto step = [](float given, double image, int64_t cells) {
    return static_cast<float>(given > 0 ? given / image
                                        : 1.0 / static_cast<double>(std::max<int64_t>(cells, 1)));
  };
  pattern.step_y = step(op.steps ? op.steps->first : 0, image_height, op.map_size.height);
  pattern.step_x = step(op.steps ? op.steps->second : 0, image_width, op.map_size.width);
  return pattern;
}

Definitions prior_box_ops() { return {{described<PriorBox>, {}, typed<infer_prior_box>}}; }

}  // namespace foveal::ops
