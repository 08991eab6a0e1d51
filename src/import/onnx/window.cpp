#include "foveal/ops/convolution.hpp"
#include "foveal/ops/pooling.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "import/onnx/call.hpp"
#include "ops/sliding_window.hpp"

namespace foveal::onnx {

namespace {

enum class AutoPad { none, valid, upper, lower };

// The attributes that convolutions and poolings share, with one entry per spatial axis.
struct Geometry {
  Geometry(const Call& call, const Dims& kernel)
      : input(ops::spatial_shape(call[0].info(), Layout::nchw)), window(kernel) {
    const auto listed = [&](std::string_view name, int count, int64_t fallback) {
      const Dims values = call.dims(name).empty() ? Dims::filled(count, fallback) : call.dims(name);
      const bool in_range = std::all_of(values.begin(), values.end(), [&](int64_t value) {
        return value >= fallback && value <= INT32_MAX;
      });
      if (values.size() != count || !in_range) {
        invalid("{}: expected {} values of {} or more, got {}", name, count, fallback, values);
      }
      return values;
    };
    const int count = input.size();
    const bool fits = std::all_of(window.begin(), window.end(),
                                  [](int64_t size) { return std::in_range<int32_t>(size); });
    if (window.size() != count || !fits) {
      invalid("expected a kernel with {} axes for {}, got {}", count, call[0].info(), window);
    }
    strides = listed("strides", count, 1);
    dilations = listed("dilations", count, 1);
    extra = listed("output_padding", count, 0);
    auto_pad = call.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::none},
                                                 {"", AutoPad::none},
                                                 {"VALID", AutoPad::valid},
                                                 {"SAME_UPPER", AutoPad::upper},
                                                 {"SAME_LOWER", AutoPad::lower}});
    const Dims pads =
        auto_pad == AutoPad::none ? listed("pads", 2 * count, 0) : Dims::filled(2 * count, 0);
    for (int i = 0; i < count; ++i) pads_given.emplace_back(pads[i], pads[i + count]);
  }

  int64_t span(int i) const { return (window[i] - 1) * dilations[i] + 1; }
  bool keeps_size() const { return auto_pad == AutoPad::upper || auto_pad == AutoPad::lower; }

  Padding padding() const {
    Padding amounts = pads_given;
    for (int i = 0; keeps_size() && i < input.size(); ++i) {
      const int64_t total = std::max<int64_t>(
          (ceil_div(input[i], strides[i]) - 1) * strides[i] + span(i) - input[i], 0);
      amounts[i].first = auto_pad == AutoPad::upper ? total / 2 : total - total / 2;
      amounts[i].second = total - amounts[i].first;
    }
    return amounts;
  }

  Shape input;
  Dims window;
  Dims strides;
  Dims dilations;
  Dims extra;
  AutoPad auto_pad;
  Padding pads_given;
};

Dims kernel_of(const Call& call) {
  const Dims kernel = call[1].shape().slice(std::min(call[1].rank(), 2), call[1].rank());
  const Dims declared = call.dims("kernel_shape");
  expect(declared.empty() || declared == kernel, "kernel_shape", kernel, declared);
  return kernel;
}

Terms convolution(Call& call) { return {call[0].apply(convolution_of(call), {call[1], call[2]})}; }

Terms deconvolution(Call& call) {
  const Geometry geometry(call, kernel_of(call));
  const Shape wanted = call.dims("output_shape");
  const int count = geometry.input.size();
  expect(wanted.empty() || wanted.size() >= count, "output_shape", "a size per spatial axis",
         wanted);
  Padding cuts = geometry.pads_given;
  for (int i = 0; i < count; ++i) {
    if (!wanted.empty() || geometry.keeps_size()) {
      const int64_t upsampled = checked_multiply(geometry.input[i], geometry.strides[i]);
      const int64_t full =
          checked_add(upsampled, geometry.span(i) + geometry.extra[i] - geometry.strides[i]);
      const int64_t total =
          full -
          (wanted.empty() ? upsampled : std::max<int64_t>(wanted[wanted.size() - count + i], 0));
      // A result that is too small grows at its end.
      cuts[i].first = total < 0                             ? 0
                      : geometry.auto_pad == AutoPad::upper ? total / 2
                                                            : total - total / 2;
      cuts[i].second = total - cuts[i].first;
    }
    cuts[i].second -= geometry.extra[i];
  }
  return {call[0].apply(
      Deconvolution{geometry.strides, cuts, geometry.dilations, call.integer("group", 1)},
      {call[1], call[2]})};
}

// Without a kernel_shape, the window is the whole map.
Pooling pooling_of(const Call& call, PoolingKind kind) {
  const Geometry geometry(call, call.has("kernel_shape")
                                    ? call.dims("kernel_shape")
                                    : ops::spatial_shape(call[0].info(), Layout::nchw));
  return {kind,
          geometry.window,
          geometry.strides,
          geometry.padding(),
          geometry.dilations,
          call.flag("ceil_mode") && !geometry.keeps_size(),
          call.flag("count_include_pad")};
}

template <PoolingKind Kind>
Terms pool(Call& call) {
  return {call[0].apply(pooling_of(call, Kind))};
}

template <ReduceKind Kind>
Terms global_pool(Call& call) {
  expect(call[0].rank() > 2, "x", "a batch, channels and spatial axes", call[0].info());
  return {call[0].reduce(Kind, ops::axis_range(2, call[0].rank()))};
}

Terms lp_pool(Call& call) {
  const double p = call.opset() < 2 ? call.real("p", 2) : static_cast<double>(call.integer("p", 2));
  if (p == 2) return pool<PoolingKind::l2>(call);
  // A mean of ones tells what each window's mean was divided by.
  Pooling mean = pooling_of(call, PoolingKind::average);
  mean.count_padding = true;
  const Term x = call[0].cast(DataType::f32);
  const Term ones = x.like(1).broadcast(x.shape()).slice(0, 0, 1).slice(1, 0, 1);
  const Term count = ones.apply(pooling_of(call, PoolingKind::l2)).apply(UnaryKind::square);
  const Term sum = x.apply(UnaryKind::abs).apply(BinaryKind::power, x.like(p)).apply(mean) *
                   (count / ones.apply(mean));
  return {sum.apply(BinaryKind::power, x.like(1 / p)).cast(call[0].type())};
}

Terms max_pool(Call& call) {
  Pooling op = pooling_of(call, PoolingKind::max);
  op.indices = call.wants_output(1);
  Terms results = call[0].apply_all(op);
  if (!op.indices) return results;

  // ONNX counts through the whole tensor, and through each map by columns if asked to.
  const Shape shape = call[0].shape();
  const Shape map = shape.slice(2, shape.size());
  Term position = results[1];
  if (call.flag("storage_order")) {
    Term rest = std::exchange(position, position.like(0));
    for (int axis = map.size() - 1; axis >= 0; --axis) {
      const Term size = rest.like(static_cast<double>(map[axis]));
      position = position * size + rest.apply(BinaryKind::remainder, size);
      rest = rest / size;
    }
  }
  Shape maps = Shape::filled(shape.size(), 1);
  std::copy_n(shape.begin(), 2, maps.begin());
  const Term first =
      call.make(Range{0, static_cast<double>(maps.product()), 1, DataType::i64}).reshape(maps) *
      static_cast<double>(map.product());
  return {results[0], position + first};
}

}  // namespace

Convolution convolution_of(const Call& call) {
  const Geometry geometry(call, kernel_of(call));
  return {geometry.strides, geometry.padding(), geometry.dilations, call.integer("group", 1)};
}

Converters window_converters() {
  return {
      {"AveragePool", pool<PoolingKind::average>,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
      {"Conv", convolution, "auto_pad dilations group kernel_shape pads strides"},
      {"ConvTranspose", deconvolution,
       "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
      {"GlobalAveragePool", global_pool<ReduceKind::mean>},
      {"GlobalLpPool", lp_pool, "p"},
      {"GlobalMaxPool", global_pool<ReduceKind::max>},
      {"LpPool", lp_pool, "auto_pad ceil_mode dilations kernel_shape p pads strides"},
      {"MaxPool", max_pool, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
  };
}

}  // namespace foveal::onnx
