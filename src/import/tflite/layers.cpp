#include <cfloat>
#include <cmath>

#include "foveal/foveal.hpp"
#include "import/tflite/call.hpp"
#include "ops/checks.hpp"
#include "ops/dynamic_quantization.hpp"
#include "ops/sliding_window.hpp"

namespace foveal::tflite {

namespace {

Dims strides_of(const Call& call) { return {call.integer("stride_h"), call.integer("stride_w")}; }

// Before and after the rows, and then the columns.
Sizes padding_of(const Call& call, const Sizes& image, const Sizes& window,
                 const Dims& dilations = {1, 1}) {
  const Dims strides = strides_of(call);
  expect(image.size() == 4, "x", "four axes", image);
  expect(std::min(strides[0], strides[1]) > 0, "strides", "1 or more", strides);
  enum { same, valid };
  Sizes amounts;
  for (int i = 0; i < 2; ++i) {
    const Size span = (window[i] - 1) * dilations[i] + 1;
    const Size total =
        call.integer("padding") == same ? ops::same_padding(image[i + 1], strides[i], span) : 0;
    amounts.insert(amounts.end(), {total / 2, total - total / 2});
  }
  return amounts;
}

// The weights are input 1, and the bias follows both them and x. LiteRT takes no notice of a bias's
// own scale, nor, beside a float x, of the weights' zero point and of a type that says unsigned.
void settle_quantization(Call& call, size_t x) {
  const Quantization weights = call.stored(1).quantization();
  if (weights.empty()) return;
  const auto with_scales = [&](int axis, const std::vector<float>& scales) {
    return weights.is_per_channel() ? Quantization::per_channel(axis, scales)
                                    : Quantization(scales[0], 0);
  };
  if (is_float(call.stored(x).type())) {
    if (call.stored(1).type() == DataType::u8) call.make_signed(1);
    return call.reinterpret(1, with_scales(weights.axis(), weights.scales()));
  }
  const size_t bias = std::max<size_t>(x, 1) + 1;
  if (!call.stored(bias).present() || !is_integer(call.stored(bias).type())) return;
  std::vector<float> units = weights.scales();
  for (float& unit : units) {
    unit = std::max(unit * call.stored(x).quantization().scale(), FLT_MIN);
  }
  call.reinterpret(bias, with_scales(call.stored(bias).rank() - 1, units));
}

// The weights move before they are dequantized, so that they stay a quantized constant.
Term weights_in_order(Call& call, const Dims& order, size_t x = 0) {
  settle_quantization(call, x);
  ops::expect_rank(call.stored(1).example(), 4, "weights");
  return call.stored(1).transpose(order);
}

// Beside 8-bit weights, a float x is quantized as the model runs: each image or row by its own
// range, as LiteRT does. A depthwise layer would gain nothing by that.
Term product(Call& call, const Op& op, const Term& x, const Term& stored,
             const Sizes& options = {}) {
  const bool is_dynamic = call.stored(0).type() == DataType::f32 &&
                          ops::suits_dynamic_product(op, stored.example()) &&
                          (op.as<MatMul>() != nullptr || op.as<Convolution>()->groups == 1);
  return is_dynamic ? x.apply(ops::DynamicProduct{op, true}, {stored, call[2]}, options)
                    : x.apply(op, {Call::as_real(stored), call[2]}, options);
}

Term convolved(Call& call, const Term& weights) {
  const Term x = call[0];
  const Dims dilations{call.integer("dilation_h_factor", 1), call.integer("dilation_w_factor", 1)};
  const Convolution op{.strides = strides_of(call),
                       .padding = Padding(2),
                       .dilations = dilations,
                       .groups = x.pinned_size(3) / std::max<int64_t>(weights.pinned_size(1), 1),
                       .layout = Layout::nhwc};
  return call.activated(product(
      call, op, x, weights, padding_of(call, x.sizes(), weights.sizes().slice(2, 4), dilations)));
}

Terms conv_2d(Call& call) { return {convolved(call, weights_in_order(call, {0, 3, 1, 2}))}; }
Terms depthwise_conv_2d(Call& call) {
  return {convolved(call, weights_in_order(call, {3, 0, 1, 2}))};
}

// Its inputs are the result's shape, the weights, x and the bias.
Terms transpose_conv(Call& call) {
  const Sizes result = call.sizes_in(0);
  const Term weights = Call::as_real(weights_in_order(call, {3, 0, 1, 2}, 2));
  const Term x = call[2];
  const Dims strides = strides_of(call);
  Sizes cuts = padding_of(call, result, weights.sizes().slice(2, 4));
  for (int i = 0; i < 2; ++i) {
    const size_t before = 2 * size_t(i);
    cuts[before + 1] =
        (x.size(i + 1) - 1) * strides[i] + weights.size(i + 2) - cuts[before] - result[i + 1];
  }
  return {call.activated(
      x.apply(Deconvolution{.strides = strides, .padding = Padding(2), .layout = Layout::nhwc},
              {weights, call[3]}, cuts))};
}

template <PoolingKind Kind>
Terms pool_2d(Call& call) {
  const Term x = call[0];
  const Dims window{call.integer("filter_height"), call.integer("filter_width")};
  // TFLite's L2 is the root of the mean.
  const Pooling op{.kind = Kind == PoolingKind::l2 ? PoolingKind::average : Kind,
                   .window = window,
                   .strides = strides_of(call),
                   .padding = Padding(2),
                   .layout = Layout::nhwc};
  const Term terms = Kind == PoolingKind::l2 ? x.widened().apply(UnaryKind::square) : x;
  const Term result = terms.apply(op, {}, padding_of(call, x.sizes(), window));
  return {call.activated(Kind == PoolingKind::l2 ? result.apply(UnaryKind::sqrt) : result)};
}

Terms fully_connected_layer(Call& call) {
  if (call.flag("weights_format")) unsupported("shuffled weights are not supported");
  settle_quantization(call, 0);
  const Term weights = call.stored(1);
  const Term x = call.flag("keep_num_dims") ? call[0] : call[0].reshape({-1, weights.size(-1)});
  return {call.activated(product(call, MatMul{.transpose_b = true}, x, weights))};
}

Terms batch_matmul(Call& call) {
  return {call[0].apply(
      MatMul{.transpose_a = call.flag("adj_x"), .transpose_b = call.flag("adj_y")}, {call[1]})};
}

Terms softmax_layer(Call& call) { return {call[0].apply(Softmax{.beta = call.real("beta")})}; }
Terms log_softmax_layer(Call& call) { return {call[0].apply(Softmax{.log = true})}; }
Terms l2_normalization(Call& call) { return {call.activated(call[0].apply(L2Normalize{}))}; }

Terms local_response_normalization(Call& call) {
  return {call[0].apply(LocalResponseNorm{2 * int64_t{call.integer("radius")} + 1,
                                          call.real("alpha"),
                                          call.real("beta"),
                                          call.real("bias"),
                                          {-1},
                                          false})};
}

template <Interpolation Kind>
Terms resize_image(Call& call) {
  const Term x = call[0];
  const Sizes size = call.sizes_in(1);
  expect(size.size() == 2, "size", "a height and a width", join(size));
  const bool corners = call.flag("align_corners");
  const bool centres = call.flag("half_pixel_centers");
  Sizes options = {x.size(0), size[0], size[1], x.size(3)};
  Resize op{.shape = Shape::filled(4, 0), .interpolation = Kind};
  if (Kind == Interpolation::linear) {
    op.coordinates = corners   ? CoordinateMode::align_corners
                     : centres ? CoordinateMode::half_pixel
                               : CoordinateMode::top_left;
    return {x.apply(op, {}, options)};
  }
  op.coordinates = centres ? CoordinateMode::half_pixel_unshifted : CoordinateMode::top_left;
  op.rounding = corners ? NearestRounding::half_up : NearestRounding::floor;
  op.steps.resize(4);
  for (int axis = 0; axis < 4; ++axis) {
    const Size spared = corners && options[axis] > 1 ? 1 : 0;
    options.push_back(axis % 3 == 0 ? ops::bits_of(1.0)
                                    : ops::ratio_in_f32(x.size(axis) - spared,
                                                        greater(options[axis] - spared, 1)));
  }
  return {x.apply(op, {}, options)};
}

Terms post_process_detections(Call& call) {
  const auto count = [&](const char* name, std::optional<double> fallback = {}) {
    const double value = call.option(name, fallback);
    expect(value >= 0 && value <= INT32_MAX, name, "a count", value);
    return static_cast<int64_t>(value);
  };
  const auto real = [&](const char* name) { return static_cast<float>(call.option(name)); };
  const DetectionPostProcess op{
      count("num_classes"),
      count("max_detections"),
      real("nms_score_threshold"),
      real("nms_iou_threshold"),
      {real("y_scale"), real("x_scale"), real("h_scale"), real("w_scale")},
      call.option("use_regular_nms", 0) != 0,
      count("detections_per_class", 100),
      count("max_classes_per_detection")};
  return call[0].apply_all(op, {call[1], call[2]});
}

}  // namespace

Converters layer_converters() {
  const auto window_and = [](const std::vector<Field>& rest) {
    std::vector<Field> all = {
        {"padding", Field::byte}, {"stride_w", Field::integer}, {"stride_h", Field::integer}};
    for (const Field& field : rest) all.push_back(field);
    return all;
  };
  const std::vector<Field> pool = window_and(
      {{"filter_width", Field::integer}, {"filter_height", Field::integer}, fused_activation});
  const Field dilation_w{"dilation_w_factor", Field::integer};
  const Field dilation_h{"dilation_h_factor", Field::integer};
  const Field corners{"align_corners", Field::byte};
  const Field centres{"half_pixel_centers", Field::byte};
  const Field beta{"beta", Field::real};
  return {
      {"AVERAGE_POOL_2D", pool_2d<PoolingKind::average>, Copies::first, pool},
      {"BATCH_MATMUL",
       batch_matmul,
       Copies::none,
       {{"adj_x", Field::byte}, {"adj_y", Field::byte}}},
      {"CONV_2D", conv_2d, Copies::none, window_and({fused_activation, dilation_w, dilation_h})},
      {"CUSTOM TFLite_Detection_PostProcess", post_process_detections},
      {"DEPTHWISE_CONV_2D", depthwise_conv_2d, Copies::none,
       window_and({{"depth_multiplier", Field::unread}, fused_activation, dilation_w, dilation_h})},
      {"FULLY_CONNECTED",
       fully_connected_layer,
       Copies::none,
       {fused_activation, {"weights_format", Field::byte}, {"keep_num_dims", Field::byte}}},
      {"L2_NORMALIZATION", l2_normalization, Copies::none, {fused_activation}},
      {"L2_POOL_2D", pool_2d<PoolingKind::l2>, Copies::none, pool},
      {"LOCAL_RESPONSE_NORMALIZATION",
       local_response_normalization,
       Copies::none,
       {{"radius", Field::integer}, {"bias", Field::real}, {"alpha", Field::real}, beta}},
      {"LOG_SOFTMAX", log_softmax_layer},
      {"MAX_POOL_2D", pool_2d<PoolingKind::max>, Copies::first, pool},
      {"RESIZE_BILINEAR",
       resize_image<Interpolation::linear>,
       Copies::first,
       {{"new_height", Field::unread}, {"new_width", Field::unread}, corners, centres}},
      {"RESIZE_NEAREST_NEIGHBOR",
       resize_image<Interpolation::nearest>,
       Copies::first,
       {corners, centres}},
      {"SOFTMAX", softmax_layer, Copies::none, {beta}},
      {"TRANSPOSE_CONV", transpose_conv, Copies::none, window_and({fused_activation})},
  };
}

}  // namespace foveal::tflite
