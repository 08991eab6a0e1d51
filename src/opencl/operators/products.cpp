#include <numeric>

#include "foveal/ops/convolution.hpp"
#include "foveal/ops/matmul.hpp"
#include "opencl/engines/contraction.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/families.hpp"
#include "ops/convolution.hpp"
#include "ops/matmul.hpp"
#include "tables/integers.hpp"

namespace foveal::opencl {
namespace {

bool has_bytes(const Recorder& recorder) {
  return recorder.request().op.as<Quantized>() != nullptr;
}

// Leaves the first group's channels in the maps, and a batch for each group.
void split_groups(Contraction& work, int64_t groups) {
  const int64_t channels = work.x.shape[1] / groups;
  const int64_t filters = work.out.shape[1] / groups;
  work.batches.clear();
  for (int64_t group = 0; group < groups; ++group) {
    work.batches.push_back(
        {group * channels * work.x.strides[1], group * filters * work.out.strides[1],
         work.residual.present() ? group * filters * work.residual.strides[1] : 0, 0, group,
         group * filters});
  }
  work.x = work.x.sliced(1, 0, channels);
  work.out = work.out.sliced(1, 0, filters);
  if (work.residual.present()) work.residual = work.residual.sliced(1, 0, filters);
}

// The weights' first axis holds the groups.
Filters grouped_filters(const Array& weights, int64_t groups) {
  const Array all = weights.as_maps(Layout::nchw);
  Filters filters{all.sliced(0, 0, all.shape[0] / groups), {}};
  for (int64_t group = 0; group < groups; ++group) {
    filters.starts.push_back(group * filters.first.shape[0] * all.strides[0]);
  }
  return filters;
}

void record_convolution(Recorder& recorder, const Convolution& op) {
  namespace in = ops::convolution_input;
  const Array x = recorder.input(in::x);
  Contraction work{.x = x.as_maps(op.layout),
                   .weights = packed_weights(
                       recorder, in::weights, fmt::format("filters {}", op.groups), x.type,
                       [&](const Array& weights) { return grouped_filters(weights, op.groups); }),
                   .out = recorder.output().as_maps(op.layout),
                   .residual = recorder.input(in::residual).as_maps(op.layout),
                   .window = ops::sliding_window(op, recorder.request().inputs),
                   .epilogue = has_bytes(recorder) ? Epilogue::of_bytes(recorder, true)
                                                   : Epilogue{{op.activation},
                                                              plain_floats(recorder, in::scale),
                                                              plain_floats(recorder, in::bias)}};
  split_groups(work, op.groups);
  contract(recorder, work);
}

// The outputs of a deconvolution that are a stride apart use the same taps, and so are a
// convolution.
struct OutputPhase {
  int64_t first_tap = 0;
  int64_t tap_step;
  ops::SlidingAxis window;

  OutputPhase(const ops::SlidingAxis& axis, int64_t first_output)
      : tap_step(axis.stride / std::gcd(axis.stride, axis.dilation)) {
    const auto position = [&] { return first_output + axis.before - first_tap * axis.dilation; };
    while (first_tap < axis.window && position() % axis.stride != 0) ++first_tap;
    const int64_t taps = ceil_div(axis.window - first_tap, tap_step);
    window = {axis.output,
              ceil_div(axis.input - first_output, axis.stride),
              taps,
              1,
              -axis.dilation * tap_step / axis.stride,
              taps > 0 ? -position() / axis.stride : 0};
  }
};

void record_deconvolution(Recorder& recorder, const Deconvolution& op) {
  const ops::SlidingWindow axes = ops::sliding_window(op, recorder.request().inputs);
  const Array x = recorder.input(0).as_maps(op.layout);
  const Epilogue epilogue = has_bytes(recorder)
                                ? Epilogue::of_bytes(recorder, true)
                                : Epilogue{{op.activation}, {}, plain_floats(recorder, 2)};
  const auto count = [&](int i) { return std::min(axes[i].stride, axes[i].input); };
  for (int64_t number = 0; number < count(0) * count(1) * count(2); ++number) {
    const Dims firsts = {number / count(2) / count(1), number / count(2) % count(1),
                         number % count(2)};
    const std::array phases = {OutputPhase(axes[0], firsts[0]), OutputPhase(axes[1], firsts[1]),
                               OutputPhase(axes[2], firsts[2])};
    Contraction work{.x = x, .out = recorder.output().as_maps(op.layout), .epilogue = epilogue};
    Dims taps;
    for (int i = 0; i < 3; ++i) {
      work.window[i] = phases[i].window;
      work.out = work.out.stepped(2 + i, firsts[i], axes[i].stride);
      taps.push_back(phases[i].first_tap);
      taps.push_back(phases[i].tap_step);
    }
    work.weights = packed_weights(recorder, 1, fmt::format("phase {} {}", op.groups, taps), x.type,
                                  [&](const Array& weights) {
                                    Filters filters = grouped_filters(weights, op.groups);
                                    filters.first = filters.first.permuted({1, 0, 2, 3, 4});
                                    for (int i = 0; i < 3; ++i) {
                                      filters.first = filters.first.stepped(
                                          2 + i, phases[i].first_tap, phases[i].tap_step);
                                    }
                                    return filters;
                                  });
    split_groups(work, op.groups);
    contract(recorder, work);
  }
}

Filters matrix_filters(const MatMul& op, const Array& b) {
  const TensorInfo matrices = ops::right_matrix(op, b);
  const int leading = matrices.rank() - 2;
  Filters filters{b.with_axes({matrices.shape[leading + 1], matrices.shape[leading], 1, 1, 1},
                              {matrices.strides[leading + 1], matrices.strides[leading], 0, 0, 0}),
                  {}};
  const Shape shape = matrices.shape.slice(0, leading);
  const Nest nest(shape,
                  {TensorInfo(DataType::f32, shape).strides, matrices.strides.slice(0, leading)});
  for (int64_t i = 0; i < nest.iterations(); ++i) filters.starts.push_back(nest.offsets(i)[1]);
  return filters;
}

void record_matmul(Recorder& recorder, const MatMul& op) {
  namespace in = ops::matmul_input;
  using Lines = ops::MatMulLines;
  const std::vector<Argument>& inputs = recorder.request().inputs;
  const Array a = recorder.input(in::a).stored();
  const Array out = recorder.output().stored();
  const bool has_bias = !has_bytes(recorder) && inputs[in::bias].present();
  const bool has_bias_list = has_bias && inputs[in::b].rank() > 1 && inputs[in::bias].rank() > 0 &&
                             inputs[in::bias].elements() == out.shape.back() &&
                             inputs[in::bias].shape.back() == out.shape.back();
  const Array addend = has_bias && !has_bias_list ? recorder.input(in::bias) : Array();
  const Array residual = recorder.input(in::residual);

  const auto matrix = [&](const Array& array) {
    return ops::result_matrix(array.present() ? array : out, out.shape, a, inputs[in::b]);
  };
  const TensorInfo left = ops::left_matrix(op, a);
  const Lines lines(left, ops::right_matrix(op, inputs[in::b]), matrix(out), matrix(addend),
                    matrix(residual));
  const auto map = [&](const Array& array, const TensorInfo& form, size_t operand) {
    return as_row_of_pixels(array.with_axes({lines.rows.size, form.shape.back()},
                                            {lines.rows.strides[operand], form.strides.back()}));
  };
  Contraction work{
      .x = map(a, left, Lines::left),
      .weights = packed_weights(recorder, in::b, op.transpose_b ? "rows" : "columns", a.type,
                                [&](const Array& b) { return matrix_filters(op, b); }),
      .out = map(out, matrix(out), Lines::result),
      .residual = map(residual, matrix(residual), Lines::residual),
      .addend = map(addend, matrix(addend), Lines::bias),
      .epilogue = has_bytes(recorder)
                      ? Epilogue::of_bytes(recorder, true)
                      : Epilogue{{op.activation, op.alpha, op.beta},
                                 {},
                                 has_bias_list ? plain_floats(recorder, in::bias) : Array()},
      .batches = {}};
  for (int64_t i = 0; i < lines.batch.iterations(); ++i) {
    const Nest::Offsets at = lines.batch.offsets(i);
    work.batches.push_back({at[Lines::left], at[Lines::result], at[Lines::residual],
                            at[Lines::bias], at[Lines::matrix]});
  }
  contract(recorder, work);
}

}  // namespace

Implementations product_implementations() {
  return {recorded<Convolution, record_convolution>("gemm"),
          recorded<Deconvolution, record_deconvolution>("gemm"),
          recorded<MatMul, record_matmul>("gemm"),
          recorded_quantized<Convolution, record_convolution, is_byte_product>("8-bit gemm"),
          recorded_quantized<Deconvolution, record_deconvolution, is_byte_product>("8-bit gemm"),
          recorded_quantized<MatMul, record_matmul, is_byte_product>("8-bit gemm")};
}

}  // namespace foveal::opencl
