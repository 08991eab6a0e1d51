#include "foveal/ops/resize.hpp"

#include <cmath>

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

Outputs infer_resize(const Resize& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  if (!is_compute_float(x.type) && !(is_integer(x.type) && size_of(x.type) <= 2)) {
    unsupported(
        "x: expected f32, f16, bf16 or integers of up to 16 bits, got {}. vision.resize takes "
        "labels of any type",
        x);
  }
  expect_per_tensor(x, "x");
  expect_enum(op.interpolation, Interpolation::cubic, "interpolation");
  expect_enum(op.coordinates, CoordinateMode::crop, "coordinates");
  expect_enum(op.rounding, NearestRounding::ceil, "rounding");
  expect(std::isfinite(op.cubic_coefficient), "cubic_coefficient", "a finite number",
         op.cubic_coefficient);
  if (op.shape.size() != x.rank()) {
    invalid("shape: expected a size for each axis of {}, got {}", x, op.shape);
  }
  const TensorInfo output = resized(x, op.shape);
  expect(x.elements() > 0 || output.elements() == 0, "x", "at least one element", x);
  expect(op.scales.empty() || std::ssize(op.scales) == x.rank(), "scales", "none, or one per axis",
         op.scales.size());
  for (const double scale : op.scales) {
    expect(scale >= 1e-9 && scale <= 1e9, "scales", "numbers from 1e-9 to 1e9", scale);
  }
  if (!op.steps.empty()) {
    expect(std::ssize(op.steps) == x.rank() && op.scales.empty() &&
               op.interpolation == Interpolation::nearest,
           "steps", "one per axis, for nearest without scales", op.steps.size());
  }
  for (const float step : op.steps) expect(step >= 0 && step <= 1e9, "steps", "0 to 1e9", step);
  if (op.coordinates == CoordinateMode::crop) {
    expect(std::ssize(op.region) == x.rank(), "region", "a pair per axis", op.region.size());
    for (const auto& [start, end] : op.region) {
      expect(std::isfinite(start - end), "region", "finite numbers", start - end);
    }
  }
  return {output};
}

std::vector<Sizes> resize_sizes(const Resize& op, const SizedNode& node) {
  return {node.options.slice(0, op.shape.size())};
}

}  // namespace

Definitions resize_ops() {
  return {{.options = described<Resize>,
           .inputs = {"x"},
           .infer = typed<infer_resize>,
           .sizes = typed<resize_sizes>,
           .size_options = size_options<Resize, &Resize::shape, &Resize::scales, &Resize::steps>(),
           .computes_in_f32 = true}};
}

}  // namespace foveal::ops
