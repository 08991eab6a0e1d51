#include "ops/grid_sample.hpp"

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

Outputs infer_grid_sample(const GridSample& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  const TensorInfo& grid = inputs[1];
  expect_float(x, "x");
  expect_float(grid, "grid");
  expect_enum(op.interpolation, Interpolation::cubic, "interpolation");
  expect_enum(op.padding, GridPadding::reflection, "padding");
  expect(x.rank() >= 3, "x", "a batch, channels and spatial axes", x);
  if (x.rank() > 5) unsupported("x: expected at most three spatial axes, got {}", x);
  const Shape sides = x.shape.slice(2, x.rank());
  if (grid.rank() < 3 || grid.shape[0] != x.shape[0] || grid.shape.back() != sides.size()) {
    invalid("grid: expected the shape [{}, ..., {}] for {}, got {}", x.shape[0], sides.size(), x,
            grid.shape);
  }
  if (*std::max_element(sides.begin(), sides.end()) > max_sampled_side ||
      x.shape.slice(1, x.rank()).product() > INT32_MAX) {
    unsupported("x: expected sides of at most 2^22, and images below 2^31 elements, got {}", x);
  }
  Shape shape = grid.shape.slice(0, grid.rank() - 1);
  shape.insert(1, x.shape[1]);
  expect(sides.product() > 0 || shape.product() == 0, "x", "maps of at least one pixel", x);
  const TensorInfo output(x.type, shape);
  return {samples_by_pixel(x, grid.shape)
              ? packed_in_order(output, channels_last_order(output.rank()))
              : output};
}

std::vector<Sizes> grid_sample_sizes(const GridSample& /*op*/, const SizedNode& node) {
  const Sizes& grid = node.inputs[1];
  return {grid.slice(0, grid.rank() - 1).with(1, node.inputs[0][1])};
}

}  // namespace

bool samples_by_pixel(const TensorInfo& x, const Shape& grid) {
  constexpr int64_t many_channels = 16;
  const int64_t points = grid.slice(1, grid.size() - 1).product();
  return (x.shape[1] > 1 && x.strides[1] == 1) ||
         (x.shape[1] >= many_channels && points / 2 >= x.shape.slice(2, x.rank()).product());
}

Definitions grid_sample_ops() {
  return {{.options = described<GridSample>,
           .inputs = {"x", "grid"},
           .infer = typed<infer_grid_sample>,
           .sizes = typed<grid_sample_sizes>,
           .computes_in_f32 = true}};
}

}  // namespace foveal::ops
