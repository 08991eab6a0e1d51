#include "foveal/ops/pad.hpp"

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

Outputs infer_pad(const Pad& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect(x.type != DataType::keypoint, "x", "numbers", x);
  expect_per_tensor(x, "x");
  expect_enum(op.mode, PadMode::wrap, "mode");
  if (std::ssize(op.padding) != x.rank()) {
    invalid("padding: expected a pair for each axis of {}, got {} pairs", x, op.padding.size());
  }
  Shape shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto [before, after] = op.padding[axis];
    shape[axis] = checked_add(checked_add(x.shape[axis], before), after);
    if (shape[axis] < 0) {
      invalid("padding: ({}, {}) crops more than the {} elements of axis {}", before, after,
              x.shape[axis], axis);
    }
    constexpr int64_t limit = int64_t{1} << 48;
    expect(before >= -limit && before <= limit, "padding", "amounts within 2^48", before);
    if (x.shape[axis] == 0 && shape[axis] > 0 && op.mode != PadMode::constant) {
      invalid("mode: only constant can pad the empty axis {}", axis);
    }
  }
  return {resized(x, shape)};
}

std::vector<Sizes> pad_sizes(const Pad& /*op*/, const SizedNode& node) {
  Sizes sizes = node.inputs[0];
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    sizes[axis] = sizes[axis] + node.options[2 * axis] + node.options[2 * axis + 1];
  }
  return {sizes};
}

}  // namespace

Definitions pad_ops() {
  return {{.options = described<Pad>,
           .inputs = {"x"},
           .infer = typed<infer_pad>,
           .sizes = typed<pad_sizes>,
           .size_options = size_options<Pad, &Pad::padding>()}};
}

}  // namespace foveal::ops
