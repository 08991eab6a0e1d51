// Layers in which each position has its own weights or its own destination.

#include "foveal/ops/convolution.hpp"
#include "foveal/ops/matmul.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/pad.hpp"
#include "foveal/ops/pooling.hpp"
#include "ops/checks.hpp"
#include "ops/convolution.hpp"

namespace foveal::ops {

namespace {

Terms decompose_locally_connected(const LocallyConnected& op, Composer& /*composer*/,
                                  const Terms& inputs) {
  const Term& weights = inputs[1];
  expect_rank(inputs[0].example(), 4, "x");
  expect_rank(weights.example(), 6, "weights");
  const Convolution shared{.strides = op.strides,
                           .padding = op.padding,
                           .activation = op.activation,
                           .layout = op.layout};
  std::vector<Argument> arguments = {
      inputs[0].pinned_info(), TensorInfo(weights.type(), weights.pinned_shape().slice(2, 6))};
  infer(shared, arguments);
  const auto [unused, down, across] = sliding_window(shared, arguments);
  expect(weights.pinned_shape().slice(0, 2) == Shape{down.output, across.output}, "weights",
         fmt::format("a set for each of {} x {} outputs", down.output, across.output),
         weights.pinned_shape());
  const int64_t places = down.output * across.output;
  const int64_t filters = weights.pinned_size(2);
  if (inputs[2].present()) {
    expect_shape(inputs[2].pinned_info(), weights.pinned_shape().slice(0, 3), "bias");
  }

  const auto margins = [](const SlidingAxis& axis) {
    return std::pair(axis.before, axis.reach(axis.output) - axis.before - axis.input);
  };
  const Term x = inputs[0]
                     .transpose(op.layout == Layout::nchw ? Dims{2, 3, 0, 1} : Dims{1, 2, 0, 3})
                     .apply(Pad{{margins(down), margins(across), {0, 0}, {0, 0}}});
  Terms taps;
  for (int64_t tap = 0; tap < down.window * across.window; ++tap) {
    const auto under = [](const Term& map, int axis, const SlidingAxis& along, int64_t first) {
      return map.slice(axis, first, first + (along.output - 1) * along.stride + 1, along.stride);
    };
    taps.push_back(under(under(x, 0, down, tap / across.window), 1, across, tap % across.window)
                       .unsqueeze(-1));
  }
  const int64_t depth = x.pinned_size(3) * std::ssize(taps);
  const Term y =
      join_along(-1, taps)
          .reshape({places, x.pinned_size(2), depth})
          .apply(MatMul{.transpose_b = true, .activation = op.activation},
                 {weights.reshape({places, filters, depth}),
                  inputs[2].present() ? inputs[2].reshape({places, 1, filters}) : Term()});
  return {y.reshape({down.output, across.output, x.pinned_size(2), filters})
              .transpose(op.layout == Layout::nchw ? Dims{2, 3, 0, 1} : Dims{2, 0, 1, 3})};
}

Terms decompose_max_unpool(const MaxUnpool& op, Composer& composer, const Terms& inputs) {
  const Term& x = inputs[0];
  expect(x.rank() >= 3 && op.size.size() == x.rank() - 2, "size", "one for each spatial axis of x",
         op.size);
  expect_shape(inputs[1].pinned_info(), x.pinned_shape(), "indices");
  const int channel_axis = op.layout == Layout::nchw ? 1 : x.rank() - 1;
  Shape shape = op.size;
  shape.insert(0, x.pinned_size(0));
  shape.insert(channel_axis, x.pinned_size(channel_axis));
  const TensorInfo result(x.type(), shape, x.quantization());
  const auto offsets = [&](int axis) {
    Shape along = Shape::filled(x.rank(), 1);
    along[axis] = shape[axis];
    return positions(composer, shape[axis]).reshape(along) *
           static_cast<double>(result.strides[axis]);
  };
  // Looking the indices up checks their range.
  const Term within = (positions(composer, op.size.product()) *
                       static_cast<double>(channel_axis == 1 ? 1 : shape.back()))
                          .apply(Gather{}, {inputs[1]});
  return {x.like(0)
              .broadcast({result.elements()})
              .apply(Scatter{}, {within + (offsets(0) + offsets(channel_axis)), x})
              .reshape(shape)};
}

}  // namespace

Definitions positional_layer_ops() {
  return {composite<LocallyConnected, decompose_locally_connected>({"x", "weights", "bias?"}),
          composite<MaxUnpool, decompose_max_unpool>({"x", "indices"})};
}

}  // namespace foveal::ops
