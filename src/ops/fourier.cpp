#include "ops/fourier.hpp"

#include "foveal/ops/fourier.hpp"
#include "foveal/ops/matmul.hpp"
#include "foveal/ops/pad.hpp"
#include "ops/checks.hpp"
#include "ops/convolution.hpp"

namespace foveal::ops {

namespace {

Outputs infer_fft(const Fft& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_float(x, "x");
  expect(x.rank() >= 2 && (x.shape.back() == 1 || x.shape.back() == 2), "x",
         "a last axis of size 2, or 1 if it is real", x.shape);
  const int axis = resolve_axis(op.axis, x.rank());
  expect(axis < x.rank() - 1, "axis", "one before the last, which holds the parts", op.axis);
  if (x.shape[axis] > 1 << 28) {
    unsupported("x: expected a length of at most 2^28, got {}", x.shape[axis]);
  }
  Shape shape = x.shape;
  shape.end()[-1] = 2;
  return {{x.type, shape}};
}

std::vector<Sizes> fft_sizes(const Fft& /*op*/, const SizedNode& node) {
  Sizes sizes = node.inputs[0];
  sizes.back() = 2;
  return {sizes};
}

Terms decompose_fft2(const Fft2& op, Composer& /*composer*/, const Terms& inputs) {
  expect_float(inputs[0].example(), "x");
  axis_mask({op.axes[0], op.axes[1]}, inputs[0].rank());
  return {inputs[0]
              .cast(DataType::f32)
              .apply(Fft{op.axes[1], op.inverse})
              .apply(Fft{op.axes[0], op.inverse})
              .cast(inputs[0].type())};
}

Outputs infer_complex_multiply(const ComplexMultiply& /*op*/, Inputs inputs) {
  expect_float(inputs[0], "a");
  for (const TensorInfo& input : inputs) {
    expect(input.rank() > 0 && input.shape.back() == 2, "a and b", "a last axis of size 2",
           input.shape);
  }
  std::vector<Argument> both(inputs.begin(), inputs.end());
  const Op product = Binary{BinaryKind::multiply};
  return {definition_of(product).infer(product, both)[0].dense()};
}

// At each frequency, the channels mix by a complex matrix, which is four real ones.
Terms decompose_fft_convolution(const FftConvolution& options, Composer& /*composer*/,
                                const Terms& inputs) {
  const Convolution& op = options.convolution;
  std::vector<Argument> arguments;
  for (const Term& input : inputs) {
    arguments.push_back(input.present() ? input.pinned_info() : Argument());
  }
  expect_rank(arguments[0], 4, "x");
  infer(op, arguments);
  const SlidingWindow window = sliding_window(op, arguments);
  const SlidingAxis& down = window[1];
  const SlidingAxis& across = window[2];
  if (down.dilation != 1 || across.dilation != 1) {
    unsupported("dilations: expected 1, got {}", op.dilations);
  }
  const int64_t height = smooth_length(down.reach(down.output));
  const int64_t width = smooth_length(across.reach(across.output));
  // From [rows, columns, y, x] to [y, x, rows, columns, parts].
  const auto spectrum = [&](const Term& maps, int64_t top, int64_t left) {
    const Padding margins = {{0, 0},
                             {0, 0},
                             {top, height - top - maps.pinned_size(2)},
                             {left, width - left - maps.pinned_size(3)}};
    return maps.cast(DataType::f32)
        .apply(Pad{margins})
        .unsqueeze(-1)
        .apply(Fft2{})
        .transpose({2, 3, 0, 1, 4});
  };
  const Term x = op.layout == Layout::nchw ? inputs[0] : inputs[0].transpose({0, 3, 1, 2});
  const int64_t batch = x.pinned_size(0);
  const int64_t filters = inputs[1].pinned_size(0);
  const int64_t depth = inputs[1].pinned_size(1);
  const int64_t bins = height * width;
  const Term signal = spectrum(x, down.before, across.before)
                          .reshape({bins, batch, op.groups, 2 * depth})
                          .transpose({0, 2, 1, 3});
  // A correlation multiplies by the conjugate.
  const Term filter = spectrum(inputs[1], 0, 0);
  const Term times_i = join_along(-1, {filter.slice(-1, 1, 2) * -1, filter.slice(-1, 0, 1)});
  const Term mixing = join_along(3, {filter.unsqueeze(3), times_i.unsqueeze(3)})
                          .reshape({bins, op.groups, 2 * filters / op.groups, 2 * depth});
  const Term mixed = signal.apply(MatMul{.transpose_b = true}, {mixing})
                         .transpose({2, 0, 1, 3})
                         .reshape({batch, height, width, filters, 2});
  Term y = mixed.apply(Fft2{{1, 2}, true}).slice(-1, 0, 1).squeeze(-1);
  y = y.slice(1, 0, (down.output - 1) * down.stride + 1, down.stride)
          .slice(2, 0, (across.output - 1) * across.stride + 1, across.stride);
  if (inputs[2].present()) y = y + inputs[2].cast(DataType::f32);
  y = y.apply(op.activation).cast(x.type());
  return {op.layout == Layout::nchw ? y.transpose({0, 3, 1, 2}) : y};
}

}  // namespace

int64_t smooth_length(int64_t size) {
  int64_t best = INT64_MAX;
  for (int64_t fives = 1; fives / 5 < size; fives = checked_multiply(fives, 5)) {
    for (int64_t threes = fives; threes / 3 < size; threes = checked_multiply(threes, 3)) {
      int64_t length = threes;
      while (length < size) length *= 2;
      best = std::min(best, length);
    }
  }
  return size <= 1 ? 1 : best;
}

Definitions fourier_ops() {
  return {{.options = described<Fft>,
           .inputs = {"x"},
           .infer = typed<infer_fft>,
           .sizes = typed<fft_sizes>},
          composite<Fft2, decompose_fft2>({"x"}),
          {described<ComplexMultiply>, {"a", "b"}, typed<infer_complex_multiply>},
          composite<FftConvolution, decompose_fft_convolution>({"x", "weights", "bias?"})};
}

}  // namespace foveal::ops
