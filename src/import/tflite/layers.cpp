#include <cfloat>
#include <cmath>

#include "foveal/foveal.hpp"
#include "import/tflite/call.hpp"
#include "ops/checks.hpp"
#include "ops/dynamic_quantization.hpp"
#include "ops/sliding_window.hpp"

namespace foveal::tflite {

namespace {

Dims strides_of(const Call& call, int axes = 2) {
  return Dims{call.integer("stride_d"), call.integer("stride_h"), call.integer("stride_w")}.slice(
      3 - axes, 3);
}

Dims dilations_of(const Call& call, int axes) {
  return Dims{call.integer("dilation_d_factor", 1), call.integer("dilation_h_factor", 1),
              call.integer("dilation_w_factor", 1)}
      .slice(3 - axes, 3);
}

// Before and after each axis of the window.
Sizes padding_of(const Call& call, const Sizes& image, const Sizes& window) {
  const int axes = window.rank();
  const Dims strides = strides_of(call, axes);
  const Dims dilations = dilations_of(call, axes);
  expect(image.rank() == axes + 2, "x", axes == 2 ? "four axes" : "five axes", image);
  expect(*std::min_element(strides.begin(), strides.end()) > 0, "strides", "1 or more", strides);
  enum { same, valid };
  Sizes amounts;
  for (int i = 0; i < axes; ++i) {
    const Size span = (window[i] - 1) * dilations[i] + 1;
    const Size total =
        call.integer("padding") == same ? ops::same_padding(image[i + 1], strides[i], span) : 0;
    amounts.insert(amounts.end(), {total / 2, total - total / 2});
  }
  return amounts;
}

// The weights are input 1, and the bias follows both them and x. LiteRT takes no notice of a bias's
// own scale.
void settle_quantization(Call& call, size_t x) {
  const Quantization weights = call.stored(1).quantization();
  if (weights.empty()) return;
  if (is_float(call.stored(x).type())) return call.make_symmetric(1);
  const size_t bias = std::max<size_t>(x, 1) + 1;
  if (!call.stored(bias).present() || !is_integer(call.stored(bias).type())) return;
  std::vector<float> units = weights.scales();
  for (float& unit : units) {
    unit = std::max(unit * call.stored(x).quantization().scale(), FLT_MIN);
  }
  call.reinterpret(bias, weights.is_per_channel()
                             ? Quantization::per_channel(call.stored(bias).rank() - 1, units)
                             : Quantization(units[0], 0));
}

// The weights move before they are dequantized, so that they stay a quantized constant.
Term weights_in_order(Call& call, const Dims& order, size_t x = 0) {
  settle_quantization(call, x);
  ops::expect_rank(call.stored(1).example(), order.size(), "weights");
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
  const int axes = weights.rank() - 2;
  const Convolution op{
      .strides = strides_of(call, axes),
      .padding = Padding(axes),
      .dilations = dilations_of(call, axes),
      .groups = x.pinned_size(axes + 1) / std::max<int64_t>(weights.pinned_size(1), 1),
      .layout = Layout::nhwc};
  return call.activated(product(call, op, x, weights,
                                padding_of(call, x.sizes(), weights.sizes().slice(2, axes + 2))));
}

Terms conv_2d(Call& call) { return {convolved(call, weights_in_order(call, {0, 3, 1, 2}))}; }
Terms conv_3d(Call& call) { return {convolved(call, weights_in_order(call, {4, 3, 0, 1, 2}))}; }
Terms depthwise_conv_2d(Call& call) {
  return {convolved(call, weights_in_order(call, {3, 0, 1, 2}))};
}

Term deconvolved(Call& call, const Term& x, const Term& weights, const Term& bias,
                 const Sizes& result) {
  const int axes = weights.rank() - 2;
  const Deconvolution op{.strides = strides_of(call, axes),
                         .padding = Padding(axes),
                         .dilations = dilations_of(call, axes),
                         .layout = Layout::nhwc};
  Sizes cuts = padding_of(call, result, weights.sizes().slice(2, axes + 2));
  for (int i = 0; i < axes; ++i) {
    const size_t before = 2 * size_t(i);
    const Size full =
        (x.size(i + 1) - 1) * op.strides[i] + (weights.size(i + 2) - 1) * op.dilations[i] + 1;
    cuts[before + 1] = full - cuts[before] - result[i + 1];
  }
  return call.activated(x.apply(op, {Call::as_real(weights), bias}, cuts));
}

// Its inputs are the result's shape, the weights, x and the bias.
template <int Axes>
Terms transpose_conv(Call& call) {
  const Sizes result = call.sizes_in(0);
  const Term weights =
      weights_in_order(call, Axes == 2 ? Dims{3, 0, 1, 2} : Dims{4, 3, 0, 1, 2}, 2);
  return {deconvolved(call, call[2], weights, call[3], result)};
}

// MediaPipe's takes x, the weights and the bias. The result has its declared size, if it has one.
Terms transpose_conv_with_bias(Call& call) {
  const Term weights = weights_in_order(call, {3, 0, 1, 2});
  const Term x = call[0];
  const Shape declared = call.output(0).shape.value_or(Shape());
  const Dims strides = strides_of(call);
  expect(x.rank() == 4, "x", "four axes", x.sizes());
  Sizes result = x.sizes();
  for (const int axis : {1, 2}) {
    const Size last = call.integer("padding") == 0 ? strides[axis - 1] : weights.size(axis + 1);
    result[axis] = declared.size() == 4 && declared[axis] != any_size
                       ? declared[axis]
                       : (x.size(axis) - 1) * strides[axis - 1] + last;
  }
  return {deconvolved(call, x, weights, call[2], result)};
}

Dims window_of(const Call& call) {
  return {call.integer("filter_height"), call.integer("filter_width")};
}

// MediaPipe's indices count within each window. They are floats, and a tenth too large.
Terms max_pool_with_indices(Call& call) {
  const Term x = call[0];
  const Pooling op{.window = window_of(call),
                   .strides = strides_of(call),
                   .padding = Padding(2),
                   .indices = true,
                   .layout = Layout::nhwc};
  const Sizes padding = padding_of(call, x.sizes(), op.window);
  const Terms found = x.apply_all(op, {}, padding);
  const auto starts = [&](int axis) {
    const Term all = ops::positions(call, found[0].size(axis + 1), DataType::i32);
    return all * all.like(Size(op.strides[axis])) - all.like(padding[2 * size_t(axis)]);
  };
  const Term places = found[1].cast(DataType::i32);
  const Term width = places.like(x.size(2));
  const Term window_width = places.like(Size(op.window[1]));
  const Term corners = starts(0).reshape({-1, 1, 1}) * window_width + starts(1).reshape({-1, 1});
  const Term within = places - places / width * (width - window_width) - corners;
  return {call.activated(found[0]), within.cast(DataType::f32) + 0.1};
}

// Each element becomes a window, with zeros but at its index.
Terms max_unpool_windows(Call& call) {
  const Term x = call[0];
  const Dims window = window_of(call);
  expect(x.rank() == 4, "x", "four axes", x.sizes());
  expect(std::min(window[0], window[1]) > 0, "window", "1 or more", window);
  if (window != strides_of(call) || !is_float(call[1].type())) {
    unsupported("unpooling needs MediaPipe's float indices, and windows as large as the strides");
  }
  const auto spread = [](const Term& maps) { return maps.unsqueeze(2).unsqueeze(4); };
  const Term places =
      ops::positions(call, window.product(), call[1].type()).reshape({window[0], 1, window[1], 1});
  return {spread(call[1].apply(UnaryKind::floor))
              .apply(BinaryKind::equal, places)
              .apply(Select{}, {spread(x), x.like(0)})
              .reshape({x.size(0), x.size(1) * window[0], x.size(2) * window[1], x.size(3)})};
}

template <PoolingKind Kind>
Terms pool_2d(Call& call) {
  const Term x = call[0];
  const Dims window = window_of(call);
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
  std::vector<Field> volume =
      window_and({fused_activation, {"dilation_d_factor", Field::integer}, dilation_w, dilation_h});
  volume.insert(volume.begin() + 1, {"stride_d", Field::integer});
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
      {"CONV_3D", conv_3d, Copies::none, volume},
      {"CONV_3D_TRANSPOSE", transpose_conv<3>, Copies::none, volume},
      {"CUSTOM Convolution2DTransposeBias", transpose_conv_with_bias, Copies::none, window_and({})},
      {"CUSTOM MaxPoolingWithArgmax2D", max_pool_with_indices, Copies::none, pool},
      {"CUSTOM MaxUnpooling2D", max_unpool_windows, Copies::none, pool},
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
      {"TRANSPOSE_CONV", transpose_conv<2>, Copies::none, window_and({fused_activation})},
  };
}

}  // namespace foveal::tflite
