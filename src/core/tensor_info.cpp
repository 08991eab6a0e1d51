#include "core/arithmetic.hpp"
#include "core/elements.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "foveal/tensor.hpp"

namespace foveal {

namespace {

void check_quantization(const TensorInfo& info) {
  const Quantization& quantization = info.quantization;
  expect(is_integer(info.type), "quantized type", "an integer type", info.type);
  for (const int32_t zero_point : quantization.zero_points()) {
    const bool fits =
        visit_integer(info.type, [&]<class T>(T) { return std::in_range<T>(zero_point); });
    if (!fits) invalid("zero point: {} does not fit in {}", zero_point, info.type);
  }
  if (quantization.is_per_channel()) {
    const int64_t channels =
        info.shape[resolve_axis(quantization.axis(), info.rank(), "quantization axis")];
    expect(std::ssize(quantization.scales()) == channels, "number of scales", channels,
           quantization.scales().size());
  }
}

}  // namespace

TensorInfo::TensorInfo(DataType element_type, const Shape& sizes, Quantization mapping)
    : type(element_type), shape(sizes), strides(sizes), quantization(std::move(mapping)) {
  int64_t stride = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    expect(shape[axis] >= 0, "shape", "no negative size", shape);
    strides[axis] = stride;
    stride = checked_multiply(stride, std::max<int64_t>(shape[axis], 1));
  }
  expect(stride <= max_elements, "shape", "at most 2^40 elements", shape);
  if (is_quantized()) check_quantization(*this);
}

bool TensorInfo::is_dense() const {
  if (elements() == 0) return true;
  int64_t stride = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != stride) return false;
    stride *= shape[axis];
  }
  return true;
}

TensorInfo TensorInfo::with_strides(const Strides& distances) const {
  expect(distances.size() == rank(), "number of strides", rank(), distances.size());
  TensorInfo result = *this;
  result.strides = distances;
  extent_of(result);
  return result;
}

bool TensorInfo::operator==(const TensorInfo& other) const {
  if (type != other.type || shape != other.shape || quantization != other.quantization) {
    return false;
  }
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != other.strides[axis]) return elements() == 0;
  }
  return true;
}

std::string to_string(const TensorInfo& info) {
  if (!info.present()) return "nothing";
  std::string text = fmt::format("{}{}", info.type, info.shape);
  const Quantization& quantization = info.quantization;
  if (quantization.is_per_channel()) {
    text += fmt::format(" quantized along axis {}", quantization.axis());
  } else if (info.is_quantized()) {
    text +=
        fmt::format(" at scale {}, zero point {}", quantization.scale(), quantization.zero_point());
  }
  return text;
}

}  // namespace foveal
