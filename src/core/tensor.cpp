#include "foveal/tensor.hpp"

#include <cstring>

#include "core/arithmetic.hpp"
#include "core/backend.hpp"
#include "core/host_copy.hpp"
#include "core/memory.hpp"
#include "core/strides.hpp"
#include "foveal/device.hpp"

namespace foveal {

Tensor::Tensor(const TensorInfo& info) : info_(info) {
  expect(info.present(), "tensor type", "an element type", info.type);
  const Extent extent = extent_of(info);
  const std::shared_ptr<std::byte> memory = allocate(extent.end - extent.begin);
  data_ = memory.get() - extent.begin;
  owner_ = memory;
}

Tensor::Tensor(const TensorInfo& info, const Device& device)
    : info_(info.dense()), memory_(device.backend().allocate(info.bytes())) {
  if (on_host()) *this = Tensor(info_);
}

Tensor Tensor::zeros(const TensorInfo& info) {
  Tensor tensor(info);
  const Extent extent = extent_of(info);
  std::memset(tensor.data_ + extent.begin, 0, extent.end - extent.begin);
  return tensor;
}

Tensor Tensor::view(const TensorInfo& info, void* data, std::shared_ptr<const void> owner) {
  expect(info.present(), "tensor type", "an element type", info.type);
  expect(data != nullptr || info.elements() == 0, "tensor data", "an address", "null");
  const int64_t alignment =
      info.type == DataType::keypoint ? alignof(KeyPoint) : size_of(info.type);
  if (reinterpret_cast<uintptr_t>(data) % alignment != 0) {
    invalid("tensor data: {} needs an address that is a multiple of {}", info.type, alignment);
  }
  Tensor tensor;
  tensor.info_ = info;
  tensor.data_ = static_cast<std::byte*>(data);
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::view(const TensorInfo& info, const void* data, std::shared_ptr<const void> owner) {
  Tensor tensor = view(info, const_cast<void*>(data), std::move(owner));
  tensor.writable_ = false;
  return tensor;
}

std::byte* Tensor::raw_data() const {
  if (!on_host()) invalid("the tensor is in a device's memory: copy it with to_host() first");
  return data_;
}

void Tensor::check_access(DataType type, bool write) const {
  if (type != info_.type) invalid("the tensor holds {}, not {}", info_.type, type);
  if (write && !writable_) invalid("the tensor is read-only");
}

Tensor Tensor::reshaped(const Shape& shape) const {
  const TensorInfo dense(info_.type, shape, info_.quantization);
  if (dense.elements() != elements()) invalid("cannot reshape {} to {}", info_.shape, shape);
  if (info_.quantization.is_per_channel()) unsupported("cannot reshape {}", info_);
  const std::optional<Strides> strides = reshaped_strides(info_, shape);
  if (!strides) {
    invalid("cannot view {} with strides {} as {}: use contiguous() first", info_.shape,
            info_.strides, shape);
  }
  Tensor result = *this;
  result.info_ = dense.with_strides(*strides);
  return result;
}

Tensor Tensor::permuted(const Dims& order) const {
  Tensor result = *this;
  result.info_ = foveal::permuted(info_, order);
  result.data_ = raw_data();  // Device tensors are always dense, so this refuses them.
  return result;
}

Tensor Tensor::sliced(int axis, int64_t begin, int64_t end) const {
  axis = resolve_axis(axis, rank());
  if (begin < 0 || begin > end || end > info_.shape[axis]) {
    invalid("cannot take {} to {} of an axis of size {}", begin, end, info_.shape[axis]);
  }
  if (axis == info_.quantization.axis()) unsupported("cannot slice the channels of {}", info_);
  Tensor result = *this;
  result.info_.shape[axis] = end - begin;
  result.data_ =
      raw_data() + (result.elements() == 0 ? 0 : begin * info_.strides[axis] * size_of(info_.type));
  return result;
}

Tensor Tensor::with_quantization(Quantization quantization) const {
  Tensor result = *this;
  result.info_ =
      TensorInfo(info_.type, info_.shape, std::move(quantization)).with_strides(info_.strides);
  return result;
}

Tensor Tensor::clone() const {
  Tensor result(info_.dense());
  if (on_host()) {
    copy_elements(info_, data_, result.info_, result.data_);
  } else {
    memory_->read(result.data_, info_.bytes(), 0);
  }
  return result;
}

Tensor Tensor::to(const Device& device) const {
  if (!device.backend().has_own_memory()) return to_host();
  if (!on_host() && memory_->belongs_to(device.backend())) return *this;
  Tensor result(info_, device);
  result.copy_from(*this);
  return result;
}

void Tensor::copy_from(const Tensor& source) const {
  check_access(source.type(), true);
  expect(source.shape() == shape(), "source shape", shape(), source.shape());
  const Tensor from = may_overlap(source, *this) ? source.clone() : source.to_host();
  if (on_host()) {
    copy_elements(from.info_, from.data_, info_, data_);
  } else {
    memory_->write(from.contiguous().data_, info_.bytes(), 0);
  }
}

const Tensor* NamedTensors::find(std::string_view name) const {
  const auto found =
      std::find_if(begin(), end(), [&](const Entry& entry) { return entry.first == name; });
  if (found != end()) return &found->second;
  for (const auto& [alias, index] : aliases_) {
    if (alias == name) return &entries_[index].second;
  }
  return nullptr;
}

const Tensor& NamedTensors::operator[](std::string_view name) const {
  const Tensor* tensor = find(name);
  if (tensor == nullptr) invalid("there is no tensor named \"{}\"", name);
  return *tensor;
}

}  // namespace foveal
