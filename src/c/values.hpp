#pragma once

// Devices, tensors and what describes them, as the other C functions take and give them.

#include "c/boundary.hpp"
#include "foveal/device.hpp"
#include "foveal/tensor.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct foveal_device {
  foveal::Device device;
  std::string name = device.name();
  std::string description = device.description();
};

struct foveal_tensor {
  foveal::Tensor tensor;
};
// NOLINTEND(readability-identifier-naming)

namespace foveal::c {

inline const Device& device_of(const foveal_device* handle) {
  return required(handle, "device").device;
}

inline const Tensor& tensor_of(const foveal_tensor* handle, std::string_view argument = "tensor") {
  return required(handle, argument).tensor;
}

// The two enumerations have the same numbers.
DataType data_type_from(foveal_type type);
constexpr foveal_type type_number(DataType type) { return static_cast<foveal_type>(type); }

Quantization quantization_from(int32_t axis, const float* scales, const int32_t* zero_points,
                               size_t count);
// Those four again. The arrays last as long as any copy of the quantization.
std::tuple<int32_t, const float*, const int32_t*, size_t> parts_of(
    const Quantization& quantization);

}  // namespace foveal::c
