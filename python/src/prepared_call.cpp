#include "prepared_call.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/ndarrayobject.h>

#include <bit>

namespace foveal::python {

namespace {

constexpr int64_t max_kept_scratch = 1 << 20;
// Of an option that is an array, such as a filter's taps.
constexpr int64_t max_option_bytes = 32 << 10;
// NumPy allocates quickly, but does not align to cache lines, which longer results repay.
constexpr int64_t max_numpy_bytes = 4 << 10;
constexpr size_t calls_per_function = 4;

PyArrayObject* as_array(nb::handle item) { return reinterpret_cast<PyArrayObject*>(item.ptr()); }
nb::handle dtype_of(nb::handle array) {
  return reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(array)));
}

bool is_sequence(nb::handle value) {
  return PyTuple_CheckExact(value.ptr()) || PyList_CheckExact(value.ptr());
}

bool is_comparable(nb::handle value) {
  if (is_plain_array(value)) {
    return PyArray_IS_C_CONTIGUOUS(as_array(value)) &&
           PyArray_NBYTES(as_array(value)) <= max_option_bytes;
  }
  if (is_sequence(value)) return std::all_of(value.begin(), value.end(), is_comparable);
  return value.is_none() || is_number(value) || PyUnicode_CheckExact(value.ptr()) ||
         PyType_Check(value.ptr()) || PyArray_DescrCheck(value.ptr());
}

// A copy of all that could change.
nb::object snapshot(nb::handle value) {
  if (is_plain_array(value)) return value.attr("copy")();
  if (!is_sequence(value)) return nb::borrow(value);
  nb::list items;
  for (const nb::handle item : value) items.append(snapshot(item));
  return value.type()(items);
}

// Stricter than ==, for which 1 is 1.0 and 0.0 is -0.0. `known` is a snapshot.
bool is_same_value(nb::handle known, nb::handle other) {
  if (known.is(other)) return true;
  if (!known.type().is(other.type())) return false;
  if (PyFloat_CheckExact(known.ptr())) {
    return std::bit_cast<uint64_t>(PyFloat_AsDouble(known.ptr())) ==
           std::bit_cast<uint64_t>(PyFloat_AsDouble(other.ptr()));
  }
  if (PyArray_CheckExact(known.ptr())) {
    PyArrayObject* ours = as_array(known);
    PyArrayObject* theirs = as_array(other);
    return dtype_of(known).is(dtype_of(other)) && PyArray_SAMESHAPE(ours, theirs) &&
           PyArray_IS_C_CONTIGUOUS(theirs) &&
           std::memcmp(PyArray_DATA(ours), PyArray_DATA(theirs), PyArray_NBYTES(ours)) == 0;
  }
  if (!is_sequence(known)) return known.equal(other);
  const size_t count = sequence_size(known);
  if (count != sequence_size(other)) return false;
  for (size_t i = 0; i < count; ++i) {
    if (!is_same_value(item_at(known, i), item_at(other, i))) return false;
  }
  return true;
}

// Of a Python float, or of an int that a double holds.
std::optional<double> real_value(nb::handle item) {
  if (PyFloat_CheckExact(item.ptr())) return PyFloat_AsDouble(item.ptr());
  int32_t whole = 0;
  return PyLong_CheckExact(item.ptr()) && nb::try_cast(item, whole) ? std::optional<double>(whole)
                                                                    : std::nullopt;
}

bool has_form(nb::handle item, nb::handle dtype, const TensorInfo& info) {
  if (!PyArray_CheckExact(item.ptr()) || !dtype_of(item).is(dtype)) return false;
  PyArrayObject* array = as_array(item);
  if (PyArray_NDIM(array) != info.rank() || !PyArray_ISALIGNED(array)) return false;
  for (int axis = 0; axis < info.rank(); ++axis) {
    if (PyArray_DIM(array, axis) != info.shape[axis] ||
        (info.shape[axis] > 1 &&
         PyArray_STRIDE(array, axis) != info.strides[axis] * PyArray_ITEMSIZE(array))) {
      return false;
    }
  }
  return info.type != DataType::boolean || info.elements() == 0 ||
         !has_byte_above_one(info, static_cast<const uint8_t*>(PyArray_DATA(array)));
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

bool is_plain_array(nb::handle item) {
  if (!PyArray_CheckExact(item.ptr())) return false;
  PyArrayObject* array = as_array(item);
  const int type = PyArray_TYPE(array);
  return (type <= NPY_DOUBLE || type == NPY_HALF) && PyArray_ISBEHAVED_RO(array);
}

nb::handle numpy_dtype(DataType type) {
  // They must not be destroyed after the interpreter.
  static std::array<nb::handle, 32> known;
  nb::handle& dtype = known.at(static_cast<size_t>(type));
  if (!dtype.is_valid()) {
    dtype =
        (type == DataType::keypoint ? nb::object(nb::module_::import_("foveal").attr("KEYPOINT"))
                                    : nb::module_::import_("numpy").attr("dtype")(dtype_name(type)))
            .release();
  }
  return dtype;
}

nb::object share_with_numpy(const Tensor& tensor) {
  using Owner = std::shared_ptr<const void>;
  Strides strides = tensor.strides();
  for (int64_t& stride : strides) stride *= size_of(tensor.type());
  nb::object array = nb::steal(PyArray_NewFromDescr(
      &PyArray_Type, reinterpret_cast<PyArray_Descr*>(numpy_dtype(tensor.type()).inc_ref().ptr()),
      tensor.rank(), tensor.shape().begin(), strides.begin(), tensor.raw_data(),
      tensor.is_writable() ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (!array.is_valid()) throw nb::python_error();
  // Without memory to share, NumPy has made its own.
  if (tensor.raw_data() == nullptr) return array;
  nb::capsule owner(new Owner(tensor.owner()),
                    [](void* held) noexcept { delete static_cast<Owner*>(held); });
  PyArray_SetBaseObject(as_array(array), owner.release().ptr());
  return array;
}

nb::list row_views(nb::handle array, std::span<const std::pair<int64_t, int64_t>> ranges) {
  PyArrayObject* whole = as_array(array);
  auto views = nb::steal<nb::list>(PyList_New(std::ssize(ranges)));
  if (!views.is_valid()) throw nb::python_error();
  for (size_t i = 0; i < ranges.size(); ++i) {
    const npy_intp shape[] = {ranges[i].second - ranges[i].first, PyArray_DIM(whole, 1)};
    PyObject* view = PyArray_NewFromDescr(
        &PyArray_Type, reinterpret_cast<PyArray_Descr*>(dtype_of(array).inc_ref().ptr()), 2, shape,
        nullptr, PyArray_GETPTR1(whole, ranges[i].first), NPY_ARRAY_WRITEABLE, nullptr);
    if (view == nullptr) throw nb::python_error();
    NB_LIST_SET_ITEM(views.ptr(), i, view);
    PyArray_SetBaseObject(as_array(view), array.inc_ref().ptr());
  }
  return views;
}

Tensor borrow_array(nb::handle source) {
  using enum DataType;
  // By NumPy's numbers. Bools may hold any byte, and are read as those.
  constexpr std::array types = {u8, i8, u8, i16, u16, i32, u32, i64, u64, i64, u64, f32, f64};
  if (!is_plain_array(source) || PyArray_TYPE(as_array(source)) == NPY_HALF) {
    return nb::cast<Tensor>(nb::module_::import_("foveal._arrays").attr("view")(source));
  }
  PyArrayObject* array = as_array(source);
  TensorInfo info(types.at(PyArray_TYPE(array)),
                  Shape(std::span<const int64_t>(PyArray_DIMS(array), PyArray_NDIM(array))));
  for (int axis = 0; !PyArray_IS_C_CONTIGUOUS(array) && axis < info.rank(); ++axis) {
    info.strides[axis] = PyArray_STRIDE(array, axis) / PyArray_ITEMSIZE(array);
  }
  return Tensor::view(info, static_cast<const void*>(PyArray_DATA(array)));
}

bool is_number(nb::handle item) {
  return PyFloat_CheckExact(item.ptr()) || PyLong_CheckExact(item.ptr()) ||
         PyBool_Check(item.ptr());
}

bool PreparedCall::is_possible(const nb::list& options) {
  return std::all_of(options.begin(), options.end(), is_comparable);
}

bool PreparedCall::is_worth_keeping() const {
  // Results that outgrow their inputs, as a range does, may come from a table of their own size.
  int64_t room = max_kept_scratch;
  for (const Tensor& input : inputs_) room += input.present() ? 16 * input.info().bytes() : 0;
  return operator_.scratch_bytes() <= max_kept_scratch && operator_.output_info().bytes() <= room;
}

std::unique_ptr<PreparedCall> PreparedCall::make(const Op& op, const nb::list& given,
                                                 std::vector<Tensor> tensors,
                                                 const nb::list& options, const Device& device) {
  Operator configured(op, {tensors.begin(), tensors.end()}, device);
  auto call = std::make_unique<PreparedCall>(std::move(configured), std::move(tensors));
  for (const Tensor& output : call->outputs_) {
    if (output.info().is_quantized() || output.type() == DataType::bf16) return nullptr;
  }
  for (const nb::handle option : options) call->options_.push_back(snapshot(option));
  // Beside f32 alone, a number's type does not depend on its value.
  const bool all_f32 = std::all_of(
      call->inputs_.begin(), call->inputs_.end(),
      [](const Tensor& input) { return !input.present() || input.type() == DataType::f32; });
  for (const nb::handle item : given) {
    if (is_plain_array(item)) {
      call->given_.push_back({Input::array, nb::borrow(dtype_of(item))});
    } else {
      call->given_.push_back(
          {all_f32 && real_value(item) ? Input::any_real : Input::fixed, nb::borrow(item)});
    }
  }
  // Not if a tensor is a copy of what was given.
  return call->serves(given, options) ? std::move(call) : nullptr;
}

bool PreparedCall::serves(const nb::list& given, const nb::list& options) const {
  if (given.size() != given_.size()) return false;
  for (size_t i = 0; i < given_.size(); ++i) {
    const auto& [kind, value] = given_[i];
    const nb::handle item = item_at(given, i);
    const bool fits = kind == Input::array      ? has_form(item, value, inputs_[i].info())
                      : kind == Input::any_real ? real_value(item).has_value()
                                                : is_same_value(value, item);
    if (!fits) return false;
  }
  for (size_t i = 0; i < options_.size(); ++i) {
    if (!is_same_value(options_[i], item_at(options, i))) return false;
  }
  return true;
}

nb::object PreparedCall::make_output(size_t index) {
  const TensorInfo& info = operator_.output_info(index);
  nb::object array;
  if (outputs_[index].owner() != nullptr) {
    // The first run has the tensors that preparing made.
    array = to_numpy(outputs_[index]);
  } else if (info.bytes() <= max_numpy_bytes && info.is_dense()) {
    auto* dtype = reinterpret_cast<PyArray_Descr*>(numpy_dtype(info.type).inc_ref().ptr());
    array = nb::steal(PyArray_Empty(info.rank(), info.shape.begin(), dtype, 0));
    if (!array.is_valid()) throw nb::python_error();
  } else {
    array = to_numpy(Tensor(info));
  }
  outputs_[index] = Tensor::view(info, PyArray_DATA(as_array(array)));
  return array;
}

nb::object PreparedCall::run(const nb::list& given, bool as_tuple) {
  for (size_t i = 0; i < given_.size(); ++i) {
    const nb::handle item = item_at(given, i);
    if (given_[i].kind == Input::array) {
      inputs_[i] = Tensor::view(inputs_[i].info(), PyArray_DATA(as_array(item)));
    } else if (given_[i].kind == Input::any_real) {
      *inputs_[i].data<float>() = static_cast<float>(real_value(item).value_or(0));
    }
  }
  nb::object results;
  if (outputs_.size() == 1 && !as_tuple) {
    results = make_output(0);
  } else {
    nb::list arrays;
    for (size_t i = 0; i < outputs_.size(); ++i) arrays.append(make_output(i));
    results = nb::tuple(arrays);
  }
  unlocked([&] { operator_.run(inputs_, outputs_); });
  return results;
}

std::unique_ptr<PreparedCall> PreparedCalls::take(size_t function, const nb::list& given,
                                                  const nb::list& options) {
  if (function >= by_function_.size()) return nullptr;
  auto& calls = by_function_[function];
  const auto found = std::find_if(calls.rbegin(), calls.rend(),
                                  [&](const auto& call) { return call->serves(given, options); });
  if (found == calls.rend()) return nullptr;
  std::unique_ptr<PreparedCall> call = std::move(*found);
  calls.erase(std::prev(found.base()));
  return call;
}

void PreparedCalls::keep(size_t function, std::unique_ptr<PreparedCall> call) {
  by_function_.resize(std::max(by_function_.size(), function + 1));
  auto& calls = by_function_[function];
  if (calls.size() == calls_per_function) calls.erase(calls.begin());
  calls.push_back(std::move(call));
}

}  // namespace foveal::python
