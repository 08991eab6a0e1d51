#include <cmath>

#include "foveal/ops/convolution.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/pooling.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "import/onnx/composites.hpp"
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
  Geometry(const Call& call, const Dims& kernel) : Geometry(call, kernel, spatial_sizes(call[0])) {}
  Geometry(const Call& call, const Dims& kernel, Sizes map)
      : input(std::move(map)), window(kernel) {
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

// Where a window's taps lie in a padded map, for the operators and types that have no kernel.
class Taps {
 public:
  Taps(Call& call, const Geometry& geometry, bool ceil_mode = false)
      : input_(geometry.input), padding_(geometry.padding()) {
    const int count = input_.rank();
    offsets_ = call.term(Sizes{0}).unsqueeze(0);
    for (int i = 0; i < count; ++i) {
      const Size before = padding_[2 * size_t(i)];
      const Size length = input_[i] + before + padding_[2 * size_t(i) + 1];
      const int64_t stride = geometry.strides[i];
      expect(geometry.window[i] > 0 && length >= geometry.span(i), "kernel",
             "one within the padded map", geometry.window);
      Size places = (length - geometry.span(i) + (ceil_mode ? stride - 1 : 0)) / stride + 1;
      if (ceil_mode && (places - 1) * stride >= input_[i] + before) places = places - 1;
      output_.push_back(places);
      padded_.push_back(greater(length, (places - 1) * stride + geometry.span(i)));
      overhang_.insert(overhang_.end(), {0, padded_[i] - length});
      const Term along = positions_along(call, geometry.window[i], 1, 4) *
                             static_cast<double>(geometry.dilations[i]) +
                         ops::positions(call, places) * static_cast<double>(stride);
      const Term all = offsets_.unsqueeze(1).unsqueeze(3) * along.like(padded_[i]) + along;
      offsets_ = all.reshape({all.size(0) * all.size(1), all.size(2) * places});
    }
  }

  // Of maps with a value for each place of the window.
  Sizes output_shape(Size batch, Size channels) const {
    return output_.with(0, channels).with(0, batch);
  }
  Size places() const { return output_.product(); }

  // From maps to [N, C, taps, places]. `beyond` is for what the last window covers past the
  // padding.
  Term gather(const Term& x, double padding, double beyond = 0) const {
    const auto of_maps = [](const Sizes& amounts) {
      Sizes all(4);
      all.insert(all.end(), amounts.begin(), amounts.end());
      return all;
    };
    return x.pad(of_maps(padding_), PadMode::constant, padding)
        .pad(of_maps(overhang_), PadMode::constant, beyond)
        .reshape({x.size(0), x.size(1), padded_.product()})
        .apply(Gather{2}, {offsets_});
  }

  // The other way, with sums where windows overlap.
  Term scatter(const Term& taps) const {
    Term maps = taps.like(0)
                    .broadcast({taps.size(0), taps.size(1), padded_.product()})
                    .apply(Scatter{2, ScatterKind::add}, {offsets_, taps})
                    .reshape(padded_.with(0, taps.size(1)).with(0, taps.size(0)));
    for (int i = 0; i < input_.rank(); ++i) {
      const Size before = padding_[2 * size_t(i)];
      maps = maps.slice(2 + i, before, before + input_[i]);
    }
    return maps;
  }

 private:
  Sizes input_;
  Sizes padding_;
  Sizes overhang_;
  Sizes padded_;
  Sizes output_;
  // [taps, places]
  Term offsets_;
};

Term convolution_by_taps(Call& call) {
  const Taps taps(call, {call, kernel_of(call)});
  const int64_t groups = call.integer("group", 1);
  const Size batch = call[0].size(0);
  const Size filters = call[1].size(0);
  const Size depth = call[1].sizes().without(0).product();
  const Term columns = taps.gather(call[0], 0).reshape({batch, groups, depth, taps.places()});
  const Term bias = call[2].present() ? call[2].reshape({groups, filters / groups, 1}) : Term();
  return matrix_product(call[1].reshape({groups, filters / groups, depth}), columns, {}, bias)
      .reshape(taps.output_shape(batch, filters));
}

Terms columns_to_image(Call& call) {
  const Term x = call[0];
  const Dims block(call.integers(2));
  const Taps taps(call, {call, block, call.sizes_in(1)});
  expect(x.rank() == 3 && x.size(1) % block.product() == 0 && x.size(2) == taps.places(), "input",
         fmt::format("[N, C * {}, {}]", block.product(), taps.places()), x.example());
  return {taps.scatter(
      x.reshape({x.size(0), x.size(1) / block.product(), block.product(), x.size(2)}))};
}

Terms convolution(Call& call) {
  if (call[0].type() == DataType::f64) return {convolution_by_taps(call)};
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

Terms pooled_by_taps(Call& call, const Term& x, const Geometry& geometry, const Pooling& op) {
  const Taps taps(call, geometry, op.ceil_mode);
  const auto reduced = [&](const Term& all, ReduceKind kind) {
    return all.reduce(kind, {2}).reshape(taps.output_shape(all.size(0), all.size(1)));
  };
  const Sizes one_map = geometry.input.with(0, 1).with(0, 1);
  if (op.kind == PoolingKind::l2) {
    return {reduced(taps.gather(x, 0), ReduceKind::sum_of_squares).apply(UnaryKind::sqrt)};
  }
  if (op.kind != PoolingKind::max) {
    const Term counted = taps.gather(x.like(1).broadcast(one_map), op.count_padding ? 1 : 0);
    return {reduced(taps.gather(x, 0), ReduceKind::sum) / reduced(counted, ReduceKind::sum)};
  }
  const Term values = taps.gather(x, -HUGE_VAL, -HUGE_VAL);
  const Term places = taps.gather(ops::positions(call, one_map.product()).reshape(one_map), 0);
  const Term is_best = values.reduce(ReduceKind::arg_max, {2})
                           .apply(BinaryKind::equal, positions_along(call, values.size(2), 2, 4));
  return {reduced(values, ReduceKind::max),
          reduced(is_best.apply(Select{}, {places, places.like(0)}), ReduceKind::sum)};
}

// Without a kernel_shape, the window is the whole map. `settings` has the other options.
Terms pooled(Call& call, const Term& x, Pooling settings) {
  const Geometry geometry(call, call.has("kernel_shape") ? call.dims("kernel_shape")
                                                         : Dims(spatial_sizes(call[0]).pinned()));
  settings.window = geometry.window;
  settings.strides = geometry.strides;
  settings.padding.resize(geometry.input.size());
  settings.dilations = geometry.dilations;
  settings.ceil_mode = call.flag("ceil_mode") && !geometry.keeps_size();
  settings.count_padding = settings.count_padding || call.flag("count_include_pad");
  if (x.type() == DataType::f64) return pooled_by_taps(call, x, geometry, settings);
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
  const Term x = call[0].widened();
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

Terms max_unpool(Call& call) {
  const Term x = call[0];
  expect(x.rank() > 2, "x", "a batch, channels and spatial axes", x.example());
  const Geometry geometry(call, call.dims("kernel_shape"), x.sizes().slice(2, x.rank()));
  Sizes shape = call[2].present() ? call.sizes_in(2) : x.sizes();
  expect(shape.rank() == x.rank(), "output_shape", "a size for each axis", shape);
  for (int i = 0; i < geometry.input.rank() && !call[2].present(); ++i) {
    shape[2 + i] = (geometry.input[i] - 1) * geometry.strides[i] + geometry.window[i] -
                   geometry.pads_given[2 * size_t(i)] - geometry.pads_given[2 * size_t(i) + 1];
  }
  return {x.like(0).broadcast({shape.product()}).apply(Scatter{}, {call[1], x}).reshape(shape)};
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
      {"Col2Im", in_f32<columns_to_image>, "dilations pads strides"},
      {"Conv", convolution, "auto_pad dilations group kernel_shape pads strides"},
      {"ConvTranspose", deconvolution,
       "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
      {"GlobalAveragePool", global_pool<ReduceKind::mean>},
      {"GlobalLpPool", lp_pool, "p"},
      {"GlobalMaxPool", global_pool<ReduceKind::max>},
      {"LpPool", lp_pool, "auto_pad ceil_mode dilations kernel_shape p pads strides"},
      {"MaxPool", max_pool, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
      {"MaxUnpool", max_unpool, "kernel_shape pads strides"},
  };
}

}  // namespace foveal::onnx
