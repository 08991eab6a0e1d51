#include <cstring>

#include "prepared_call.hpp"

namespace foveal::python {

namespace {

using Code = nb::dlpack::dtype_code;

struct TypeEntry {
  DataType type;
  std::string_view name;
  Code code;

  nb::dlpack::dtype dlpack() const {
    return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(type)), 1};
  }
};

constexpr std::array<TypeEntry, 13> type_entries = {{
    {DataType::f32, "float32", Code::Float},
    {DataType::f16, "float16", Code::Float},
    {DataType::bf16, "bfloat16", Code::Bfloat},
    {DataType::f64, "float64", Code::Float},
    {DataType::i8, "int8", Code::Int},
    {DataType::u8, "uint8", Code::UInt},
    {DataType::i16, "int16", Code::Int},
    {DataType::u16, "uint16", Code::UInt},
    {DataType::i32, "int32", Code::Int},
    {DataType::u32, "uint32", Code::UInt},
    {DataType::i64, "int64", Code::Int},
    {DataType::u64, "uint64", Code::UInt},
    {DataType::boolean, "bool", Code::Bool},
}};

template <class Matches>
const TypeEntry* find_type(const Matches& matches) {
  const auto* found = std::find_if(type_entries.begin(), type_entries.end(), matches);
  return found == type_entries.end() ? nullptr : found;
}

template <class Array>
Tensor view_of(const Array& array) {
  if (array.device_type() != nb::device::cpu::value) {
    throw Error(ErrorKind::unsupported, "expected an array in the host's memory");
  }
  const TypeEntry* entry =
      find_type([&](const TypeEntry& known) { return known.dlpack() == array.dtype(); });
  if (entry == nullptr) {
    throw Error(ErrorKind::unsupported, "expected an array of real numbers or bools");
  }
  const TensorInfo info(entry->type, Shape(std::span(array.shape_ptr(), array.ndim())));
  return Tensor::view(info.with_strides(Strides(std::span(array.stride_ptr(), array.ndim()))),
                      array.data(), std::make_shared<Array>(array));
}

// Of the elements from this axis on.
// NumPy and PyTorch take any byte but 0 for true, and C++ only 1.
Tensor with_plain_bools(const Tensor& tensor) {
  if (tensor.type() != DataType::boolean || tensor.elements() == 0) return tensor;
  const auto* bytes = reinterpret_cast<const uint8_t*>(tensor.raw_data());
  if (!has_byte_above_one(tensor.info(), bytes)) return tensor;
  const TensorInfo info = TensorInfo(DataType::u8, tensor.shape()).with_strides(tensor.strides());
  return foveal::cast(Tensor::view(info, bytes), {DataType::boolean});
}

template <class Framework>
nb::object export_array(const Tensor& given) {
  if (given.type() == DataType::keypoint) {
    throw nb::buffer_error("DLPack has no key points: take them through numpy()");
  }
  auto kept = std::make_unique<Tensor>(given.to_host());
  const Tensor& tensor = *kept;
  const nb::capsule owner(kept.release(),
                          [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const nb::dlpack::dtype dtype =
      find_type([&](const TypeEntry& known) { return known.type == tensor.type(); })->dlpack();
  const auto make = [&]<class... Access>() {
    return nb::cast(nb::ndarray<Framework, Access...>(tensor.raw_data(), shape.size(), shape.data(),
                                                      owner, tensor.strides().begin(), dtype,
                                                      nb::device::cpu::value));
  };
  return tensor.is_writable() ? make.template operator()<>() : make.template operator()<nb::ro>();
}

void bind_quantization(nb::module_& module) {
  using State = std::pair<int, std::pair<std::vector<float>, std::vector<int32_t>>>;
  nb::class_<Quantization>(
      module, "Quantization",
      "How stored integers stand for real numbers: scale * (stored - zero_point).")
      .def(nb::init<float, int32_t>(), "scale"_a, "zero_point"_a = 0)
      .def_static("per_channel", Quantization::per_channel, "axis"_a, "scales"_a,
                  "zero_points"_a = std::vector<int32_t>(),
                  "One scale and zero point per index of `axis`.")
      .def_prop_ro(
          "scale", [](const Quantization& self) { return self.scale(); },
          "The first, or only, scale.")
      .def_prop_ro(
          "zero_point", [](const Quantization& self) { return self.zero_point(); },
          "The first, or only, zero point.")
      .def_prop_ro("scales", &Quantization::scales)
      .def_prop_ro("zero_points", &Quantization::zero_points)
      .def_prop_ro(
          "axis",
          [](const Quantization& self) {
            return self.is_per_channel() ? std::optional(self.axis()) : std::nullopt;
          },
          "None for one scale per tensor.")
      .def(
          "__eq__",
          [](const Quantization& self, nb::handle other) {
            return nb::isinstance<Quantization>(other) && self == nb::cast<Quantization>(other);
          },
          nb::arg().none())
      .def("__repr__",
           [](const Quantization& self) {
             return self.is_per_channel()
                        ? nb::str("Quantization.per_channel({}, {}, {})")
                              .format(self.axis(), self.scales(), self.zero_points())
                        : nb::str("Quantization({:.9g}, {})")
                              .format(self.scale(), self.zero_point());
           })
      .def("__getstate__",
           [](const Quantization& self) {
             return State{self.axis(), {self.scales(), self.zero_points()}};
           })
      .def("__setstate__", [](Quantization* self, const State& state) {
        const auto& [scales, zero_points] = state.second;
        new (self) Quantization(state.first < 0
                                    ? Quantization(scales.at(0), zero_points.at(0))
                                    : Quantization::per_channel(state.first, scales, zero_points));
      });
}

std::optional<Quantization> quantization_of(const Tensor& tensor) {
  return tensor.info().is_quantized() ? std::optional(tensor.info().quantization) : std::nullopt;
}

nb::tuple shape_of(const Tensor& tensor) {
  return nb::tuple(nb::cast(std::vector(tensor.shape().begin(), tensor.shape().end())));
}

nb::tuple tensor_state(const Tensor& tensor) {
  const Tensor dense = tensor.clone();
  return nb::make_tuple(dtype_name(tensor.type()), shape_of(tensor), quantization_of(tensor),
                        nb::bytes(dense.raw_data(), dense.info().bytes()));
}

void restore_tensor(Tensor* self, const nb::tuple& state) {
  const TensorInfo info(data_type_named(nb::cast<std::string_view>(state[0])),
                        Shape(nb::cast<std::vector<int64_t>>(state[1])),
                        nb::cast<std::optional<Quantization>>(state[2]).value_or(Quantization()));
  const auto content = nb::cast<nb::bytes>(state[3]);
  if (std::cmp_not_equal(content.size(), info.bytes())) refuse("the pickled tensor is damaged");
  std::memcpy((new (self) Tensor(info))->raw_data(), content.data(), content.size());
}

Tensor share_array(nb::handle source) {
  if (nb::isinstance<Tensor>(source)) return nb::cast<Tensor>(source);
  if (nb::ndarray<> writable; nb::try_cast(source, writable, false)) return view_of(writable);
  if (nb::ndarray<nb::ro> read_only; nb::try_cast(source, read_only, false)) {
    return view_of(read_only);
  }
  refuse(std::string("expected an array of real numbers or bools that can be shared, got this ") +
         nb::inst_name(source).c_str());
}

nb::object to_dlpack(const Tensor& tensor, const nb::kwargs& options) {
  const nb::object copy = options.attr("pop")("copy", nb::none());
  if (!tensor.on_host() && copy.is(nb::handle(Py_False))) {
    throw nb::buffer_error("a tensor in a device's memory can only be exported as a copy");
  }
  return export_array<nb::array_api>(copy.is(nb::handle(Py_True)) ? tensor.clone() : tensor)
      .attr("__dlpack__")(**options);
}

}  // namespace

bool has_byte_above_one(const TensorInfo& info, const uint8_t* data, int axis) {
  if (axis == info.rank()) return *data > 1;
  const int64_t stride = info.strides[axis];
  const int64_t size = stride == 0 ? 1 : info.shape[axis];
  if (axis + 1 == info.rank()) {
    // The widest that every CPU has.
    using Block = uint64_t __attribute__((vector_size(16)));
    const auto block_at = [&](int64_t i) __attribute__((always_inline)) {
      Block block;
      std::memcpy(&block, data + i, sizeof block);
      return block;
    };
    Block blocks = {};
    int64_t i = 0;
    for (; stride == 1 && i + 64 <= size; i += 64) {
      blocks |= (block_at(i) | block_at(i + 16)) | (block_at(i + 32) | block_at(i + 48));
    }
    uint64_t all = blocks[0] | blocks[1];
    for (; i < size; ++i) all |= data[i * stride];
    return (all & 0xfefefefefefefefe) != 0;
  }
  if (axis == 0 && info.is_dense()) return has_byte_above_one({info.type, {info.elements()}}, data);
  for (int64_t i = 0; i < size; ++i) {
    if (has_byte_above_one(info, data + i * stride, axis + 1)) return true;
  }
  return false;
}

Tensor view_array(nb::handle source) { return with_plain_bools(share_array(source)); }

nb::object to_numpy(const Tensor& tensor) {
  if (tensor.type() == DataType::bf16) {
    refuse("NumPy has no bfloat16: cast the tensor to float32, or take it through DLPack");
  }
  return share_with_numpy(tensor.on_host() ? tensor : unlocked([&] { return tensor.to_host(); }));
}

std::string_view dtype_name(DataType type) {
  const TypeEntry* entry = find_type([&](const TypeEntry& known) { return known.type == type; });
  return entry != nullptr ? entry->name : to_string(type);
}

DataType data_type_named(std::string_view name) {
  const TypeEntry* entry = find_type([&](const TypeEntry& known) { return known.name == name; });
  if (entry == nullptr) {
    throw Error(ErrorKind::unsupported,
                "the element type " + std::string(name) + " is not supported");
  }
  return entry->type;
}

void bind_tensors(nb::module_& module) {
  bind_quantization(module);
  nb::class_<Tensor>(module, "Tensor",
                     "An array that NumPy cannot hold: quantized, bfloat16, or in a device's "
                     "memory. Make one with `foveal.tensor`.")
      .def_prop_ro("shape", shape_of)
      .def_prop_ro(
          "dtype", [](const Tensor& self) { return dtype_name(self.type()); },
          "The name of the stored type, as in 'uint8'.")
      .def_prop_ro("quantization", quantization_of)
      .def_prop_ro("on_host", &Tensor::on_host)
      .def(
          "to",
          [](const Tensor& self, nb::handle device) {
            return unlocked([&, target = device_of(device)] { return self.to(target); });
          },
          nb::sig("def to(self, device: Device | str) -> Tensor"), "device"_a,
          "This tensor if it is in the device's memory, or else a copy there.")
      .def("numpy", to_numpy, "The stored values. On the host they are shared, not copied.")
      .def(
          "with_quantization",
          [](const Tensor& self, const std::optional<Quantization>& mapping) {
            return self.with_quantization(mapping.value_or(Quantization()));
          },
          "quantization"_a.none(),
          "A view of the same integers that stands for other real numbers.")
      .def(
          "__array__",
          [](const Tensor& self, nb::handle dtype, nb::handle copy) {
            return nb::module_::import_("numpy").attr("array")(to_numpy(self), dtype,
                                                               "copy"_a = copy);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", to_dlpack)
      .def("__dlpack_device__",
           [](const Tensor& /*self*/) { return std::pair(nb::device::cpu::value, 0); })
      .def("__repr__",
           [](const Tensor& self) {
             return "<foveal.Tensor " + to_string(self.info()) +
                    (self.on_host() ? ">" : ", on a device>");
           })
      .def("__getstate__", tensor_state)
      .def("__setstate__", restore_tensor);
  module.def("view", view_array);
  module.def("view_for_writing", share_array);
  module.def("view_keypoints", [](nb::handle source) {
    const Tensor bytes = view_array(source);
    const int64_t count = bytes.elements() / size_of(DataType::keypoint);
    return Tensor::view({DataType::keypoint, {count}}, bytes.raw_data(), bytes.owner());
  });
  module.def("clone", &Tensor::clone);

  module.def(
      "threshold_keypoints",
      [](const Tensor& image, int threshold, std::optional<int64_t> capacity, nb::handle device) {
        const KeyPoints found = unlocked([&, target = device_of(device)] {
          return threshold_keypoints(image, threshold, capacity, target);
        });
        return std::pair(found.points, found.count);
      },
      "image"_a, "threshold"_a, "capacity"_a.none(), "device"_a);
}

}  // namespace foveal::python
