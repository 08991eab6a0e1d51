// Drawing on images. A stroke takes well under a microsecond, so arguments are read in few steps.

#include "foveal/drawing.hpp"

#include "prepared_call.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/ndarrayobject.h>

namespace foveal::python {

namespace {

[[noreturn]] void refuse_argument(const char* name, const char* expected, nb::handle given) {
  PyErr_Clear();
  refuse(std::string(name) + ": expected " + expected + ", got " + nb::repr(given).c_str());
}

// The caller's arguments keep the memory alive.
Tensor borrowed_array(nb::handle source) {
  if (!is_plain_array(source)) return view_array(source);
  auto* array = reinterpret_cast<PyArrayObject*>(source.ptr());
  DataType type = DataType::none;
  switch (PyArray_TYPE(array)) {
    case NPY_UINT8: type = DataType::u8; break;
    case NPY_UINT16: type = DataType::u16; break;
    case NPY_INT32: type = DataType::i32; break;
    case NPY_FLOAT32: type = DataType::f32; break;
    default: return view_array(source);
  }
  TensorInfo info(type, Shape(std::span(PyArray_DIMS(array), PyArray_NDIM(array))));
  for (int axis = 0; axis < info.rank(); ++axis) {
    info.strides[axis] = PyArray_STRIDE(array, axis) / size_of(type);
  }
  void* data = PyArray_DATA(array);
  return PyArray_ISWRITEABLE(array) ? Tensor::view(info, data)
                                    : Tensor::view(info, static_cast<const void*>(data));
}

// Also from lists, and from arrays that cannot be shared.
Tensor operand_array(nb::handle source) {
  if (is_plain_array(source)) return borrowed_array(source);
  return nb::cast<Tensor>(nb::module_::import_("foveal._arrays").attr("view")(source));
}

// Returns how many there are, or 0 unless they are numbers that fit.
size_t read_numbers(nb::handle source, std::span<double> numbers) {
  const nb::object items = nb::steal(PySequence_Fast(source.ptr(), ""));
  if (!items.is_valid()) return 0;
  const size_t count = sequence_size(items);
  if (count > numbers.size()) return 0;
  for (size_t i = 0; i < count; ++i) {
    PyObject* item = item_at(items, i).ptr();
    numbers[i] = PyLong_CheckExact(item) ? PyLong_AsDouble(item) : PyFloat_AsDouble(item);
    if (PyErr_Occurred() != nullptr) return 0;
  }
  return count;
}

template <class T>
T number_argument(const char* name, nb::handle source) {
  T value{};
  if (!nb::try_cast(source, value)) {
    refuse_argument(name, std::is_integral_v<T> ? "a whole number" : "a number", source);
  }
  return value;
}

vision::PixelPoint point_argument(const char* name, nb::handle source) {
  std::array<double, 2> xy{};
  if (read_numbers(source, xy) != xy.size()) refuse_argument(name, "(x, y)", source);
  return {xy[0], xy[1]};
}

vision::Color color_argument(nb::handle source) {
  vision::Color color = 0;
  if (PySequence_Check(source.ptr()) == 0 && nb::try_cast(source, color.values[0])) return color;
  color.count = static_cast<int>(read_numbers(source, color.values));
  if (color.count == 0) refuse_argument("color", "a number, or up to four", source);
  return color;
}

vision::Stroke stroke_arguments(nb::handle thickness, nb::handle antialias) {
  return {number_argument<int>("thickness", thickness), static_cast<bool>(nb::bool_(antialias))};
}

vision::TextStyle style_arguments(nb::handle size, nb::handle font) {
  vision::TextStyle style{number_argument<double>("size", size)};
  if (!font.is_none() && !nb::try_cast(font, style.font)) refuse_argument("font", "a Font", font);
  return style;
}

// A file's name may hold surrogates, which UTF-8 cannot.
std::string text_argument(nb::handle text) {
  if (!nb::isinstance<nb::str>(text)) refuse_argument("text", "a str", text);
  const auto bytes =
      nb::steal<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "replace"));
  if (!bytes.is_valid()) throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

// Its arguments are read before the GIL is released.
template <class Draw, class... Arguments>
void draw_unlocked(const Draw& draw, nb::handle image, const Arguments&... arguments) {
  const Tensor pixels = borrowed_array(image);
  unlocked([&] { draw(pixels, arguments...); });
}

// Each argument may be None, so that it is refused like any other wrong value.
template <class... Handles>
void define_drawing(nb::module_& module, const char* name, void (*function)(Handles...)) {
  module.def(name, function, (static_cast<void>(sizeof(Handles)), nb::arg().none())...);
}

}  // namespace

void bind_drawing(nb::module_& module) {
  using Any = nb::handle;
  nb::class_<vision::Font>(module, "Font").def(nb::init<const std::filesystem::path&>(), "path"_a);

  define_drawing(
      module, "draw_line",
      +[](Any image, Any start, Any end, Any color, Any thickness, Any antialias) {
        draw_unlocked(vision::draw_line, image, point_argument("start", start),
                      point_argument("end", end), color_argument(color),
                      stroke_arguments(thickness, antialias));
      });
  define_drawing(
      module, "draw_arrow",
      +[](Any image, Any start, Any end, Any color, Any thickness, Any antialias, Any tip_length) {
        draw_unlocked(vision::draw_arrow, image, point_argument("start", start),
                      point_argument("end", end), color_argument(color),
                      stroke_arguments(thickness, antialias),
                      number_argument<double>("tip_length", tip_length));
      });
  define_drawing(
      module, "draw_rectangle",
      +[](Any image, Any corner, Any opposite, Any color, Any thickness, Any antialias) {
        draw_unlocked(vision::draw_rectangle, image, point_argument("corner", corner),
                      point_argument("opposite", opposite), color_argument(color),
                      stroke_arguments(thickness, antialias));
      });
  define_drawing(
      module, "draw_circle",
      +[](Any image, Any center, Any radius, Any color, Any thickness, Any antialias) {
        draw_unlocked(vision::draw_circle, image, point_argument("center", center),
                      number_argument<double>("radius", radius), color_argument(color),
                      stroke_arguments(thickness, antialias));
      });
  define_drawing(
      module, "draw_polyline", +[](Any image, Any points, Any color, Any thickness, Any antialias) {
        draw_unlocked(vision::draw_polyline, image, operand_array(points), color_argument(color),
                      stroke_arguments(thickness, antialias));
      });
  define_drawing(
      module, "draw_polygon", +[](Any image, Any points, Any color, Any thickness, Any antialias) {
        draw_unlocked(vision::draw_polygon, image, operand_array(points), color_argument(color),
                      stroke_arguments(thickness, antialias));
      });
  define_drawing(
      module, "draw_contours",
      +[](Any image, Any contours, Any color, Any thickness, Any antialias) {
        // A tuple keeps the arrays alive, whatever another thread does to the caller's list.
        const nb::object held = nb::steal(PySequence_Tuple(contours.ptr()));
        if (!held.is_valid()) refuse_argument("contours", "a list of [N, 2] arrays", contours);
        std::vector<Tensor> arrays;
        arrays.reserve(nb::len(held));
        for (const nb::handle contour : held) arrays.push_back(operand_array(contour));
        draw_unlocked(vision::draw_contours, image, arrays, color_argument(color),
                      stroke_arguments(thickness, antialias));
      });
  define_drawing(
      module, "draw_mask", +[](Any image, Any mask, Any color, Any opacity) {
        draw_unlocked(vision::draw_mask, image, operand_array(mask), color_argument(color),
                      number_argument<double>("opacity", opacity));
      });
  define_drawing(
      module, "draw_text", +[](Any image, Any text, Any origin, Any color, Any size, Any font) {
        draw_unlocked(vision::draw_text, image, text_argument(text),
                      point_argument("origin", origin), color_argument(color),
                      style_arguments(size, font));
      });
  module.def(
      "measure_text",
      [](Any text, Any size, Any font) {
        const auto [width, ascent, descent] =
            vision::measure_text(text_argument(text), style_arguments(size, font));
        return nb::make_tuple(width, ascent, descent);
      },
      "text"_a.none(), "size"_a.none(), "font"_a.none());
}

}  // namespace foveal::python
