#include <cmath>

#include "core/strides.hpp"
#include "foveal/ops/resize.hpp"
#include "foveal/ops/roi_align.hpp"
#include "import/onnx/call.hpp"

namespace foveal::onnx {

namespace {

Resize resize_settings(const Call& call) {
  Resize op;
  op.interpolation = call.choice<Interpolation>("mode", {{"nearest", Interpolation::nearest},
                                                         {"linear", Interpolation::linear},
                                                         {"bilinear", Interpolation::linear},
                                                         {"cubic", Interpolation::cubic}});
  using C = CoordinateMode;
  const auto is_old = [&](std::string_view name) { return call.opset() < 11 && !call.has(name); };
  op.coordinates = is_old("coordinate_transformation_mode")
                       ? C::top_left
                       : call.choice<C>("coordinate_transformation_mode",
                                        {{"half_pixel", C::half_pixel},
                                         {"half_pixel_symmetric", C::half_pixel_symmetric},
                                         {"pytorch_half_pixel", C::pytorch_half_pixel},
                                         {"align_corners", C::align_corners},
                                         {"asymmetric", C::top_left},
                                         {"tf_half_pixel_for_nn", C::half_pixel_unshifted},
                                         {"tf_crop_and_resize", C::crop}});
  using R = NearestRounding;
  op.rounding = is_old("nearest_mode")
                    ? R::floor
                    : call.choice<R>("nearest_mode", {{"round_prefer_floor", R::half_down},
                                                      {"round_prefer_ceil", R::half_up},
                                                      {"floor", R::floor},
                                                      {"ceil", R::ceil}});
  op.antialias = call.flag("antialias");
  op.exclude_outside = call.flag("exclude_outside");
  op.cubic_coefficient = call.real("cubic_coeff_a", -0.75f);
  op.outside_value = call.real("extrapolation_value", 0);
  return op;
}

std::vector<double> given_scales(const Call& call) {
  if (!call.has("scales")) return call.reals(call.opset() < 11 ? 1 : 2);
  const std::vector<float>& scales = call.attribute("scales").floats;
  return {scales.begin(), scales.end()};
}

int64_t to_size(double length) {
  expect(length >= 0 && length < 0x1p48, "resized length", "0 to 2^48", length);
  return static_cast<int64_t>(length);
}

void set_sizes(const Call& call, const Dims& axes, const Dims& sizes, Resize& op) {
  const int keeps_ratio = call.choice<int>(
      "keep_aspect_ratio_policy", {{"stretch", 0}, {"not_larger", -1}, {"not_smaller", 1}});
  std::vector<float> ratios;
  for (int i = 0; i < axes.size(); ++i) {
    ratios.push_back(static_cast<float>(sizes[i]) / static_cast<float>(op.shape[axes[i]]));
  }
  // ONNX Runtime finds the nearest pixel with the rounded ratio, even where the sizes are given.
  const bool uses_scales =
      keeps_ratio != 0 || (op.interpolation == Interpolation::nearest && sizes.product() > 0);
  if (uses_scales) op.scales.assign(op.shape.size(), 1);
  for (int i = 0; i < axes.size(); ++i) {
    const float scale = keeps_ratio < 0   ? *std::min_element(ratios.begin(), ratios.end())
                        : keeps_ratio > 0 ? *std::max_element(ratios.begin(), ratios.end())
                                          : ratios[i];
    int64_t& size = op.shape[axes[i]];
    if (uses_scales) op.scales[axes[i]] = scale;
    size = keeps_ratio == 0 ? sizes[i] : to_size(std::round(scale * static_cast<float>(size)));
  }
}

// Before opset 11, positions round up along the axes that shrink, and down along the others.
Term old_nearest(const Term& x, Resize op) {
  Resize shrinking = op;
  shrinking.rounding = NearestRounding::ceil;
  for (size_t axis = 0; axis < op.scales.size(); ++axis) {
    if (op.scales[axis] >= 1) shrinking.shape[axis] = x.size(axis);
    (op.scales[axis] >= 1 ? shrinking : op).scales[axis] = 1;
  }
  return (shrinking.shape == x.shape() ? x : x.apply(shrinking)).apply(op);
}

Terms resize(Call& call) {
  Resize op = resize_settings(call);
  op.shape = call[0].shape();
  const int rank = op.shape.size();
  Dims axes = call.has("axes") ? call.dims("axes") : identity_order(rank);
  for (int64_t& axis : axes) axis = resolve_axis(axis, rank, "axes");

  const Dims sizes(call.integers(3));
  const std::vector<double> scales = sizes.empty() ? given_scales(call) : std::vector<double>();
  const int64_t given = sizes.empty() ? std::ssize(scales) : sizes.size();
  expect(given == axes.size(), "number of scales or sizes", axes.size(), given);
  if (sizes.empty()) {
    op.scales.assign(rank, 1);
    for (int i = 0; i < axes.size(); ++i) {
      op.scales[axes[i]] = scales[i];
      // In f32, where a scale such as 0.7 still gives a whole number.
      op.shape[axes[i]] =
          to_size(static_cast<float>(op.shape[axes[i]]) * static_cast<float>(scales[i]));
    }
  } else {
    set_sizes(call, axes, sizes, op);
  }
  if (op.coordinates == CoordinateMode::crop) {
    const std::vector<double> region = call.reals(1);
    expect(std::ssize(region) == 2 * int64_t{axes.size()}, "length of roi", 2 * axes.size(),
           region.size());
    op.region.assign(rank, {0, 1});
    for (int i = 0; i < axes.size(); ++i) op.region[axes[i]] = {region[i], region[i + axes.size()]};
  }
  return {call.opset() < 11 && !call.has("nearest_mode") &&
                  op.interpolation == Interpolation::nearest
              ? old_nearest(call[0], op)
              : call[0].apply(op)};
}

Terms roi_align(Call& call) {
  using C = RoiConvention;
  const RoiAlign op{
      .output_size = {call.integer("output_height", 1), call.integer("output_width", 1)},
      .spatial_scale = call.real("spatial_scale", 1),
      .sampling_ratio =
          static_cast<int>(std::clamp<int64_t>(call.integer("sampling_ratio", 0), 0, INT32_MAX)),
      .convention =
          call.opset() < 16 && !call.has("coordinate_transformation_mode")
              ? C::legacy
              : call.choice<C>("coordinate_transformation_mode",
                               {{"half_pixel", C::half_pixel}, {"output_half_pixel", C::legacy}}),
      .mode = call.choice<RoiMode>("mode", {{"avg", RoiMode::average}, {"max", RoiMode::max}})};
  return {call[0].apply(op, {ops::join_along(1, {call[2].cast(DataType::f32).unsqueeze(1),
                                                 call[1].cast(DataType::f32)})})};
}

}  // namespace

Converters resampling_converters() {
  return {
      {"Resize", resize,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
       "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"},
      {"RoiAlign", roi_align,
       "coordinate_transformation_mode mode output_height output_width sampling_ratio "
       "spatial_scale"},
      {"Upsample", resize, "mode scales"},
  };
}

}  // namespace foveal::onnx
