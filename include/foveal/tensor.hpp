#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "foveal/data_type.hpp"
#include "foveal/quantization.hpp"
#include "foveal/shape.hpp"

namespace foveal {

class Device;
class DeviceMemory;

/// All there is to know about a tensor, short of its values and where they are.
struct FOVEAL_API TensorInfo {
  DataType type = DataType::none;
  Shape shape;
  Strides strides;
  Quantization quantization;

  /// Describes an optional input that is left out.
  TensorInfo() = default;
  /// Dense, with the last axis contiguous. Throws if a size is negative or the total overflows.
  TensorInfo(DataType element_type, const Shape& sizes, Quantization mapping = {});

  bool present() const { return type != DataType::none; }
  bool is_quantized() const { return !quantization.empty(); }
  bool is_dense() const;
  int rank() const { return shape.size(); }
  int64_t elements() const { return shape.product(); }
  /// The size of a dense copy.
  int64_t bytes() const { return elements() * size_of(type); }
  TensorInfo dense() const { return {type, shape, quantization}; }
  TensorInfo with_strides(const Strides& distances) const;

  /// Strides that no element depends on are not compared.
  bool operator==(const TensorInfo& other) const;
};

/// As in "f32[1, 3, 224, 224]".
FOVEAL_API std::string to_string(const TensorInfo& info);

/// A handle to an array. Copies of a handle share the elements, as do the views made from it.
///
/// A tensor owns its memory or views the caller's. There is no hidden padding: no operator reads
/// or writes anything but the elements that the shape and strides name.
class FOVEAL_API Tensor {
 public:
  /// An optional input that is left out.
  Tensor() = default;
  /// Allocates on the host. The elements are not initialised.
  explicit Tensor(const TensorInfo& info);
  /// Allocates a dense tensor in the device's memory, which is the host's for the CPU.
  Tensor(const TensorInfo& info, const Device& device);
  static Tensor zeros(const TensorInfo& info);

  /// Views memory that `owner`, or else the caller, keeps alive. `data` is element [0, 0, ...].
  static Tensor view(const TensorInfo& info, void* data, std::shared_ptr<const void> owner = {});
  /// The same, for memory that must not be written.
  static Tensor view(const TensorInfo& info, const void* data,
                     std::shared_ptr<const void> owner = {});
  /// Views a dense array.
  template <class T>
  static Tensor view(T* data, const Shape& shape) {
    return view(TensorInfo(data_type_of<std::remove_const_t<T>>, shape), data);
  }
  /// Copies `values`, which must number as many as the shape holds.
  template <class T>
  static Tensor from(const std::vector<T>& values, const Shape& shape) {
    return view(values.data(), {static_cast<int64_t>(values.size())}).clone().reshaped(shape);
  }
  template <class T>
  static Tensor scalar(T value) {
    return view(&value, {}).clone();
  }

  const TensorInfo& info() const { return info_; }
  DataType type() const { return info_.type; }
  const Shape& shape() const { return info_.shape; }
  const Strides& strides() const { return info_.strides; }
  int rank() const { return info_.rank(); }
  int64_t elements() const { return info_.elements(); }
  bool present() const { return info_.present(); }
  bool is_writable() const { return writable_; }
  bool on_host() const { return memory_ == nullptr; }

  /// The address of element [0, 0, ...]. Throws for a tensor that is not on the host.
  std::byte* raw_data() const;
  /// The same, and throws unless T is the element type, const if the tensor is read-only.
  template <class T>
  T* data() const {
    check_access(data_type_of<std::remove_const_t<T>>, !std::is_const_v<T>);
    return reinterpret_cast<T*>(raw_data());
  }
  /// The elements in row order, wherever they are. T must be the element type.
  template <class T>
  std::vector<T> to_vector() const {
    const Tensor dense = to_host().contiguous();
    const T* first = dense.data<const T>();
    return std::vector<T>(first, first + elements());
  }

  /// A view with another shape of the same size. Throws if the strides do not allow one.
  Tensor reshaped(const Shape& shape) const;
  /// A view whose axis i is this tensor's axis `order[i]`.
  Tensor permuted(const Dims& order) const;
  /// A view of the indices from `begin` up to, but without, `end` along `axis`.
  Tensor sliced(int axis, int64_t begin, int64_t end) const;
  /// A view of the same integers that stands for other real numbers.
  Tensor with_quantization(Quantization quantization) const;

  /// A dense copy on the host.
  Tensor clone() const;
  /// This tensor if it is dense, or else clone().
  Tensor contiguous() const { return info_.is_dense() ? *this : clone(); }
  /// This tensor if it is in the device's memory, or else a copy there.
  Tensor to(const Device& device) const;
  Tensor to_host() const { return on_host() ? *this : clone(); }
  /// Overwrites the elements with those of a tensor of the same type and shape.
  void copy_from(const Tensor& source) const;

  /// What keeps the host memory alive. Null for a view whose caller does so.
  const std::shared_ptr<const void>& owner() const { return owner_; }
  /// These two are for the library's own use. The memory is null on the host.
  Tensor(TensorInfo info, std::shared_ptr<DeviceMemory> memory, bool writable)
      : info_(std::move(info)), memory_(std::move(memory)), writable_(writable) {}
  DeviceMemory* device_memory() const { return memory_.get(); }

 private:
  void check_access(DataType type, bool write) const;

  TensorInfo info_;
  std::byte* data_ = nullptr;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<DeviceMemory> memory_;
  bool writable_ = true;
};

/// Tensors by name, in order: a model's inputs or outputs, or the content of a weights file.
class FOVEAL_API NamedTensors {
 public:
  using Entry = std::pair<std::string, Tensor>;

  NamedTensors() = default;
  NamedTensors(std::initializer_list<Entry> entries) : entries_(entries) {}

  /// find() and [] know it by `alias` too, unless that is empty.
  void add(std::string name, Tensor tensor, std::string alias = {}) {
    if (!alias.empty()) aliases_.emplace_back(std::move(alias), entries_.size());
    entries_.emplace_back(std::move(name), std::move(tensor));
  }
  /// Null if there is no such name.
  const Tensor* find(std::string_view name) const;
  /// Throws if there is no such name.
  const Tensor& operator[](std::string_view name) const;
  const Tensor& operator[](int index) const { return entries_.at(index).second; }
  size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
  std::vector<std::pair<std::string, size_t>> aliases_;
};

}  // namespace foveal
