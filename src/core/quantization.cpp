#include "foveal/quantization.hpp"

#include <cmath>

#include "core/errors.hpp"
#include "core/fork.hpp"

namespace foveal {

namespace {

void check_scale(float scale) {
  expect(std::isfinite(scale) && scale > 0, "quantization scale", "a finite number above 0", scale);
}

}  // namespace

Quantization::Quantization(float scale, int32_t zero_point)
    : lists_(std::make_shared<const Lists>(Lists{{scale}, {zero_point}})) {
  check_scale(scale);
}

Quantization Quantization::per_channel(int axis, std::vector<float> scales,
                                       std::vector<int32_t> zero_points) {
  expect(axis >= 0, "quantization axis", "0 or more", axis);
  expect(!scales.empty(), "quantization scales", "at least one", "none");
  for (const float scale : scales) check_scale(scale);
  if (zero_points.empty()) zero_points.resize(scales.size());
  expect(zero_points.size() == scales.size(), "number of zero points", scales.size(),
         zero_points.size());
  Quantization result;
  result.axis_ = axis;
  result.lists_ = std::make_shared<const Lists>(Lists{std::move(scales), std::move(zero_points)});
  return result;
}

const Quantization::Lists& Quantization::lists() const {
  return empty() ? computed_once([] { return Lists(); }) : *lists_;
}

}  // namespace foveal
