#include "foveal/ops/selection.hpp"

#include "foveal/ops/movement.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

void expect_rankable(int64_t count, std::string_view argument) {
  if (count > INT32_MAX) {
    unsupported("{}: expected at most 2^31 - 1 to rank, got {}", argument, count);
  }
}

Outputs infer_top_k(const TopK& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect(is_float(x.type) || is_integer(x.type), "x", "numbers", x);
  expect_per_tensor(x, "x");
  const int axis = resolve_axis(op.axis, x.rank());
  expect_rankable(x.shape[axis], "x");
  if (op.k < 0 || op.k > x.shape[axis]) invalid("k: expected 0 to {}, got {}", x.shape[axis], op.k);
  Shape shape = x.shape;
  shape[axis] = op.k;
  return {{x.type, shape, x.quantization}, {DataType::i64, shape}};
}

Terms decompose_in_top_k(const InTopK& op, Composer& composer, const Terms& inputs) {
  expect_rank(inputs[0].example(), 2, "scores");
  expect_shape(inputs[1].pinned_info(), {inputs[0].pinned_size(0)}, "targets");
  const Term scores =
      inputs[0].example().is_quantized() ? inputs[0].cast(DataType::f32) : inputs[0];
  const Term places =
      positions(composer, scores.pinned_size(1)).apply(Gather{}, {inputs[1]}) +
      positions(composer, scores.pinned_size(0)) * static_cast<double>(scores.pinned_size(1));
  const Term own =
      scores.reshape({scores.pinned_info().elements()}).apply(Gather{}, {places}).unsqueeze(1);
  // A target that is NaN is no better than any.
  const Term not_above = scores.apply(BinaryKind::less_equal, own)
                             .cast(DataType::i64)
                             .reduce(ReduceKind::sum, {1})
                             .squeeze(1);
  return {not_above.apply(BinaryKind::greater,
                          not_above.like(static_cast<double>(std::max<int64_t>(
                              scores.pinned_size(1) - std::max<int64_t>(op.k, 0), 0))))};
}

Outputs infer_nonzero(const NonZero& /*op*/, Inputs inputs) {
  expect_plain_number(inputs[0], "x");
  return {{DataType::i64, {inputs[0].elements(), inputs[0].rank()}}, {DataType::i64, {1}}};
}

Outputs infer_nms(const Nms& op, Inputs inputs) {
  const TensorInfo& boxes = inputs[0];
  const TensorInfo& scores = inputs[1];
  expect_real(boxes, "boxes");
  expect_real(scores, "scores");
  expect(scores.rank() == 1 || scores.rank() == 3, "scores",
         "the shape [n] or [images, classes, n]", scores.shape);
  const bool plain = scores.rank() == 1;
  const int64_t count = scores.shape.back();
  const int64_t images = plain ? 1 : scores.shape[0];
  const int64_t classes = plain ? 1 : scores.shape[1];
  expect_shape(boxes,
               plain               ? Shape{count, 4}
               : boxes.rank() == 4 ? Shape{images, classes, count, 4}
                                   : Shape{images, count, 4},
               "boxes");
  expect(!inputs[2].present() || (plain && is_integer(inputs[2].type)), "labels",
         "integers, beside scores of one axis", inputs[2]);
  expect_shape(inputs[2], {count}, "labels");
  expect_rankable(classes * count, "scores");
  expect(op.iou_threshold >= 0 && op.iou_threshold <= 1, "iou_threshold", "0 to 1",
         op.iou_threshold);
  expect(!std::isnan(op.score_threshold), "score_threshold", "a number", op.score_threshold);
  expect(op.class_capacity >= 0, "class_capacity", "0 or more", op.class_capacity);
  expect(op.capacity >= 0, "capacity", "0 or more", op.capacity);
  expect_enum(op.kind, Suppression::gaussian, "kind");
  expect(op.sigma > 0, "sigma", "a number above 0", op.sigma);
  expect(op.eta > 0 && op.eta <= 1, "eta", "a number above 0, up to 1", op.eta);
  const auto limited = [](int64_t size, int64_t limit) {
    return limit > 0 ? std::min(size, limit) : size;
  };
  const int64_t rows =
      images *
      limited(classes * limited(count, inputs[2].present() ? 0 : op.class_capacity), op.capacity);
  return {{DataType::i64, plain ? Shape{rows} : Shape{rows, 3}},
          {DataType::f32, {rows}},
          {DataType::i64, {1}}};
}

std::vector<Sizes> top_k_sizes(const TopK& op, const SizedNode& node) {
  Sizes sizes = node.inputs[0];
  sizes[resolve_axis(op.axis, sizes.rank())] = node.options[0];
  return {sizes};
}

std::vector<Sizes> nonzero_sizes(const NonZero& /*op*/, const SizedNode& node) {
  return {{node.inputs[0].product(), node.inputs[0].rank()}, {1}};
}

}  // namespace

Definitions selection_ops() {
  return {{.options = described<TopK>,
           .inputs = {"x"},
           .infer = typed<infer_top_k>,
           .sizes = typed<top_k_sizes>,
           .size_options = size_options<TopK, &TopK::k>()},
          composite<InTopK, decompose_in_top_k>({"scores", "targets"}),
          {.options = described<NonZero>,
           .inputs = {"x"},
           .infer = typed<infer_nonzero>,
           .sizes = typed<nonzero_sizes>},
          {described<Nms>, {"boxes", "scores", "labels?"}, typed<infer_nms>}};
}

}  // namespace foveal::ops
