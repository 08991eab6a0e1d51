#include "ops/vision/image.hpp"

#include <cmath>

#include "core/backend.hpp"
#include "foveal/ops/pad.hpp"

namespace foveal::ops {

namespace {

// Coordinates are exact in f32.
constexpr int64_t max_image_side = (1 << 24) - 1;

Terms decompose_add_border(const vision::AddBorder& op, Composer& /*composer*/,
                           const Terms& inputs) {
  expect_image(inputs[0].pinned_info(), result_types);
  expect_border(op.border, op.border_value);
  expect(op.width.size() == 1 || op.width.size() == 2, "width", "one pair or two", op.width.size());
  Padding padding = {op.width.front(), op.width.back(), {0, 0}};
  padding.resize(inputs[0].rank());
  for (const auto& [before, after] : padding) {
    expect(std::min(before, after) >= 0, "width", "0 or more", std::min(before, after));
  }
  constexpr std::array modes = {PadMode::constant, PadMode::edge, PadMode::reflect,
                                PadMode::symmetric};
  return {inputs[0].apply(Pad{padding, modes[static_cast<size_t>(op.border)], op.border_value})};
}

}  // namespace

std::string Types::names() const {
  std::vector<std::string_view> listed;
  for (int bit = 0; bit < 32; ++bit) {
    if (has(static_cast<DataType>(bit))) listed.push_back(to_string(static_cast<DataType>(bit)));
  }
  const std::string_view last = listed.back();
  listed.pop_back();
  return listed.empty() ? std::string(last) : fmt::format("{} or {}", join(listed), last);
}

void expect_type(DataType type, Types types, std::string_view argument) {
  if (!types.has(type)) invalid("{}: expected {}, got {}", argument, types.names(), type);
}

ImageShape expect_image(const TensorInfo& image, Types types, std::string_view argument) {
  if (!types.has(image.type) || image.is_quantized()) {
    invalid("{}: expected {}, got {}", argument, types.names(), image);
  }
  expect(image.rank() == 2 || (image.rank() == 3 && image.shape[2] <= 4), argument,
         "[height, width] or [height, width, 1 to 4 channels]", image);
  expect(image.elements() > 0, argument, "at least one pixel", image);
  if (std::max(image.shape[0], image.shape[1]) > max_image_side) {
    unsupported("{}: expected sides below 2^24, got {}", argument, image);
  }
  return ImageShape(image);
}

ImageShape expect_one_channel(const TensorInfo& image, Types types, std::string_view argument) {
  const ImageShape shape = expect_image(image, types, argument);
  expect(shape.channels == 1, argument, "one channel, as convert_color to gray gives", image);
  return shape;
}

ImageShape expect_mask(const TensorInfo& mask) {
  const ImageShape shape = expect_one_channel(mask, mask_types, "mask");
  if (mask.elements() >= INT32_MAX) unsupported("mask: expected under 2^31 pixels, got {}", mask);
  return shape;
}

void expect_sides(Size2D size, int64_t low, int64_t high, std::string_view argument) {
  if (std::min(size.height, size.width) < low || std::max(size.height, size.width) > high) {
    invalid("{}: expected sides from {} to {}, got {}", argument, low, high, size);
  }
}

void expect_image_size(Size2D size, std::string_view argument) {
  expect_sides(size, 1, max_image_side, argument);
}

void expect_between(double value, double low, double high, std::string_view argument) {
  if (value >= low && value <= high) return;
  if (std::isinf(high)) invalid("{}: expected {} or more, got {}", argument, low, value);
  invalid("{}: expected {} to {}, got {}", argument, low, high, value);
}

void expect_finite(double value, std::string_view argument) {
  expect(std::isfinite(static_cast<float>(value)), argument, "a finite number", value);
}

void expect_border(vision::Border border, double value) {
  expect_enum(border, vision::Border::symmetric, "border");
  expect_finite(value, "border_value");
}

TensorInfo image_like(const TensorInfo& image, DataType type, Size2D size) {
  Shape shape = image.shape;
  shape[0] = size.height;
  shape[1] = size.width;
  return {type, shape};
}

Outputs keypoint_outputs(int64_t capacity) {
  expect(capacity >= 0, "capacity", "0 or more", capacity);
  return {{DataType::keypoint, {capacity}}, {DataType::i64, {}}};
}

Definitions border_ops() { return {composite<vision::AddBorder, decompose_add_border>({"image"})}; }

}  // namespace foveal::ops
