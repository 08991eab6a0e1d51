#include "foveal/ops/prepare_image.hpp"

#include <cmath>

#include "foveal/ops/resize.hpp"
#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

// The middle of the image, resized so that it is op.size.
Term fitted(const PrepareImage& op, Term image) {
  const Dims wanted{op.size.height, op.size.width};
  if (op.fit == ImageFit::crop) {
    const auto room = [&](int axis) {
      return static_cast<double>(image.size(axis)) / static_cast<double>(wanted[axis]);
    };
    const double scale = std::min(room(0), room(1)) * op.crop_fraction;
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t kept = std::clamp<int64_t>(
          std::llround(scale * static_cast<double>(wanted[axis])), 1, image.size(axis));
      const int64_t first = (image.size(axis) - kept) / 2;
      image = image.slice(axis, first, first + kept);
    }
  }
  return image.cast(DataType::f32)
      .apply(Resize{
          .shape = {wanted[0], wanted[1], 3}, .antialias = op.antialias, .exclude_outside = true});
}

Terms decompose_prepare_image(const PrepareImage& op, Composer& composer, const Terms& inputs) {
  const TensorInfo given = inputs[0].info();
  const bool pixels = given.type == DataType::u8 || is_float(given.type);
  expect(pixels && given.rank() == 3 && given.shape[2] == 3 && given.elements() > 0, "image",
         "u8 or float [height, width, 3]", given);
  expect(op.size.height > 0 && op.size.width > 0, "size", "sizes above 0",
         Dims{op.size.height, op.size.width});
  expect(op.crop_fraction > 0 && op.crop_fraction <= 1, "crop_fraction", "above 0 and at most 1",
         op.crop_fraction);
  for (const float deviation : op.deviation) {
    expect(std::isnormal(deviation), "deviation", "finite numbers other than 0", deviation);
  }

  const auto per_channel = [&](const std::array<float, 3>& values) {
    return Term(composer, Tensor::view(values.data(), {3}).clone());
  };
  Term image = fitted(op, inputs[0]);
  if (op.channels == ChannelOrder::bgr) image = image.slice(2, -1, INT64_MIN, -1);
  // BT.601's luma.
  if (op.channels == ChannelOrder::gray) {
    image = (image * per_channel({0.299f, 0.587f, 0.114f})).reduce(ReduceKind::sum, {2});
  }
  const int64_t channels = image.size(2);
  image = ((image - per_channel(op.mean).slice(0, 0, channels)) /
           per_channel(op.deviation).slice(0, 0, channels))
              .unsqueeze(0);
  return {op.layout == Layout::nchw ? image.transpose({0, 3, 1, 2}) : image};
}

}  // namespace

Definitions prepare_image_ops() {
  return {composite<PrepareImage, decompose_prepare_image>({"image"})};
}

}  // namespace foveal::ops
