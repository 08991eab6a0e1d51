#include "foveal/ops/convolution.hpp"
#include "foveal/ops/pooling.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "import/onnx/call.hpp"
#include "ops/sliding_window.hpp"

namespace foveal::onnx {

namespace {

enum class AutoPad { none, valid, upper, lower };

Sizes spatial_sizes(const Term& x) {
  ops::spatial_shape(x.example(), Layout::nchw);
  return x.sizes().slice(2, x.rank());
}

// The attributes that convolutions and poolings share, with one entry per spatial axis.
struct Geometry {
  Geometry(const Call& call, const Dims& kernel) : input(spatial_sizes(call[0])), window(kernel) {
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
    const int count = input.rank();
    const bool fits = std::all_of(window.begin(), window.end(),
                                  [](int64_t size) { return std::in_range<int32_t>(size); });
    if (window.size() != count || !fits) {
      invalid("expected a kernel with {} axes for {}, got {}", count, call[0].example(), window);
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
    for (int i = 0; i < count; ++i) pads_given.insert(pads_given.end(), {pads[i], pads[i + count]});
  }

  int64_t span(int i) const { return (window[i] - 1) * dilations[i] + 1; }
  bool keeps_size() const { return auto_pad == AutoPad::upper || auto_pad == AutoPad::lower; }

  // An amount before and one after, for each axis.
  Sizes padding() const {
    if (!keeps_size()) return pads_given;
    Sizes amounts;
    for (int i = 0; i < input.rank(); ++i) {
      const Size total = ops::same_padding(input[i], strides[i], span(i));
      const Size before = auto_pad == AutoPad::upper ? total / 2 : total - total / 2;
      amounts.insert(amounts.end(), {before, total - before});
    }
    return amounts;
  }

  Sizes input;
  Dims window;
  Dims strides;
  Dims dilations;
  Dims extra;
  AutoPad auto_pad;
  Sizes pads_given;
};

Dims kernel_of(const Call& call) {
  const Dims kernel(call[1].sizes().slice(std::min(call[1].rank(), 2), call[1].rank()).pinned());
  const Dims declared = call.dims("kernel_shape");
  expect(declared.empty() || declared == kernel, "kernel_shape", kernel, declared);
  return kernel;
}

Terms convolution(Call& call) {
  const auto [op, padding] = convolution_of(call);
  return {call[0].apply(op, {call[1], call[2]}, padding)};
}

Terms deconvolution(Call& call) {
  const Geometry geometry(call, kernel_of(call));
  const Shape wanted = call.dims("output_shape");
  const int count = geometry.input.rank();
  expect(wanted.empty() || wanted.size() >= count, "output_shape", "a size per spatial axis",
         wanted);
  Sizes cuts = geometry.pads_given;
  for (int i = 0; i < count; ++i) {
    Size& before = cuts[2 * size_t(i)];
    Size& after = cuts[2 * size_t(i) + 1];
    if (!wanted.empty() || geometry.keeps_size()) {
      const Size upsampled = geometry.input[i] * geometry.strides[i];
      const Size full = upsampled + (geometry.span(i) + geometry.extra[i] - geometry.strides[i]);
      const Size total =
          full - (wanted.empty() ? upsampled
                                 : Size(std::max<int64_t>(wanted[wanted.size() - count + i], 0)));
      // A result that is too small grows at its end.
      before = total < 0 ? 0 : geometry.auto_pad == AutoPad::upper ? total / 2 : total - total / 2;
      after = total - before;
    }
    after = after - geometry.extra[i];
  }
  return {call[0].apply(
      Deconvolution{geometry.strides, Padding(count), geometry.dilations, call.integer("group", 1)},
      {call[1], call[2]}, cuts)};
}

// Without a kernel_shape, the window is the whole map. `settings` has the other options.
Terms pooled(const Call& call, const Term& x, Pooling settings) {
  const Geometry geometry(call, call.has("kernel_shape") ? call.dims("kernel_shape")
                                                         : Dims(spatial_sizes(call[0]).pinned()));
  settings.window = geometry.window;
  settings.strides = geometry.strides;
  settings.padding.resize(geometry.input.size());
  settings.dilations = geometry.dilations;
  settings.ceil_mode = call.flag("ceil_mode") && !geometry.keeps_size();
  settings.count_padding = settings.count_padding || call.flag("count_include_pad");
  return x.apply_all(settings, {}, geometry.padding());
}

template <PoolingKind Kind>
Terms pool(Call& call) {
  return pooled(call, call[0], {Kind});
}

template <ReduceKind Kind>
Terms global_pool(Call& call) {
  expect(call[0].rank() > 2, "x", "a batch, channels and spatial axes", call[0].example());
  return {call[0].reduce(Kind, ops::axis_range(2, call[0].rank()))};
}

Terms lp_pool(Call& call) {
  const double p = call.opset() < 2 ? call.real("p", 2) : static_cast<double>(call.integer("p", 2));
  if (p == 2) return pool<PoolingKind::l2>(call);
  // A mean of ones tells what each window's mean was divided by.
  const auto mean = [&](const Term& values) {
    return pooled(call, values, {.kind = PoolingKind::average, .count_padding = true})[0];
  };
  const Term x = call[0].cast(DataType::f32);
  const Term ones = x.like(1).broadcast(x.sizes()).slice(0, 0, 1).slice(1, 0, 1);
  const Term count = pooled(call, ones, {PoolingKind::l2})[0].apply(UnaryKind::square);
  const Term sum =
      mean(x.apply(UnaryKind::abs).apply(BinaryKind::power, x.like(p))) * (count / mean(ones));
  return {sum.apply(BinaryKind::power, x.like(1 / p)).cast(call[0].type())};
}

Terms max_pool(Call& call) {
  Terms results =
      pooled(call, call[0], {.kind = PoolingKind::max, .indices = call.wants_output(1)});
  if (!call.wants_output(1)) return results;

  // ONNX counts through the whole tensor, and through each map by columns if asked to.
  const Sizes map = spatial_sizes(call[0]);
  Term position = results[1];
  if (call.flag("storage_order")) {
    Term rest = std::exchange(position, position.like(0));
    for (int axis = map.rank() - 1; axis >= 0; --axis) {
      const Term size = rest.like(map[axis]);
      position = position * size + rest.apply(BinaryKind::remainder, size);
      rest = rest / size;
    }
  }
  Sizes maps = call[0].sizes();
  std::fill(maps.begin() + 2, maps.end(), 1);
  const Term first =
      ops::positions(call, maps.product()).reshape(maps) * position.like(map.product());
  return {results[0], position + first};
}

}  // namespace

std::pair<Convolution, Sizes> convolution_of(const Call& call) {
  const Geometry geometry(call, kernel_of(call));
  return {{geometry.strides, Padding(geometry.input.size()), geometry.dilations,
           call.integer("group", 1)},
          geometry.padding()};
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
