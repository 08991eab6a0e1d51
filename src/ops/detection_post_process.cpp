#include <cmath>

#include "foveal/ops/detection.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

// PriorBox's form. DetectionOutput treats its two axes alike, so y may come first.
Term priors_of(const DetectionPostProcess& op, Composer& composer, const Term& anchors) {
  const Term centres = anchors.slice(1, 0, 2);
  const Term halves = anchors.slice(1, 2, 4) * 0.5;
  std::vector<float> variances;
  for (const float scale : op.scales) variances.push_back(1 / scale);
  return join_along(0, {join_along(1, {centres - halves, centres + halves}).reshape({1, -1}),
                        Term(composer, Tensor::from(variances, {4}))
                            .broadcast(anchors.pinned_shape())
                            .reshape({1, -1})});
}

// The best few classes of each row of scores, and those scores.
std::array<Term, 2> best_classes(Composer& composer, Term scores, int64_t count) {
  const Term numbers = positions(composer, scores.pinned_size(1));
  Terms classes;
  Terms values;
  while (std::ssize(classes) < count) {
    if (!classes.empty()) {
      scores = classes.back()
                   .apply(BinaryKind::equal, numbers)
                   .apply(Select{}, {scores.like(-HUGE_VAL), scores});
    }
    classes.push_back(scores.reduce(ReduceKind::arg_max, {1}));
    values.push_back(scores.reduce(ReduceKind::max, {1}));
  }
  return {join_along(1, classes).cast(DataType::f32), join_along(1, values)};
}

Terms decompose_detection_post_process(const DetectionPostProcess& op, Composer& composer,
                                       const Terms& inputs) {
  for (const Term& input : inputs) expect_float_or_q8(input.example(), "inputs");
  const TensorInfo offsets = inputs[0].pinned_info();
  expect(
      offsets.rank() == 3 && offsets.shape[0] == 1 && offsets.shape[1] > 0 && offsets.shape[2] >= 4,
      "offsets", "the shape [1, anchors, 4 or more]", offsets.shape);
  const int64_t anchors = offsets.shape[1];
  const int64_t listed = inputs[1].pinned_size(-1);
  expect_shape(inputs[1].pinned_info(), {1, anchors, listed}, "scores");
  expect_shape(inputs[2].pinned_info(), {anchors, 4}, "anchors");
  expect(op.classes > 0 && (listed == op.classes || listed - 1 == op.classes), "classes",
         "the number of scores, or one less", op.classes);
  expect(op.capacity > 0, "capacity", "1 or more", op.capacity);
  expect(op.classes_per_box > 0 && op.classes_per_box <= 256, "classes_per_box", "1 to 256",
         op.classes_per_box);
  for (const float scale : op.scales) {
    expect(std::isnormal(scale), "scales", "finite numbers other than 0", scale);
  }

  const Term scores = inputs[1].slice(2, listed - op.classes, listed).cast(DataType::f32);
  const DetectionOutput suppress{.score_threshold = std::nextafter(op.score_threshold, -HUGE_VALF),
                                 .iou_threshold = op.iou_threshold,
                                 .background_class = -1,
                                 .capacity = op.capacity,
                                 .class_capacity = op.per_class ? op.class_capacity : 0,
                                 .indices = true};
  const Terms found =
      inputs[0]
          .slice(2, 0, 4)
          .cast(DataType::f32)
          .apply_all(suppress, {op.per_class ? scores : scores.reduce(ReduceKind::max, {2}),
                                priors_of(op, composer, inputs[2].cast(DataType::f32))});
  const Term rows = found[0].squeeze(0);
  const Term count = found[1].cast(DataType::f32);
  Terms columns = {rows.slice(1, 2, 6), rows.slice(1, 0, 1), rows.slice(1, 1, 2)};
  if (!op.per_class) {
    const int64_t each = std::min(op.classes_per_box, op.classes);
    const std::array<Term, 2> best =
        best_classes(composer, scores.squeeze(0).apply(Gather{}, {found[2].squeeze(0)}), each);
    const Term numbers = positions(composer, op.capacity, DataType::f32);
    const Term in_use = numbers.unsqueeze(1).apply(BinaryKind::less, count);
    columns = {columns[0].apply(Tile{{1, each}}), in_use.apply(Select{}, {best[0], count.like(0)}),
               in_use.apply(Select{}, {best[1], count.like(0)})};
  }
  return {columns[0].reshape({1, -1, 4}), columns[1].reshape({1, -1}), columns[2].reshape({1, -1}),
          count};
}

}  // namespace

Definitions detection_post_process_ops() {
  return {composite<DetectionPostProcess, decompose_detection_post_process>(
      {"offsets", "scores", "anchors"})};
}

}  // namespace foveal::ops
