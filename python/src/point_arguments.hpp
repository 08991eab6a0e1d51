#pragma once

// The arguments and results of functions on a few points. Such a call is over in a microsecond, so
// these go straight to NumPy.

#include "foveal/vision/point_list.hpp"
#include "options.hpp"

namespace foveal::python {

// A result that the stub knows to be an array.
struct ArrayResult : nb::object {
  // NOLINTNEXTLINE(readability-identifier-naming): nanobind's word.
  static constexpr auto Name = nb::detail::const_name("numpy.typing.NDArray[typing.Any]");

  using nb::object::object;
  ArrayResult(const Tensor& tensor) : nb::object(to_numpy(tensor)) {}
  // A copy of a matrix of three columns.
  explicit ArrayResult(std::span<const double> matrix);
};

// Points in any form that users hold them in. It keeps their memory alive.
class PointsArgument {
 public:
  PointsArgument(nb::handle given, std::string_view name);

  const vision::PointList& operator*() const { return list_; }

 private:
  Tensor read(nb::handle given, std::string_view name);

  nb::object converted_;
  vision::PointList list_;
};

// A matrix, or a row of numbers, as f64.
class MatrixArgument {
 public:
  // None is empty.
  MatrixArgument(nb::handle given, std::string_view name);

  Size2D size() const { return size_; }
  std::span<const double> values() const { return values_; }
  vision::Grid grid() const { return {size_, {values_.begin(), values_.end()}}; }

 private:
  nb::object array_;
  Size2D size_;
  std::span<const double> values_;
};

template <class T>
T option_named(std::string_view name, nb::handle value) {
  T option{};
  read_option(name, value, &option);
  return option;
}

// For a function that checks its arguments itself, so that its errors name them.
template <class Result, class... Arguments>
void define_unchecked(nb::module_& module, const char* name, Result (*function)(Arguments...)) {
  module.def(name, function, (static_cast<void>(sizeof(Arguments)), nb::arg().none())...);
}

}  // namespace foveal::python
