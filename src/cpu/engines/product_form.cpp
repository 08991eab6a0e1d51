#include "cpu/engines/product_form.hpp"

#include <numeric>

#include "cpu/engines/convolution_setup.hpp"
#include "cpu/staging.hpp"
#include "ops/dynamic_quantization.hpp"
#include "ops/quantized.hpp"

namespace foveal::cpu {

namespace {

// A 1×1 convolution need not know where rows end, and bands can then have any size. Its images run
// on too, if they do in the input and in the results.
void flatten_if_pointwise(ops::MapView& x, ops::SlidingWindow& axes,
                          std::initializer_list<ops::MapView*> results, bool joins_images) {
  const auto moves_by_one = [](const ops::SlidingAxis& axis) {
    return axis.window == 1 && axis.input == axis.output && !axis.is_padded();
  };
  if (!std::all_of(axes.begin(), axes.end(), moves_by_one) || !x.has_even_pixels()) return;
  int64_t pixels = x.pixels();
  const auto runs_on = [&](const ops::MapView* map) {
    return map->batch_stride == pixels * map->pixel_stride();
  };
  if (joins_images && runs_on(&x) && std::all_of(results.begin(), results.end(), runs_on)) {
    pixels *= std::exchange(x.batch, 1);
  }
  x.stride[1] = x.pixel_stride();
  for (ops::MapView* map : results) map->stride[1] = map->pixel_stride();
  axes = {{{}, {pixels, pixels}, {}}};
}

// `axis` is of the convolution that the deconvolution undoes. It becomes the window over the input
// that holds the taps of every phase.
std::vector<AxisPhase> split_into_phases(ops::SlidingAxis& axis) {
  const int64_t shared = std::gcd(axis.stride, axis.dilation);
  const int64_t period = axis.stride / shared;
  std::vector<AxisPhase> phases;
  Window reach{INT64_MAX, INT64_MIN};
  for (int64_t first = 0; first < std::min(axis.stride, axis.input); ++first) {
    AxisPhase& phase = phases.emplace_back(
        AxisPhase{first, ceil_div(axis.input - first, axis.stride), 0, 0, axis.dilation / shared});
    phase.tap_step = -period;
    for (int64_t tap = axis.window - 1; tap >= std::max<int64_t>(axis.window - period, 0); --tap) {
      const int64_t distance = first + axis.before - tap * axis.dilation;
      if (distance % axis.stride != 0) continue;
      phase.taps = tap / period + 1;
      phase.position = distance / axis.stride;
      phase.first_tap = tap;
      reach = {std::min(reach.begin, phase.position),
               std::max(reach.end, phase.position + (phase.taps - 1) * phase.spacing + 1)};
    }
  }
  if (reach.begin > reach.end) reach = {0, 1};
  for (AxisPhase& phase : phases) phase.position -= reach.begin;
  axis = {.input = axis.output,
          .output = phases[0].outputs,
          .window = reach.size(),
          .before = -reach.begin};
  return phases;
}

}  // namespace

ProductForm::ProductForm(Request& request) {
  const Op& op = ops::wrapped(request.op);
  if (const auto* matmul = op.as<MatMul>()) {
    describe(*matmul, request);
  } else if (const auto* convolution = op.as<Convolution>()) {
    describe(*convolution, request);
  } else {
    describe(*op.as<Deconvolution>(), request);
  }
}

void ProductForm::describe(const Convolution& op, Request& request) {
  axes = ops::sliding_window(op, request.inputs);
  x = {request.inputs[in::x], op.layout};
  groups = op.groups;
  const auto even = [&](Argument& map) { return want_even_pixels(map, op.layout, map.type); };
  ops::MapView result = even(request.outputs[0]);
  ops::MapView added = request.has(in::residual) ? even(request.inputs[in::residual]) : result;
  // Each image may be quantized in its own way.
  flatten_if_pointwise(x, axes, {&result, &added}, request.op.as<ops::DynamicProduct>() == nullptr);
  Phase& phase = phases.emplace_back();
  for (size_t i = 0; i < axes.size(); ++i) {
    ops::SlidingAxis& axis = axes[i];
    // What a window of one pixel skips need not be seen at all.
    if (axis.window == 1 && !axis.is_padded()) {
      x.stride[i] *= axis.output > 1 ? axis.stride : 1;
      axis = {axis.output, axis.output};
    }
    phase[i] = {.outputs = axis.output, .taps = axis.window, .spacing = axis.dilation};
  }
  describe_maps(request, result, added);

  want_dense(request.inputs[in::weights]);
  weights.channel_stride = tap_count(phase);
  weights.column_stride = group_inputs() * weights.channel_stride;
  weights.group_stride = group_columns * weights.column_stride;
}

void ProductForm::describe(const Deconvolution& op, Request& request) {
  axes = ops::sliding_window(op, request.inputs);
  x = {request.inputs[in::x], op.layout};
  groups = op.groups;
  const ops::MapView result =
      want_channels_last(request.outputs[0], op.layout, request.outputs[0].type);
  describe_maps(request, result, result);

  // As [input][tap][output].
  Argument& given = request.inputs[in::weights];
  want_order(given, channels_last_order(given.rank()));
  weights.column_stride = 1;
  weights.channel_stride = ops::tap_count(axes) * group_columns;
  weights.group_stride = group_inputs() * weights.channel_stride;
  weights.tap_strides = {axes[1].window * axes[2].window * group_columns,
                         axes[2].window * group_columns, group_columns};

  phase_strides = {axes[0].stride, axes[1].stride, axes[2].stride};
  const std::array along = {split_into_phases(axes[0]), split_into_phases(axes[1]),
                            split_into_phases(axes[2])};
  for (const AxisPhase& d : along[0]) {
    for (const AxisPhase& h : along[1]) {
      for (const AxisPhase& w : along[2]) phases.push_back({d, h, w});
    }
  }
}

void ProductForm::describe_maps(Request& request, const ops::MapView& result,
                                const ops::MapView& added) {
  group_columns = result.channels / groups;
  images =
      Nest({x.batch}, {{result.batch_stride}, {x.batch_stride}, {0}, {0}, {added.batch_stride}});
  out = {request.outputs[0].type, result.stride};
  if (request.has(in::residual)) {
    residual = {request.inputs[in::residual].type, added.stride, 1, in::residual,
                Operands::residual};
  }
  if (request.has(in::bias)) {
    want_dense(request.inputs[in::bias]);
    bias = {request.inputs[in::bias].type, {}, 1, in::bias, Operands::bias};
  }
}

void ProductForm::describe(const MatMul& op, Request& request) {
  Argument& left = request.inputs[in::x];
  Argument& right = request.inputs[in::weights];
  Argument& result = request.outputs[0];
  if (right.rank() == 1 || right.strides.end()[-2] != 1) {
    want_contiguous_axis(right, right.rank() - 1);
  }
  if (right.rank() > 1) want_contiguous_axis(result, result.rank() - 1);
  if (is_integer(result.type) && request.has(in::residual)) {
    want_contiguous_axis(request.inputs[in::residual], result.rank() - 1);
  }

  const auto as_result = [&](const TensorInfo& info) {
    return ops::result_matrix(info, result.shape, left, right);
  };
  const TensorInfo a = ops::left_matrix(op, left);
  const TensorInfo b = ops::right_matrix(op, right);
  const TensorInfo product = as_result(result);
  const auto addend = [&](size_t input) {
    return as_result(request.has(input) ? request.inputs[input] : TensorInfo());
  };
  const TensorInfo biases = addend(in::bias);
  const TensorInfo added = addend(in::residual);
  const ops::MatMulLines lines(a, b, product, biases, added);

  x.channels = a.shape.back();
  x.channel_stride = a.strides.back();
  x.stride[1] = lines.rows.strides[Operands::left];
  axes = {{{}, {lines.rows.size, lines.rows.size}, {}}};
  phases = {{{{}, {.outputs = lines.rows.size}, {}}}};
  images = lines.batch;
  group_columns = product.shape.back();
  const auto view = [&](const TensorInfo& info, size_t input, size_t operand) {
    return ResultView{info.type,
                      {0, lines.rows.strides[operand], 0},
                      group_columns == 1 ? 1 : info.strides.back(),
                      input,
                      operand};
  };
  out = view(product, 0, Operands::result);
  bias = view(biases, in::bias, Operands::bias);
  residual = view(added, in::residual, Operands::residual);
  // Such as an attention mask.
  if (bias.stride[1] != 0 && op.beta == 1 && !residual.present()) std::swap(bias, residual);
  weights = {lines.matrices, 0, group_columns == 1 ? 1 : b.strides.back(), b.strides.end()[-2]};
  alpha = op.alpha;
  beta = op.beta;
}

}  // namespace foveal::cpu
