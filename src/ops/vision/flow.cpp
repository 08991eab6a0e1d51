#include <cmath>

#include "ops/vision/pyramids.hpp"

namespace foveal::ops {

namespace {

Outputs infer_refine_flow(const vision::RefineFlow& op, Inputs inputs) {
  expect_one_channel(inputs[0], only_u8, "previous");
  expect_type_of(inputs[0], inputs[1], "next");
  expect_shape(inputs[1], inputs[0].shape, "next");
  const TensorInfo& points = inputs[2];
  expect(points.type == DataType::f32 && points.rank() == 2 && points.shape[1] == 2, "points",
         "f32[N, 2]", points);
  expect_type_of(points, inputs[3], "guess");
  expect_shape(inputs[3], points.shape, "guess");
  expect(op.scale > 0 && op.scale <= 1, "scale", "above 0 and at most 1", op.scale);
  expect_sides(op.window, 3, 255, "window");
  expect_between(op.iterations, 1, 10000, "iterations");
  expect_between(op.epsilon, 0, HUGE_VAL, "epsilon");
  expect_between(op.min_eigenvalue, 0, HUGE_VAL, "min_eigenvalue");
  expect_border(op.border, op.border_value);
  return {
      points.dense(), {DataType::boolean, {points.shape[0]}}, {DataType::f32, {points.shape[0]}}};
}

Outputs infer_positions(const vision::Positions& /*op*/, Inputs inputs) {
  const TensorInfo& points = inputs[0];
  expect(points.type == DataType::keypoint && points.rank() == 1, "keypoints",
         "a list of key points", points);
  return {{DataType::f32, {points.elements(), 2}}};
}

Terms decompose_optical_flow(const vision::OpticalFlow& op, Composer& /*composer*/,
                             const Terms& inputs) {
  const vision::GaussianPyramid pyramid{op.levels, op.scale, op.border, op.border_value};
  expect_pyramid(pyramid);
  expect_one_channel(inputs[0].pinned_info(), only_u8, "previous");
  expect_type_of(inputs[0].pinned_info(), inputs[1].pinned_info(), "next");
  expect_shape(inputs[1].pinned_info(), inputs[0].pinned_shape(), "next");
  Terms previous = {inputs[0]};
  Terms next = {inputs[1]};
  while (std::ssize(next) < op.levels) {
    const Size2D size = next_level_size(pyramid, next.back());
    if (size.height <= op.window.height || size.width <= op.window.width) break;
    previous.push_back(next_level(pyramid, previous.back()));
    next.push_back(next_level(pyramid, next.back()));
  }
  const auto as_positions = [](const Term& points) {
    return points.present() && points.type() == DataType::keypoint
               ? points.apply(vision::Positions{})
               : points;
  };
  const Term starts = as_positions(inputs[2]);
  Terms tracks = {as_positions(inputs[3])};
  for (int64_t level = std::ssize(next) - 1; level >= 0; --level) {
    const vision::RefineFlow refine{static_cast<float>(std::pow(op.scale, level)),
                                    op.window,
                                    op.iterations,
                                    op.epsilon,
                                    op.min_eigenvalue,
                                    op.border,
                                    op.border_value};
    tracks = previous[level].apply_all(refine, {next[level], starts, tracks[0]});
  }
  return tracks;
}

}  // namespace

Definitions flow_ops() {
  const std::vector<std::string_view> inputs = {"previous", "next", "points", "guess?"};
  return {image_op<vision::RefineFlow, infer_refine_flow>(inputs, nullptr),
          composite<vision::OpticalFlow, decompose_optical_flow>(inputs),
          {described<vision::Positions>, {"keypoints"}, typed<infer_positions>}};
}

}  // namespace foveal::ops
