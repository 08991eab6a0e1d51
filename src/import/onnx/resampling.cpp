#include <cmath>

#include "core/strides.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/regions.hpp"
#include "foveal/ops/resize.hpp"
#include "foveal/ops/roi_align.hpp"
#include "import/onnx/composites.hpp"
#include "ops/size_options.hpp"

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

constexpr int64_t unit_scale = ops::bits_of(1.0);
// In f32.
constexpr int64_t max_exact_size = 1 << 24;

// The sizes of a Resize, and its scales as the bits of doubles, if it has any.
struct Target {
  Sizes shape;
  Sizes scales = {};

  Term of(Call& call, const Term& x, const Resize& op) const {
    const bool has_kernel =
        x.type() == DataType::f32 || (size_of(x.type()) <= 2 && x.type() != DataType::boolean);
    const bool picks = op.interpolation == Interpolation::nearest;
    if (has_kernel || op.coordinates == CoordinateMode::crop || (!picks && is_float(x.type()))) {
      return by_kernel(x, op);
    }
    // Any other type is resized axis by axis, as f32 positions or weights are.
    Term result = picks ? x : x.cast(DataType::f64);
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Size length = x.size(axis);
      if (length == shape[axis] && (scales.empty() || scales[axis] == unit_scale)) continue;
      if (length > max_exact_size) unsupported("an axis of {} is too long to resize", x.example());
      const Term places = ops::positions(call, length, DataType::f32).unsqueeze(0);
      const Term given =
          picks ? places
                : places.apply(BinaryKind::equal, places.reshape({length, 1})).cast(DataType::f32);
      const Target line{{given.size(0), shape[axis]},
                        scales.empty() ? Sizes() : Sizes{unit_scale, scales[axis]}};
      const Term resized = line.by_kernel(given, op);
      Dims order = identity_order(x.rank());
      std::swap(order[axis], order[x.rank() - 1]);
      result = picks ? result.apply(Gather{axis}, {resized.squeeze(0).cast(DataType::i64)})
                     : matrix_product(result.transpose(order), resized.cast(DataType::f64))
                           .transpose(order);
    }
    return (picks ? result : result.apply(UnaryKind::round)).cast(x.type());
  }

  Term by_kernel(const Term& x, Resize op) const {
    op.shape = Shape::filled(shape.rank(), 0);
    op.scales.resize(scales.size());
    Sizes options = shape;
    options.insert(options.end(), scales.begin(), scales.end());
    return x.apply(op, {}, options);
  }
};

Sizes given_scales(const Call& call) {
  if (call.has("height_scale")) {
    return {unit_scale, unit_scale, ops::bits_of(call.real("height_scale", 1)),
            ops::bits_of(call.real("width_scale", 1))};
  }
  if (!call.has("scales")) return call.reals_in(call.opset() < 11 ? 1 : 2);
  Sizes scales;
  for (const float scale : call.attribute("scales").floats) {
    scales.emplace_back(ops::bits_of(scale));
  }
  return scales;
}

int64_t to_size(double length) {
  expect(length >= 0 && length < 0x1p48, "resized length", "0 to 2^48", length);
  return static_cast<int64_t>(length);
}

// In f32, where a scale such as 0.7 still gives a whole number.
Size scaled_size(Size size, Size scale) {
  const double factor = ops::real_of(scale.known().value_or(0));
  if (factor >= 1 && factor <= max_exact_size && factor == std::floor(factor)) {
    if (const Size whole = size * static_cast<int64_t>(factor); whole <= max_exact_size) {
      return whole;
    }
  }
  return Size::computed("scaled", {size, scale}, [](std::span<const int64_t> pair) {
    return to_size(static_cast<float>(pair[0]) * static_cast<float>(ops::real_of(pair[1])));
  });
}

Target target_of_sizes(const Call& call, const Dims& axes, const Sizes& sizes, const Resize& op) {
  const int keeps_ratio = call.choice<int>(
      "keep_aspect_ratio_policy", {{"stretch", 0}, {"not_larger", -1}, {"not_smaller", 1}});
  Target target{call[0].sizes()};
  Sizes ratios;
  for (int i = 0; i < axes.size(); ++i) {
    ratios.push_back(ops::ratio_in_f32(sizes[i], target.shape[axes[i]]));
  }
  // Positive doubles are in the order of their bits.
  Size common = ratios[0];
  for (const Size ratio : ratios) {
    common = keeps_ratio < 0 ? lesser(common, ratio) : greater(common, ratio);
  }
  // ONNX Runtime finds the nearest pixel with the rounded ratio, even where the sizes are given.
  const bool uses_scales =
      keeps_ratio != 0 || (op.interpolation == Interpolation::nearest && sizes.product() > 0);
  if (uses_scales) target.scales.assign(target.shape.size(), unit_scale);
  for (int i = 0; i < axes.size(); ++i) {
    Size& size = target.shape[axes[i]];
    if (uses_scales) target.scales[axes[i]] = keeps_ratio == 0 ? ratios[i] : common;
    size = keeps_ratio == 0 ? sizes[i] : Size::computed("rounded", {size, common}, [](auto pair) {
      return to_size(
          std::round(static_cast<float>(pair[0]) * static_cast<float>(ops::real_of(pair[1]))));
    });
  }
  return target;
}

// Before opset 11, positions round up along the axes that shrink, and down along the others.
Term old_nearest(Call& call, const Term& x, const Resize& op, Target growing) {
  Target shrinking = growing;
  for (size_t axis = 0; axis < growing.scales.size(); ++axis) {
    const bool grows = growing.scales[axis] >= unit_scale;
    if (grows) shrinking.shape[axis] = x.sizes()[axis];
    (grows ? shrinking : growing).scales[axis] = unit_scale;
  }
  Resize up = op;
  up.rounding = NearestRounding::ceil;
  return growing.of(call, shrinking.shape == x.sizes() ? x : shrinking.of(call, x, up), op);
}

Terms resize(Call& call) {
  Resize op = resize_settings(call);
  const int rank = call[0].rank();
  Dims axes = call.has("axes") ? call.dims("axes") : identity_order(rank);
  for (int64_t& axis : axes) axis = resolve_axis(axis, rank, "axes");

  const Sizes sizes = call.sizes_in(3);
  const Sizes scales = sizes.empty() ? given_scales(call) : Sizes();
  const int given = std::max(sizes.rank(), scales.rank());
  expect(given == axes.size(), "number of scales or sizes", axes.size(), given);
  Target target = sizes.empty() ? Target{call[0].sizes(), Sizes(rank, unit_scale)}
                                : target_of_sizes(call, axes, sizes, op);
  for (int i = 0; i < scales.rank(); ++i) {
    target.scales[axes[i]] = scales[i];
    target.shape[axes[i]] = scaled_size(target.shape[axes[i]], scales[i]);
  }
  if (op.coordinates == CoordinateMode::crop) {
    const std::vector<double> region = call.reals(1);
    expect(std::ssize(region) == 2 * int64_t{axes.size()}, "length of roi", 2 * axes.size(),
           region.size());
    op.region.assign(rank, {0, 1});
    for (int i = 0; i < axes.size(); ++i) op.region[axes[i]] = {region[i], region[i + axes.size()]};
  }
  const bool is_old = call.opset() < 11 && !call.has("nearest_mode");
  return {is_old && op.interpolation == Interpolation::nearest
              ? old_nearest(call, call[0], op, target)
              : target.of(call, call[0], op)};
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

Terms max_roi_pool(Call& call) {
  const Dims size = call.dims("pooled_shape");
  expect(size.size() == 2, "pooled_shape", "a height and a width", size);
  return {call[0].apply(RoiPool{{size[0], size[1]}, call.real("spatial_scale", 1)}, {call[1]})};
}

}  // namespace

Converters resampling_converters() {
  return {
      {"MaxRoiPool", max_roi_pool, "pooled_shape spatial_scale"},
      {"Resize", resize,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
       "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"},
      {"RoiAlign", roi_align,
       "coordinate_transformation_mode mode output_height output_width sampling_ratio "
       "spatial_scale"},
      {"Upsample", resize, "height_scale mode scales width_scale"},
  };
}

}  // namespace foveal::onnx
