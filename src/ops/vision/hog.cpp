#include "ops/vision/hog.hpp"

#include <cmath>
#include <numeric>

#include "foveal/ops/movement.hpp"

namespace foveal::ops {

namespace {

bool divides(Size2D part, Size2D whole) {
  return whole.height % part.height == 0 && whole.width % part.width == 0;
}

bool fits_in(Size2D part, Size2D whole) {
  return part.height <= whole.height && part.width <= whole.width;
}

// How many times `part` can stand in `whole`, `stride` apart.
Size2D places_in(Size2D whole, Size2D part, Size2D stride) {
  return {(whole.height - part.height) / stride.height + 1,
          (whole.width - part.width) / stride.width + 1};
}

void expect_hog(const vision::Hog& hog) {
  expect_sides(hog.cell, 1, 256, "cell");
  expect_sides(hog.block, 1, 256, "block");
  expect(divides(hog.cell, hog.block), "block", "a multiple of the cell", hog.block);
  expect_sides(hog.block_stride, 1, 256, "block_stride");
  expect_between(hog.bins, 2, 360, "bins");
  expect_enum(hog.norm, vision::BlockNorm::l1, "norm");
  expect(hog.clip > 0, "clip", "a number above 0", hog.clip);
}

int64_t block_length(const vision::Hog& hog) {
  return hog.block.height / hog.cell.height * (hog.block.width / hog.cell.width) * hog.bins;
}

// A window and its stride, counted in blocks.
struct BlockWindow {
  Size2D size;
  Size2D stride;

  BlockWindow(const vision::Hog& hog, Size2D window, Size2D window_stride) {
    expect_hog(hog);
    expect_image_size(window, "window");
    expect(fits_in(hog.block, window) &&
               divides(hog.block_stride,
                       {window.height - hog.block.height, window.width - hog.block.width}),
           "window", "a block and a whole number of block strides", window);
    if (window_stride.height == 0 && window_stride.width == 0) window_stride = hog.block_stride;
    expect_image_size(window_stride, "window_stride");
    expect(divides(hog.block_stride, window_stride), "window_stride",
           "a multiple of the block stride", window_stride);
    size = places_in(window, hog.block, hog.block_stride);
    stride = {window_stride.height / hog.block_stride.height,
              window_stride.width / hog.block_stride.width};
  }
};

Outputs infer_hog_blocks(const vision::HogBlocks& op, Inputs inputs) {
  const ImageShape image = expect_image(inputs[0], only_u8);
  expect_hog(op.hog);
  expect(fits_in(op.hog.block, {image.height, image.width}), "image", "room for a block",
         inputs[0]);
  const Size2D blocks = places_in({image.height, image.width}, op.hog.block, op.hog.block_stride);
  return {{DataType::f32, {blocks.height, blocks.width, block_length(op.hog)}}};
}

Terms decompose_hog_descriptor(const vision::HogDescriptor& op, Composer& composer,
                               const Terms& inputs) {
  const ImageShape image = expect_image(inputs[0].pinned_info(), only_u8);
  const BlockWindow window(op.hog, op.window, op.window_stride);
  expect(fits_in(op.window, {image.height, image.width}), "image", "room for a window",
         inputs[0].pinned_info());
  const Term blocks = inputs[0].apply(vision::HogBlocks{op.hog});
  const Size2D windows =
      places_in({blocks.pinned_size(0), blocks.pinned_size(1)}, window.size, window.stride);
  // A window lists its blocks column by column.
  const Tensor indices(
      {DataType::i64, {windows.height, windows.width, window.size.width, window.size.height}});
  auto* next = indices.data<int64_t>();
  const int64_t across = blocks.pinned_size(1);
  for (int64_t place = 0; place < windows.height * windows.width; ++place) {
    const int64_t first = place / windows.width * window.stride.height * across +
                          place % windows.width * window.stride.width;
    for (int64_t x = 0; x < window.size.width; ++x) {
      for (int64_t y = 0; y < window.size.height; ++y) *next++ = first + y * across + x;
    }
  }
  return {blocks.reshape({-1, blocks.pinned_size(2)})
              .apply(Gather{0}, {Term(composer, indices)})
              .reshape({windows.height, windows.width, -1})};
}

Outputs infer_score_windows(const ScoreWindows& op, Inputs inputs) {
  const Size2D windows = places_in({inputs[0].shape[0], inputs[0].shape[1]},
                                   {inputs[1].shape[0], inputs[1].shape[1]}, op.stride);
  return {{DataType::f32, {windows.height, windows.width}}};
}

Outputs infer_collect_windows(const CollectWindows& op, Inputs /*inputs*/) {
  return {{DataType::f32, {op.capacity, 6}}, {DataType::i64, {}}};
}

struct HogModel {
  Size2D pixels;
  BlockWindow window;
  Term weights;
  Term bias;
};

std::vector<HogModel> read_models(const vision::HogDetect& op, std::span<const Term> given) {
  if (op.windows.size() != 1 && op.windows.size() != given.size()) {
    invalid("windows: expected one, or one for each of {} models, got {}", given.size(),
            op.windows.size());
  }
  std::vector<HogModel> models;
  for (const Term& model : given) {
    const Size2D pixels = op.windows[models.size() % op.windows.size()];
    const BlockWindow window(op.hog, pixels, op.window_stride);
    const Shape columns{window.size.width, window.size.height, block_length(op.hog)};
    const int64_t length = columns.product();
    if (model.type() != DataType::f32 || model.pinned_shape() != Shape{length + 1}) {
      invalid("models: expected f32[{}], the weights and a bias, got {}", length + 1,
              model.pinned_info());
    }
    models.push_back({pixels, window,
                      model.slice(0, 0, length).reshape(columns).transpose({1, 0, 2}),
                      model.slice(0, length, length + 1)});
  }
  return models;
}

Terms decompose_hog_detect(const vision::HogDetect& op, Composer& composer, const Terms& inputs) {
  const ImageShape image = expect_image(inputs[0].pinned_info(), only_u8);
  expect(!std::isnan(op.threshold), "threshold", "a number", "NaN");
  expect_between(op.levels, 1, 256, "levels");
  expect(op.scale_step > 1, "scale_step", "a number above 1", op.scale_step);
  expect_between(op.iou_threshold, 0, 1, "iou_threshold");
  expect_between(op.min_distance, 0, HUGE_VAL, "min_distance");
  expect(op.capacity >= 0, "capacity", "0 or more", op.capacity);
  const std::vector<HogModel> models = read_models(op, std::span(inputs).subspan(1));

  CollectWindows collect{{}, op.threshold, op.iou_threshold, op.min_distance, op.capacity};
  Terms maps;
  for (int level = 0; level < op.levels; ++level) {
    const double scale = std::pow(op.scale_step, level);
    const Size2D size{std::llrint(static_cast<double>(image.height) / scale),
                      std::llrint(static_cast<double>(image.width) / scale)};
    const auto in_image = [&](int64_t height, int64_t width) {
      return std::array{
          static_cast<double>(height * image.height) / static_cast<double>(size.height),
          static_cast<double>(width * image.width) / static_cast<double>(size.width)};
    };
    Term blocks;
    for (int index = 0; index < std::ssize(models); ++index) {
      const HogModel& model = models[index];
      if (!fits_in(model.pixels, size)) continue;
      if (!blocks.present()) {
        blocks = (level == 0 ? inputs[0] : inputs[0].apply(vision::Resize{size}))
                     .apply(vision::HogBlocks{op.hog});
      }
      maps.push_back(blocks.apply(ScoreWindows{model.window.stride}, {model.weights, model.bias}));
      collect.maps.push_back({index, in_image(model.pixels.height, model.pixels.width),
                              in_image(model.window.stride.height * op.hog.block_stride.height,
                                       model.window.stride.width * op.hog.block_stride.width)});
    }
  }
  if (maps.empty()) {
    // An image that is too small for any window holds no detection.
    return {Term(composer, Tensor::zeros({DataType::f32, {op.capacity, 6}})),
            Term(composer, Tensor::scalar<int64_t>(0))};
  }
  return terms_of(composer, composer.add(collect, values_of(maps), {}));
}

}  // namespace

Definitions hog_ops() {
  return {
      image_op<vision::HogBlocks, infer_hog_blocks>({"image"}, reads_rows),
      composite<vision::HogDescriptor, decompose_hog_descriptor>({"image"}),
      {internal<ScoreWindows>, {"blocks", "weights", "bias"}, typed<infer_score_windows>},
      {internal<CollectWindows>, {"scores*"}, typed<infer_collect_windows>},
      composite<vision::HogDetect, decompose_hog_detect>({"image", "models*"}),
  };
}

}  // namespace foveal::ops
