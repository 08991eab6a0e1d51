#include "foveal/ops/detection.hpp"

#include <cmath>

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

Outputs infer_detection_output(const DetectionOutput& op, Inputs inputs) {
  const TensorInfo& offsets = inputs[0];
  const TensorInfo& scores = inputs[1];
  const TensorInfo& priors = inputs[2];
  expect(offsets.type == DataType::f32, "offsets", "f32", offsets);
  expect_type_of(offsets, scores, "scores");
  expect_type_of(offsets, priors, "priors");
  expect((offsets.rank() == 3 || offsets.rank() == 4) && offsets.shape.back() == 4, "offsets",
         "the shape [N, priors, 4] or [N, priors, classes, 4]", offsets.shape);
  expect_rank(scores, 3, "scores");
  const int64_t batch = offsets.shape[0];
  const int64_t count = offsets.shape[1];
  expect_shape(scores, {batch, count, (offsets.rank() == 4 ? offsets : scores).shape[2]}, "scores");
  if (priors.shape != Shape{2, count * 4}) {
    invalid("priors: expected the shape [2, {}] for {} offsets, got {}", count * 4, count,
            priors.shape);
  }
  expect(!std::isnan(op.score_threshold), "score_threshold", "a number", op.score_threshold);
  expect(op.iou_threshold >= 0 && op.iou_threshold <= 1, "iou_threshold", "0 to 1",
         op.iou_threshold);
  expect(op.background_class >= -1 && op.background_class < scores.shape[2], "background_class",
         "-1 or one of the classes", op.background_class);
  expect(op.top_k >= 0, "top_k", "0 or more", op.top_k);
  expect(op.capacity >= 0, "capacity", "0 or more", op.capacity);
  expect(op.class_capacity >= 0, "class_capacity", "0 or more", op.class_capacity);
  expect_enum(op.coding, BoxCoding::corner_size, "coding");
  expect(op.eta > 0 && op.eta <= 1, "eta", "a number above 0, up to 1", op.eta);
  Outputs outputs = {{DataType::f32, {batch, op.capacity, 6}}, {DataType::i64, {batch}}};
  if (op.indices) outputs.push_back({DataType::i64, {batch, op.capacity}});
  return outputs;
}

}  // namespace

Definitions detection_ops() {
  return {
      {described<DetectionOutput>, {"offsets", "scores", "priors"}, typed<infer_detection_output>}};
}

}  // namespace foveal::ops
