#include "point_arguments.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/ndarrayobject.h>

#include "prepared_call.hpp"

namespace foveal::python {

namespace {

PyArrayObject* numpy_array(nb::handle array) {
  return reinterpret_cast<PyArrayObject*>(array.ptr());
}

// Each source file has its own table of NumPy's functions. This is quick after the first time.
void load_numpy_table() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

// Dense and f64, and a copy only if need be.
nb::object dense_numbers(nb::handle given, std::string_view name) {
  if (PyArray_Check(given.ptr()) && PyArray_TYPE(numpy_array(given)) == NPY_DOUBLE &&
      PyArray_ISCARRAY_RO(numpy_array(given))) {
    return nb::borrow(given);
  }
  nb::object array = nb::steal(PyArray_FROM_OTF(given.ptr(), NPY_DOUBLE, NPY_ARRAY_IN_ARRAY));
  if (!array.is_valid()) {
    const nb::python_error error;
    refuse(std::string(name) + ": expected an array of numbers: " + nb::str(error.value()).c_str());
  }
  return array;
}

}  // namespace

ArrayResult::ArrayResult(std::span<const double> matrix) {
  load_numpy_table();
  const npy_intp shape[] = {std::ssize(matrix) / 3, 3};
  m_ptr = PyArray_SimpleNew(2, shape, NPY_DOUBLE);
  if (m_ptr == nullptr) throw nb::python_error();
  std::copy(matrix.begin(), matrix.end(), static_cast<double*>(PyArray_DATA(numpy_array(*this))));
}

PointsArgument::PointsArgument(nb::handle given, std::string_view name)
    : list_(read(given, name)) {}

Tensor PointsArgument::read(nb::handle given, std::string_view name) {
  if (given.is_none()) refuse(std::string(name) + ": expected points, got None");
  load_numpy_table();
  if (PyArray_Check(given.ptr()) || nb::isinstance<Tensor>(given)) return borrow_array(given);
  converted_ = dense_numbers(given, name);
  return borrow_array(converted_);
}

MatrixArgument::MatrixArgument(nb::handle given, std::string_view name) {
  if (given.is_none()) return;
  load_numpy_table();
  array_ = dense_numbers(given, name);
  PyArrayObject* array = numpy_array(array_);
  const int rank = PyArray_NDIM(array);
  if (rank > 2) {
    refuse(std::string(name) + ": expected one axis or two, got " + std::to_string(rank));
  }
  size_ = {rank == 2 ? PyArray_DIM(array, 0) : 1, rank > 0 ? PyArray_DIM(array, rank - 1) : 1};
  values_ = {static_cast<const double*>(PyArray_DATA(array)),
             static_cast<size_t>(size_.height * size_.width)};
}

}  // namespace foveal::python
