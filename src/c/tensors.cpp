#include "c/values.hpp"

using namespace foveal;
using namespace foveal::c;

namespace foveal::c {

namespace {

constexpr bool types_have_the_same_numbers() {
  using enum DataType;
  return std::ranges::equal(
      std::array{none, f32, f16, bf16, f64, i8, u8, i16, u16, i32, u32, i64, u64, boolean,
                 keypoint},
      std::array{FOVEAL_NO_TYPE, FOVEAL_F32, FOVEAL_F16, FOVEAL_BF16, FOVEAL_F64, FOVEAL_I8,
                 FOVEAL_U8, FOVEAL_I16, FOVEAL_U16, FOVEAL_I32, FOVEAL_U32, FOVEAL_I64, FOVEAL_U64,
                 FOVEAL_BOOL, FOVEAL_KEYPOINT},
      {}, type_number);
}

static_assert(types_have_the_same_numbers());
static_assert(FOVEAL_MAX_RANK == max_rank);
static_assert(sizeof(foveal_keypoint) == sizeof(KeyPoint));

TensorInfo info_from(foveal_type type, const int64_t* shape, const int64_t* strides, size_t rank) {
  const TensorInfo dense(data_type_from(type), Shape(required_array(shape, rank, "shape")));
  return strides == nullptr ? dense : dense.with_strides(Strides(std::span(strides, rank)));
}

void* host_address(const Tensor& tensor) {
  if (!tensor.on_host()) {
    invalid("the tensor is in a device's memory: copy it with foveal_tensor_clone() first");
  }
  return tensor.raw_data();
}

}  // namespace

DataType data_type_from(foveal_type type) {
  expect(type >= FOVEAL_NO_TYPE && type <= FOVEAL_KEYPOINT, "type", "a foveal_type", type);
  return static_cast<DataType>(type);
}

Quantization quantization_from(int32_t axis, const float* scales, const int32_t* zero_points,
                               size_t count) {
  if (count == 0) return {};
  const std::span all_scales = required_array(scales, count, "scales");
  const std::span all_zero_points(zero_points, zero_points == nullptr ? 0 : count);
  if (axis == FOVEAL_PER_TENSOR) {
    expect(count == 1, "number of scales", "1 for a whole tensor", count);
    return {all_scales[0], all_zero_points.empty() ? 0 : all_zero_points[0]};
  }
  return Quantization::per_channel(axis, {all_scales.begin(), all_scales.end()},
                                   {all_zero_points.begin(), all_zero_points.end()});
}

std::tuple<int32_t, const float*, const int32_t*, size_t> parts_of(
    const Quantization& quantization) {
  return {quantization.is_per_channel() ? quantization.axis() : FOVEAL_PER_TENSOR,
          quantization.scales().data(), quantization.zero_points().data(),
          quantization.scales().size()};
}

}  // namespace foveal::c

foveal_status foveal_type_size(foveal_type type, size_t* size) {
  return Results(size).from([&] { return size_of(data_type_from(type)); });
}

foveal_status foveal_tensor_create(foveal_type type, const int64_t* shape, size_t rank,
                                   foveal_tensor** tensor) {
  return create(
      tensor, [&] { return foveal_tensor{Tensor::zeros(info_from(type, shape, nullptr, rank))}; });
}

foveal_status foveal_tensor_view(void* data, foveal_type type, const int64_t* shape,
                                 const int64_t* strides, size_t rank, foveal_tensor** tensor) {
  return create(tensor, [&] {
    return foveal_tensor{Tensor::view(info_from(type, shape, strides, rank), data)};
  });
}

foveal_status foveal_tensor_view_const(const void* data, foveal_type type, const int64_t* shape,
                                       const int64_t* strides, size_t rank,
                                       foveal_tensor** tensor) {
  return create(tensor, [&] {
    return foveal_tensor{Tensor::view(info_from(type, shape, strides, rank), data)};
  });
}

foveal_status foveal_tensor_clone(const foveal_tensor* tensor, foveal_tensor** copy) {
  return create(copy, [&] { return foveal_tensor{tensor_of(tensor).clone()}; });
}

foveal_status foveal_tensor_to_device(const foveal_tensor* tensor, const foveal_device* device,
                                      foveal_tensor** result) {
  return create(result, [&] { return foveal_tensor{tensor_of(tensor).to(device_of(device))}; });
}

void foveal_tensor_free(foveal_tensor* tensor) { delete tensor; }

foveal_status foveal_tensor_copy(const foveal_tensor* destination, const foveal_tensor* source) {
  return guarded(
      [&] { tensor_of(destination, "destination").copy_from(tensor_of(source, "source")); });
}

foveal_status foveal_tensor_set_quantization(foveal_tensor* tensor, int32_t axis,
                                             const float* scales, const int32_t* zero_points,
                                             size_t count) {
  return guarded([&] {
    Tensor& own = required(tensor, "tensor").tensor;
    own = own.with_quantization(quantization_from(axis, scales, zero_points, count));
  });
}

foveal_status foveal_tensor_quantization(const foveal_tensor* tensor, int32_t* axis,
                                         const float** scales, const int32_t** zero_points,
                                         size_t* count) {
  return Results(axis, scales, zero_points, count).from([&] {
    return parts_of(tensor_of(tensor).info().quantization);
  });
}

foveal_status foveal_tensor_type(const foveal_tensor* tensor, foveal_type* type) {
  return Results(type).from([&] { return type_number(tensor_of(tensor).type()); });
}

foveal_status foveal_tensor_shape(const foveal_tensor* tensor, const int64_t** shape,
                                  const int64_t** strides, size_t* rank) {
  return Results(shape, strides, rank).from([&] {
    const TensorInfo& info = tensor_of(tensor).info();
    return std::tuple(info.shape.begin(), info.strides.begin(), info.rank());
  });
}

foveal_status foveal_tensor_elements(const foveal_tensor* tensor, int64_t* count) {
  return Results(count).from([&] { return tensor_of(tensor).elements(); });
}

foveal_status foveal_tensor_is_writable(const foveal_tensor* tensor, int32_t* is_writable) {
  return Results(is_writable).from([&] { return tensor_of(tensor).is_writable(); });
}

foveal_status foveal_tensor_is_on_host(const foveal_tensor* tensor, int32_t* is_on_host) {
  return Results(is_on_host).from([&] { return tensor_of(tensor).on_host(); });
}

foveal_status foveal_tensor_data(const foveal_tensor* tensor, const void** data) {
  return Results(data).from([&] { return host_address(tensor_of(tensor)); });
}

foveal_status foveal_tensor_writable_data(const foveal_tensor* tensor, void** data) {
  return Results(data).from([&] {
    if (!tensor_of(tensor).is_writable()) invalid("the tensor is read-only");
    return host_address(tensor_of(tensor));
  });
}
