// Sampling at computed places.

#include "foveal/ops/resize.hpp"
#include "import/onnx/call.hpp"
#include "ops/checks.hpp"

namespace foveal::onnx {

namespace {

Terms grid_sample(Call& call) {
  using I = Interpolation;
  const GridSample op{.interpolation = call.choice<I>("mode", {{"linear", I::linear},
                                                               {"bilinear", I::linear},
                                                               {"nearest", I::nearest},
                                                               {"cubic", I::cubic},
                                                               {"bicubic", I::cubic}}),
                      .padding = call.choice<GridPadding>(
                          "padding_mode", {{"zeros", GridPadding::zeros},
                                           {"border", GridPadding::border},
                                           {"reflection", GridPadding::reflection}}),
                      .align_corners = call.flag("align_corners")};
  ops::expect_rank(call[1].example(), call[0].rank(), "grid");
  const DataType type = call[0].type();
  if (!is_float(type) && size_of(type) > 2) {
    unsupported("x: expected floats, or integers of up to 16 bits, got {}", call[0].example());
  }
  const Term x = is_float(type) ? call[0] : call[0].cast(DataType::f32);
  return {x.apply(op, {call[1]}).cast(type)};
}

// A list as the axis `axis` of `rank`.
Term along_axis(const Term& list, int axis, int rank) {
  Sizes shape(rank, 1);
  shape[axis] = list.size(0);
  return list.reshape(shape);
}

Terms affine_grid(Call& call) {
  const Term theta = call[0];
  const Sizes size = call.sizes_in(1);
  expect(size.rank() == 4 || size.rank() == 5, "size", "4 or 5 numbers", size);
  const int rank = size.rank() - 2;
  expect(theta.sizes() == Sizes{size[0], rank, rank + 1}, "theta", Sizes{size[0], rank, rank + 1},
         theta.sizes());
  Sizes column_shape(rank + 2, 1);
  column_shape.front() = size[0];
  column_shape.back() = rank;
  const auto column = [&](int i) { return theta.slice(2, i, i + 1).reshape(column_shape); };
  // Only the last sum has the whole grid's size.
  Term grid = column(rank);
  for (int i = 0; i < rank; ++i) {
    const Size side = size[rank + 1 - i];
    expect(side >= 0, "size", "no negative number", size);
    const Term twice = ops::positions(call, side, theta.type()) * 2;
    const Term places = call.flag("align_corners") ? twice / theta.like(greater(side - 1, 1)) + -1
                                                   : (twice + 1) / theta.like(side) + -1;
    grid = grid + along_axis(places, rank - i, rank + 2) * column(i);
  }
  return {grid};
}

// Each place's window is sampled into a row, and a convolution as wide as that row multiplies.
Terms deformable_convolution(Call& call) {
  const auto [geometry, padding] = convolution_of(call);
  const Term x = call[0];
  const Term weights = call[1];
  const int rank = x.rank() - 2;
  const Sizes window = weights.sizes().slice(2, weights.rank());
  const Size batch = x.size(0);
  const Size channels = x.size(1);
  const Size taps = window.product();
  const int64_t groups = call.integer("offset_group", 1);
  expect(groups > 0 && channels % groups == 0, "offset_group", "a divisor of the channels", groups);

  Sizes sides;
  for (int i = 0; i < rank; ++i) {
    const Size room = x.size(2 + i) + padding[2 * size_t(i)] + padding[2 * size_t(i) + 1] -
                      (window[i] - 1) * geometry.dilations[i];
    expect(room > 0, "x", "maps that are no smaller than the kernel", x.sizes());
    sides.push_back((room - 1) / geometry.strides[i] + 1);
  }
  const auto maps_of = [&](Size depth) { return sides.with(0, depth).with(0, batch); };
  const Size places = sides.product();
  // As [batch × groups, places, taps, parts].
  const auto per_tap = [&](const Term& maps, int64_t parts, std::string_view name) {
    expect(maps.sizes() == maps_of(taps * groups * parts), name, maps_of(taps * groups * parts),
           maps.sizes());
    return maps.reshape({batch * groups, taps, parts, places}).transpose({0, 3, 1, 2});
  };

  const Term offsets = per_tap(call[2], rank, "offset");
  Terms coordinates;
  for (int i = rank - 1; i >= 0; --i) {
    const auto steps = [&](const Sizes& all, int64_t step) {
      const Term counted = ops::positions(call, all[i], DataType::f32) * static_cast<double>(step);
      return along_axis(counted, i, rank).broadcast(all);
    };
    const Term starts = steps(sides, geometry.strides[i]) - offsets.like(padding[2 * size_t(i)]);
    const Term regular =
        starts.reshape({places, 1, 1}) + steps(window, geometry.dilations[i]).reshape({taps, 1});
    coordinates.push_back(offsets.slice(3, i, i + 1) + regular);
  }
  Sizes grouped = x.sizes();
  grouped[0] = batch * groups;
  grouped[1] = channels / groups;
  Term rows =
      x.reshape(grouped).apply(GridSample{.normalized = false}, {ops::join_along(3, coordinates)});
  if (call[4].present()) rows = rows * per_tap(call[4], 1, "mask").transpose({0, 3, 1, 2});
  const Term filters = weights.reshape({weights.size(0), weights.size(1), 1, taps});
  return {rows.reshape({batch, channels, places, taps})
              .apply(Convolution{.groups = geometry.groups}, {filters, call[3]})
              .reshape(maps_of(weights.size(0)))};
}

}  // namespace

Converters grid_converters() {
  return {
      {"AffineGrid", in_f32<affine_grid>, "align_corners"},
      {"DeformConv", in_f32<deformable_convolution>,
       "dilations group kernel_shape offset_group pads strides"},
      {"GridSample", grid_sample, "align_corners mode padding_mode"},
  };
}

}  // namespace foveal::onnx
