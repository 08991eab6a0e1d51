#include <cfloat>
#include <cmath>

#include "foveal/foveal.hpp"
#include "import/tflite/call.hpp"
#include "ops/checks.hpp"

namespace foveal::tflite {

namespace {

// The first three fields of a window's options: the padding, and the strides across and down.
Dims strides_of(const Call& call) { return {call.integer(2), call.integer(1)}; }

Padding padding_of(const Call& call, const Shape& image, const Dims& window,
                   const Dims& dilations = {1, 1}) {
  const Dims strides = strides_of(call);
  expect(image.size() == 4, "x", "four axes", image);
  expect(std::min(strides[0], strides[1]) > 0, "strides", "1 or more", strides);
  Padding padding(2);
  for (int i = 0; i < 2 && !call.flag(0); ++i) {
    const int64_t span = checked_multiply(window[i] - 1, dilations[i]) + 1;
    const int64_t total = std::max<int64_t>(
        (ceil_div(image[i + 1], strides[i]) - 1) * strides[i] + span - image[i + 1], 0);
    padding[i] = {total / 2, total - total / 2};
  }
  return padding;
}

// The weights are input 1, and the bias follows both them and x. LiteRT takes no notice of a bias's
// own scale, nor, beside a float x, of the weights' zero point and of a type that says unsigned.
void settle_quantization(Call& call, size_t x) {
  const Quantization weights = call.stored(1).info().quantization;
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
    unit = std::max(unit * call.stored(x).info().quantization.scale(), FLT_MIN);
  }
  call.reinterpret(bias, with_scales(call.stored(bias).rank() - 1, units));
}

// The weights move before they are dequantized, so that they stay a quantized constant.
Term weights_in_order(Call& call, const Dims& order, size_t x = 0) {
  settle_quantization(call, x);
  ops::expect_rank(call.stored(1).info(), 4, "weights");
  return Call::as_real(call.stored(1).transpose(order));
}

// The fields from `first` on are the activation, and the dilations across and down.
Term convolved(Call& call, const Term& weights, size_t first) {
  const Term x = call[0];
  const Dims dilations{call.integer(first + 2, 1), call.integer(first + 1, 1)};
  const Convolution op{
      .strides = strides_of(call),
      .padding = padding_of(call, x.shape(), weights.shape().slice(2, 4), dilations),
      .dilations = dilations,
      .groups = x.size(3) / std::max<int64_t>(weights.size(1), 1),
      .layout = Layout::nhwc};
  return call.activated(x.apply(op, {weights, call[2]}), first);
}

Terms conv_2d(Call& call) { return {convolved(call, weights_in_order(call, {0, 3, 1, 2}), 3)}; }
Terms depthwise_conv_2d(Call& call) {
  return {convolved(call, weights_in_order(call, {3, 0, 1, 2}), 4)};
}

// Its inputs are the result's shape, the weights, x and the bias.
Terms transpose_conv(Call& call) {
  const Shape result(call.integers(0));
  const Term weights = weights_in_order(call, {3, 0, 1, 2}, 2);
  const Term x = call[2];
  const Dims strides = strides_of(call);
  Padding cuts = padding_of(call, result, weights.shape().slice(2, 4));
  for (int i = 0; i < 2; ++i) {
    cuts[i].second = checked_multiply(x.size(i + 1) - 1, strides[i]) + weights.size(i + 2) -
                     cuts[i].first - result[i + 1];
  }
  return {call.activated(
      x.apply(Deconvolution{.strides = strides, .padding = cuts, .layout = Layout::nhwc},
              {weights, call[3]}),
      3)};
}

template <PoolingKind Kind>
Terms pool_2d(Call& call) {
  const Term x = call[0];
  const Dims window{call.integer(4), call.integer(3)};
  // TFLite's L2 is the root of the mean.
  const Pooling op{.kind = Kind == PoolingKind::l2 ? PoolingKind::average : Kind,
                   .window = window,
                   .strides = strides_of(call),
                   .padding = padding_of(call, x.shape(), window),
                   .layout = Layout::nhwc};
  return {call.activated(Kind == PoolingKind::l2
                             ? x.widened().apply(UnaryKind::square).apply(op).apply(UnaryKind::sqrt)
                             : x.apply(op),
                         5)};
}

Terms fully_connected_layer(Call& call) {
  if (call.flag(1)) unsupported("shuffled weights are not supported");
  settle_quantization(call, 0);
  const Term weights = call[1];
  const Term x = call.flag(2) ? call[0] : call[0].reshape({-1, weights.size(-1)});
  return {call.activated(x.apply(MatMul{.transpose_b = true}, {weights, call[2]}), 0)};
}

Terms batch_matmul(Call& call) {
  return {call[0].apply(MatMul{call.flag(0), call.flag(1)}, {call[1]})};
}

Terms softmax_layer(Call& call) {
  return {call[0].apply(Softmax{.beta = static_cast<float>(call.real(0))})};
}
Terms log_softmax_layer(Call& call) { return {call[0].apply(Softmax{.log = true})}; }
Terms l2_normalization(Call& call) { return {call.activated(call[0].apply(L2Normalize{}), 0)}; }

Terms local_response_normalization(Call& call) {
  const auto real = [&](size_t field) { return static_cast<float>(call.real(field)); };
  return {call[0].apply(
      LocalResponseNorm{2 * int64_t{call.integer(0)} + 1, real(2), real(3), real(1), {-1}, false})};
}

// The fields from `First` on say whether corners align, and whether pixels have centres.
template <Interpolation Kind, size_t First>
Terms resize_image(Call& call) {
  const Term x = call[0];
  const std::vector<int64_t> size = call.integers(1);
  expect(size.size() == 2, "size", "a height and a width", join(size));
  const bool corners = call.flag(First);
  const bool centres = call.flag(First + 1);
  Resize op{.shape = {x.size(0), size[0], size[1], x.size(3)}, .interpolation = Kind};
  if (Kind == Interpolation::linear) {
    op.coordinates = corners   ? CoordinateMode::align_corners
                     : centres ? CoordinateMode::half_pixel
                               : CoordinateMode::top_left;
    return {x.apply(op)};
  }
  op.coordinates = centres ? CoordinateMode::half_pixel_unshifted : CoordinateMode::top_left;
  op.rounding = corners ? NearestRounding::half_up : NearestRounding::floor;
  op.steps = {1, 1, 1, 1};
  for (const int axis : {1, 2}) {
    const int64_t spared = corners && op.shape[axis] > 1 ? 1 : 0;
    op.steps[axis] = static_cast<float>(x.size(axis) - spared) /
                     static_cast<float>(std::max<int64_t>(op.shape[axis] - spared, 1));
  }
  return {x.apply(op)};
}

}  // namespace

Terms detection_post_process(Call& call) {
  const auto count = [&](const char* name, std::optional<double> fallback = {}) {
    const double value = call.named(name, fallback);
    expect(value >= 0 && value <= INT32_MAX, name, "a count", value);
    return static_cast<int64_t>(value);
  };
  const auto real = [&](const char* name) { return static_cast<float>(call.named(name)); };
  const DetectionPostProcess op{
      count("num_classes"),
      count("max_detections"),
      real("nms_score_threshold"),
      real("nms_iou_threshold"),
      {real("y_scale"), real("x_scale"), real("h_scale"), real("w_scale")},
      call.named("use_regular_nms", 0) != 0,
      count("detections_per_class", 100),
      count("max_classes_per_detection")};
  return call[0].apply_all(op, {call[1], call[2]});
}

Converters layer_converters() {
  return {
      {1, pool_2d<PoolingKind::average>, "biiiib", Copies::first},  // AVERAGE_POOL_2D
      {3, conv_2d, "biibii"},                                       // CONV_2D
      {4, depthwise_conv_2d, "bii-bii"},                            // DEPTHWISE_CONV_2D
      {9, fully_connected_layer, "bbb"},                            // FULLY_CONNECTED
      {11, l2_normalization, "b"},                                  // L2_NORMALIZATION
      {12, pool_2d<PoolingKind::l2>, "biiiib"},                     // L2_POOL_2D
      {13, local_response_normalization, "ifff"},                   // LOCAL_RESPONSE_NORMALIZATION
      {17, pool_2d<PoolingKind::max>, "biiiib", Copies::first},     // MAX_POOL_2D
      {23, resize_image<Interpolation::linear, 2>, "--bb", Copies::first},  // RESIZE_BILINEAR
      {25, softmax_layer, "f"},                                             // SOFTMAX
      {50, log_softmax_layer},                                              // LOG_SOFTMAX
      {67, transpose_conv, "biib"},                                         // TRANSPOSE_CONV
      {97, resize_image<Interpolation::nearest, 0>, "bb",
       Copies::first},            // RESIZE_NEAREST_NEIGHBOR
      {126, batch_matmul, "bb"},  // BATCH_MATMUL
  };
}

}  // namespace foveal::tflite
