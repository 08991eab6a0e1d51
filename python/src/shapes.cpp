// Contours and what is measured of them.

#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>

#include "point_arguments.hpp"
#include "prepared_call.hpp"

namespace foveal::python {

namespace {

// A list of plain structs, as rows of numbers.
template <class Number, class Struct>
nb::object as_table(std::vector<Struct> list) {
  const auto held = std::make_shared<std::vector<Struct>>(std::move(list));
  const TensorInfo info(data_type_of<Number>, {std::ssize(*held), sizeof(Struct) / sizeof(Number)});
  return to_numpy(Tensor::view(info, static_cast<void*>(held->data()), held));
}

nb::tuple call_connected_components(nb::handle mask, nb::handle connectivity, nb::handle device) {
  vision::LabelComponents options;
  read_option("connectivity", connectivity, &options.connectivity);
  vision::Components found = unlocked([&, pixels = borrow_array(mask), target = device_of(device)] {
    return vision::connected_components(pixels, options, target);
  });
  return nb::make_tuple(
      nb::isinstance<Tensor>(mask) ? nb::cast(found.labels) : to_numpy(found.labels),
      as_table<uint8_t>(std::move(found.statistics)));
}

nb::object call_find_contours(nb::handle mask, nb::handle mode, bool corners_only,
                              bool with_hierarchy, nb::handle device) {
  static constexpr std::array<std::string_view, 4> modes = {"outer", "all", "two_level", "tree"};
  WordOption word{modes};
  read_option("mode", mode, &word);
  const vision::FindContours options{static_cast<vision::ContourMode>(word.index.value_or(0)),
                                     corners_only};
  vision::Contours found = unlocked([&, pixels = borrow_array(mask), target = device_of(device)] {
    return vision::find_contours(pixels, options, target);
  });
  nb::object list = row_views(to_numpy(found.points), found.rows);
  return with_hierarchy ? nb::make_tuple(list, as_table<int32_t>(std::move(found.hierarchy)))
                        : list;
}

}  // namespace

void bind_shapes(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("connected_components", call_connected_components, any, any, any);
  module.def("find_contours", call_find_contours, any, any, nb::arg(), nb::arg(), any);
  module.def("contour_area", [](nb::handle points, bool oriented) {
    return vision::contour_area(*PointsArgument(points, "points"), oriented);
  });
  module.def("contour_length", [](nb::handle points, bool closed) {
    return vision::contour_length(*PointsArgument(points, "points"), closed);
  });
  module.def("contour_moments", [](nb::handle points) {
    return std::bit_cast<std::array<double, 24>>(
        vision::contour_moments(*PointsArgument(points, "points")));
  });
  module.def("bounding_rectangle", [](nb::handle points) {
    const auto [left, top, width, height] =
        vision::bounding_rectangle(*PointsArgument(points, "points"));
    return std::tuple(left, top, width, height);
  });
  module.def("minimum_area_rectangle", [](nb::handle points) {
    const auto [center, size, angle] =
        vision::minimum_area_rectangle(*PointsArgument(points, "points"));
    return std::tuple(std::tuple_cat(center), std::tuple_cat(size), angle);
  });
  module.def("rectangle_corners",
             [](std::array<double, 2> center, std::array<double, 2> size, double angle) {
               return ArrayResult(vision::rectangle_corners({center, size, angle}));
             });
  module.def("convex_hull", [](nb::handle points) {
    return ArrayResult(vision::convex_hull(*PointsArgument(points, "points")));
  });
  module.def("approximate_polygon", [](nb::handle points, double epsilon, bool closed) {
    return ArrayResult(
        vision::approximate_polygon(*PointsArgument(points, "points"), epsilon, closed));
  });
  module.def(
      "place_image", [](nb::handle picture, nb::handle size, nb::handle fit, nb::handle fraction) {
        static constexpr std::array<std::string_view, 3> fits = {"stretch", "crop", "letterbox"};
        PrepareImage options;
        Size2D given;
        WordOption word{fits};
        read_option("picture", picture, &given);
        read_option("size", size, &options.size);
        read_option("fit", fit, &word);
        read_option("crop_fraction", fraction, &options.crop_fraction);
        options.fit = static_cast<ImageFit>(word.index.value_or(0));
        const auto numbers = [](ImagePlacement::Region part) {
          return std::tuple(part.top, part.left, part.size.height, part.size.width);
        };
        const ImagePlacement placement = place_image(options, given);
        return std::pair(numbers(placement.source), numbers(placement.target));
      });
}

}  // namespace foveal::python
