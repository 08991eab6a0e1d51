#pragma once

// The extension module foveal._core. The package's Python files give it its public shape.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "foveal/foveal.hpp"

namespace foveal::python {

namespace nb = nanobind;
using nb::literals::operator""_a;  // NOLINT(misc-unused-using-decls)

void bind_devices(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_models(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_files(nb::module_& module);
void bind_drawing(nb::module_& module);
void bind_geometry(nb::module_& module);
void bind_features(nb::module_& module);
void bind_shapes(nb::module_& module);
void bind_quantizer(nb::module_& module);

// Calls `work` without the GIL.
template <class Work>
auto unlocked(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

[[noreturn]] inline void refuse(const std::string& message) {
  throw Error(ErrorKind::invalid, message);
}

// Names from a model need not be valid UTF-8.
inline nb::str text_of(std::string_view bytes) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

// Of a list or a tuple, in ways that the stable ABI has too. No reference is counted.
inline size_t sequence_size(nb::handle items) { return Py_SIZE(items.ptr()); }
inline nb::handle item_at(nb::handle items, size_t index) {
  const auto at = static_cast<Py_ssize_t>(index);
  return PyList_Check(items.ptr()) ? NB_LIST_GET_ITEM(items.ptr(), at)
                                   : NB_TUPLE_GET_ITEM(items.ptr(), at);
}

class PreparedCalls;

// A Device that remembers what was asked for, so that on another machine the defaults are that
// machine's.
struct PythonDevice {
  Device device;
  std::string name;
  int threads;
  std::string isa;
  // Made on first use.
  std::shared_ptr<PreparedCalls> calls = {};
};

// A Device, or its name.
Device device_of(nb::handle device);

// Of bools, which C++ cannot take as they are.
bool has_byte_above_one(const TensorInfo& info, const uint8_t* data, int axis = 0);
// Anything with DLPack or the buffer protocol, without a copy unless it has odd bools.
Tensor view_array(nb::handle source);
nb::object to_numpy(const Tensor& tensor);

// As NumPy spells it.
std::string_view dtype_name(DataType type);
DataType data_type_named(std::string_view name);

}  // namespace foveal::python
