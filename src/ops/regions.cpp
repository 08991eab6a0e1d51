#include "foveal/ops/regions.hpp"

#include "foveal/ops/movement.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "ops/checks.hpp"
#include "ops/roi_align.hpp"

namespace foveal::ops {

namespace {

Term constants(Composer& composer, const std::vector<float>& values) {
  return {composer, Tensor::from(values, {std::ssize(values)})};
}

Term real_input(const Term& input, std::string_view argument) {
  expect_real(input.example(), argument);
  return input.cast(DataType::f32);
}

Term stored_like(const Term& values, const Term& like) {
  return like.type() == DataType::f32 ? values
                                      : values.apply(Cast{like.type(), like.quantization()});
}

void expect_scale(float scale, std::string_view argument) {
  expect(std::isnormal(scale) && scale > 0, argument, "a finite number above 0", scale);
}

Terms decompose_anchors(const Anchors& op, Composer& composer, const Terms& inputs) {
  const Term cell = real_input(inputs[0], "boxes");
  expect(cell.rank() == 2 && cell.pinned_size(1) == 4, "boxes", "the shape [A, 4]",
         cell.pinned_shape());
  const auto [height, width] = op.map_size;
  expect(std::min(height, width) >= 0, "map_size", "sizes of 0 or more", Shape{height, width});
  expect_scale(op.spatial_scale, "spatial_scale");
  const float step = 1 / op.spatial_scale;
  const Term across = positions(composer, width, DataType::f32).reshape({width, 1, 1}) *
                      constants(composer, {step, 0, step, 0});
  const Term down = positions(composer, height, DataType::f32).reshape({height, 1, 1, 1}) *
                    constants(composer, {0, step, 0, step});
  const Term all = cell + across + down;
  return {stored_like(all.reshape({all.pinned_info().elements() / 4, 4}), inputs[0])};
}

// It works on planes of x and of y, whose rows are long.
Terms decompose_box_transform(const BoxTransform& op, Composer& composer, const Terms& inputs) {
  const Term given = real_input(inputs[0], "boxes");
  const Term deltas = real_input(inputs[1], "deltas");
  expect(given.rank() == 2 && (given.pinned_size(1) == 4 || given.pinned_size(1) == 5), "boxes",
         "the shape [n, 4] or [n, 5]", given.pinned_shape());
  const int64_t count = given.pinned_size(0);
  expect(deltas.rank() == 2 && deltas.pinned_size(0) == count && deltas.pinned_size(1) % 4 == 0,
         "deltas", "four for each box and class", deltas.pinned_shape());
  expect_scale(op.scale, "scale");
  for (const float weight : op.weights) expect_scale(weight, "weights");
  const auto planes = [&](const Term& rows) {
    return rows.reshape({count, rows.pinned_size(1) / 4, 4}).transpose({2, 1, 0});
  };
  const auto per_plane = [&](const std::vector<float>& values) {
    return constants(composer, values).reshape({-1, 1, 1});
  };
  const double extra = op.plus_one ? 1 : 0;
  const Term boxes = planes(given.slice(1, -4, INT64_MAX)) / op.scale;
  const Term moves = planes(deltas) / per_plane({op.weights.begin(), op.weights.end()});
  const Term sizes = boxes.slice(0, 2, 4) - boxes.slice(0, 0, 2) + extra;
  const Term centres = boxes.slice(0, 0, 2) + (moves.slice(0, 0, 2) + 0.5) * sizes;
  const Term halves = moves.slice(0, 2, 4)
                          .apply(Unary{UnaryKind::clip, -HUGE_VALF, op.max_log_size})
                          .apply(UnaryKind::exp) *
                      sizes * 0.5;
  Term corners = join_along(0, {centres - halves, centres + halves + -extra});
  if (op.image_size.height > 0 && op.image_size.width > 0) {
    const auto last = [&](int64_t side) {
      return std::round(static_cast<float>(side) / op.scale) - static_cast<float>(extra);
    };
    const float right = last(op.image_size.width);
    const float bottom = last(op.image_size.height);
    corners = corners.apply(BinaryKind::minimum, per_plane({right, bottom, right, bottom}))
                  .apply(UnaryKind::relu);
  }
  if (op.restore_scale) corners = corners * op.scale;
  return {stored_like(corners.transpose({2, 1, 0}).reshape(deltas.pinned_shape()), inputs[0])};
}

Terms decompose_proposals(const Proposals& op, Composer& composer, const Terms& inputs) {
  const auto channels_last = [&](const Term& map, std::string_view argument) {
    expect_rank(map.example(), 4, argument);
    return op.layout == Layout::nchw ? real_input(map, argument).transpose({0, 2, 3, 1})
                                     : real_input(map, argument);
  };
  const Term scores = channels_last(inputs[0], "scores");
  const Term deltas = channels_last(inputs[1], "deltas");
  const Shape map = scores.pinned_shape();
  expect(deltas.pinned_shape() == Shape{map[0], map[1], map[2], 4 * map[3]}, "deltas",
         "four for each score", inputs[1].pinned_shape());
  expect_shape(inputs[2].pinned_info(), {map[3], 4}, "anchors");
  expect(op.candidates > 0, "candidates", "1 or more", op.candidates);
  expect(op.capacity > 0, "capacity", "1 or more", op.capacity);
  const int64_t images = map[0];
  const int64_t all = map[1] * map[2] * map[3];
  const int64_t each = std::min(op.candidates, all);
  const Terms best = scores.reshape({images, all}).apply_all(TopK{each});
  const auto pick = [&](const Term& rows, const Term& places) {
    return rows.apply(Gather{}, {places.reshape({images * each})});
  };
  const Term boxes =
      pick(real_input(inputs[2], "anchors").apply(Anchors{{map[1], map[2]}, op.spatial_scale}),
           best[1])
          .apply(BoxTransform{.image_size = op.image_size, .plus_one = op.plus_one},
                 {pick(deltas.reshape({images * all, 4}),
                       best[1] +
                           positions(composer, images).unsqueeze(1) * static_cast<double>(all))});
  const Terms kept = boxes.reshape({images, each, 4})
                         .apply_all(Nms{.iou_threshold = op.iou_threshold,
                                        .class_capacity = op.capacity,
                                        .plus_one = op.plus_one,
                                        .min_size = op.min_size},
                                    {best[0].unsqueeze(1)});
  const Term image = kept[0].slice(1, 0, 1);
  const Term rois = join_along(
      1, {image.cast(DataType::f32),
          boxes.apply(Gather{},
                      {(image * static_cast<double>(each) + kept[0].slice(1, 2, 3)).squeeze(1)})});
  const Term in_use =
      positions(composer, rois.pinned_size(0)).apply(BinaryKind::less, kept[2]).unsqueeze(1);
  return {in_use.apply(Select{}, {rois, rois.like(0)}), kept[1], kept[2]};
}

Outputs infer_roi_pool(const RoiPool& op, Inputs inputs) {
  std::vector<Argument> alike(inputs.begin(), inputs.end());
  if (alike[1].type == DataType::u16 && !alike[1].is_quantized()) {
    alike[1] = TensorInfo(DataType::f32, alike[1].shape);
  }
  const Op align = RoiAlign{
      .output_size = op.output_size, .spatial_scale = op.spatial_scale, .layout = op.layout};
  return definition_of(align).infer(align, alike);
}

// The pixels on either side of each sample of one axis, the second's share, and whether it is
// inside.
struct CropTaps {
  std::array<Term, 2> pixels;
  Term share;
  Term inside;
};

CropTaps crop_taps(const CropResize& op, Composer& composer, const Term& boxes, int axis,
                   int64_t side) {
  const int64_t samples = axis == 0 ? op.output_size.height : op.output_size.width;
  const auto last = static_cast<float>(side - 1);
  const Term start = boxes.slice(1, axis, axis + 1) * last;
  const Term end = boxes.slice(1, axis + 2, axis + 3) * last;
  // In this form the last sample is the end itself, which is often the image's edge.
  const Term progress =
      samples == 1 ? constants(composer, {0.5f})
                   : positions(composer, samples, DataType::f32) / static_cast<double>(samples - 1);
  const Term later = progress.apply(BinaryKind::greater, progress.like(0.5));
  const Term places =
      (later.apply(Select{}, {end, start}) + (end - start) * (progress - later.cast(DataType::f32)))
          .reshape({boxes.pinned_size(0), axis == 0 ? samples : 1, axis == 0 ? 1 : samples});
  const Term held = places.apply(Unary{UnaryKind::clip, 0, last});
  const Term before = (op.nearest ? held + 0.5 : held).apply(UnaryKind::floor);
  return {{before.cast(DataType::i64), held.apply(UnaryKind::ceil).cast(DataType::i64)},
          (held - before).unsqueeze(-1),
          held.apply(BinaryKind::equal, places)};
}

Terms decompose_crop_resize(const CropResize& op, Composer& composer, const Terms& inputs) {
  expect_rank(inputs[0].example(), 4, "images");
  const Shape shape = inputs[0].pinned_shape();
  const Term boxes = real_input(inputs[1], "boxes");
  expect(boxes.rank() == 2 && boxes.pinned_size(1) == 4, "boxes", "the shape [K, 4]",
         boxes.pinned_shape());
  expect_shape(inputs[2].pinned_info(), {boxes.pinned_size(0)}, "indices");
  expect(shape[1] > 0 && shape[2] > 0, "images", "at least one pixel", shape);
  expect(std::min(op.output_size.height, op.output_size.width) > 0, "output_size",
         "sizes of 1 or more", Shape{op.output_size.height, op.output_size.width});
  const CropTaps down = crop_taps(op, composer, boxes, 0, shape[1]);
  const CropTaps across = crop_taps(op, composer, boxes, 1, shape[2]);
  const Term first_row = (positions(composer, shape[0]) * static_cast<double>(shape[1]))
                             .apply(Gather{}, {inputs[2]})
                             .reshape({boxes.pinned_size(0), 1, 1});
  const Term pixels = inputs[0].reshape({shape[0] * shape[1] * shape[2], shape[3]});
  const auto corner = [&](int row, int column) {
    return pixels
        .apply(Gather{}, {(first_row + down.pixels[row]) * static_cast<double>(shape[2]) +
                          across.pixels[column]})
        .cast(DataType::f32);
  };
  const auto blend = [](const Term& a, const Term& b, const Term& share) {
    return a + (b - a) * share;
  };
  const auto line = [&](int row) { return blend(corner(row, 0), corner(row, 1), across.share); };
  const Term values = op.nearest ? corner(0, 0) : blend(line(0), line(1), down.share);
  return {down.inside.apply(BinaryKind::bitwise_and, across.inside)
              .unsqueeze(-1)
              .apply(Select{}, {values, values.like(op.outside_value)})};
}

Terms decompose_yolo(const Yolo& op, Composer& /*composer*/, const Terms& inputs) {
  const Term& x = inputs[0];
  expect_float(x.example(), "x");
  expect_rank(x.example(), 4, "x");
  const int axis = op.layout == Layout::nchw ? 1 : 3;
  expect(op.classes >= 0 && op.classes <= x.pinned_size(axis) - 5 &&
             x.pinned_size(axis) % (op.classes + 5) == 0,
         "x", "5 + classes channels for each anchor", x.pinned_shape());
  Shape split = x.pinned_shape();
  split[axis] /= op.classes + 5;
  split.insert(axis + 1, op.classes + 5);
  const Term heads = x.reshape(split);
  const auto part = [&](int64_t begin, int64_t end) { return heads.slice(axis + 1, begin, end); };
  return {join_along(axis + 1, {part(0, 2).apply(op.activation), part(2, 4),
                                part(4, INT64_MAX).apply(op.activation)})
              .reshape(x.pinned_shape())};
}

}  // namespace

Definitions region_ops() {
  return {composite<Anchors, decompose_anchors>({"boxes"}),
          composite<BoxTransform, decompose_box_transform>({"boxes", "deltas"}),
          composite<Proposals, decompose_proposals>({"scores", "deltas", "anchors"}),
          {described<RoiPool>, {"x", "rois"}, typed<infer_roi_pool>},
          composite<CropResize, decompose_crop_resize>({"images", "boxes", "indices"}),
          composite<Yolo, decompose_yolo>({"x"})};
}

}  // namespace foveal::ops
