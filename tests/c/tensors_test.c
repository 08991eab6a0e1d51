#include "harness.h"

static void an_owned_tensor_begins_as_zeros(void) {
  foveal_tensor* tensor;
  const int64_t *shape, *strides;
  size_t rank;
  void* data;
  OK(foveal_tensor_create(FOVEAL_F32, INTS(2, 3), 2, &tensor));
  OK(foveal_tensor_shape(tensor, &shape, &strides, &rank));
  CHECK(rank == 2 && shape[0] == 2 && shape[1] == 3 && strides[0] == 3 && strides[1] == 1);
  OK(foveal_tensor_writable_data(tensor, &data));
  ((float*)data)[4] = 7;
  CHECK(HOLDS(tensor, 0, 0, 0, 0, 7, 0));
  foveal_tensor_free(tensor);
}

static void scalars_and_empty_tensors_need_no_arrays(void) {
  foveal_tensor* scalar = view_floats(FLOATS(5), NULL, 0);
  foveal_tensor* empty = view_floats(NULL, INTS(3, 0), 2);
  int64_t elements;
  OK(foveal_tensor_elements(empty, &elements));
  CHECK(elements == 0 && HOLDS(scalar, 5));
  foveal_tensor_free(scalar);
  foveal_tensor_free(empty);
}

static void a_view_shares_strided_memory(const foveal_device* cpu) {
  float rows[] = {1, 2, -1, 3, 4, -1};
  foveal_tensor *upside_down, *same, *copy;
  foveal_tensor* source = view_floats(FLOATS(5, 6, 7, 8), INTS(2, 2), 2);
  OK(foveal_tensor_view(rows + 3, FOVEAL_F32, INTS(2, 2), INTS(-3, 1), 2, &upside_down));
  OK(foveal_tensor_to_device(upside_down, cpu, &same));
  OK(foveal_tensor_clone(upside_down, &copy));
  OK(foveal_tensor_copy(upside_down, source));
  foveal_tensor_free(upside_down);
  CHECK(rows[0] == 7 && rows[2] == -1 && rows[4] == 6);
  CHECK(HOLDS(same, 5, 6, 7, 8) && HOLDS(copy, 3, 4, 1, 2));
  foveal_tensor_free(same);
  foveal_tensor_free(copy);
  foveal_tensor_free(source);
}

static void a_const_view_is_never_written(void) {
  static const float values[] = {1, 2};
  foveal_tensor* tensor;
  int32_t is_writable, is_on_host;
  const void* data;
  void* writable = GARBAGE;
  OK(foveal_tensor_view_const(values, FOVEAL_F32, INTS(2), NULL, 1, &tensor));
  OK(foveal_tensor_is_writable(tensor, &is_writable));
  OK(foveal_tensor_is_on_host(tensor, &is_on_host));
  OK(foveal_tensor_data(tensor, &data));
  INVALID("read-only", foveal_tensor_writable_data(tensor, &writable));
  INVALID("read-only", foveal_tensor_copy(tensor, tensor));
  CHECK(!is_writable && is_on_host && data == values && writable == NULL);
  foveal_tensor_free(tensor);
}

static void a_tensor_keeps_its_quantization(void) {
  foveal_tensor* tensor;
  int32_t axis;
  const float* scales;
  const int32_t* zero_points;
  size_t count;
  OK(foveal_tensor_create(FOVEAL_I8, INTS(3, 2), 2, &tensor));
  OK(foveal_tensor_set_quantization(tensor, 1, FLOATS(0.5f, 2), (const int32_t[]){1, -1}, 2));
  INVALID("number of scales", foveal_tensor_set_quantization(tensor, 0, FLOATS(1, 2), NULL, 2));
  INVALID("number of scales",
          foveal_tensor_set_quantization(tensor, FOVEAL_PER_TENSOR, FLOATS(1, 2), NULL, 2));
  INVALID("axis", foveal_tensor_set_quantization(tensor, -2, FLOATS(1), NULL, 1));
  INVALID("above 0", foveal_tensor_set_quantization(tensor, FOVEAL_PER_TENSOR, FLOATS(0), NULL, 1));
  OK(foveal_tensor_quantization(tensor, &axis, &scales, &zero_points, &count));
  CHECK(axis == 1 && count == 2 && scales[1] == 2 && zero_points[1] == -1);

  OK(foveal_tensor_set_quantization(tensor, FOVEAL_PER_TENSOR, FLOATS(3), NULL, 1));
  OK(foveal_tensor_quantization(tensor, &axis, &scales, &zero_points, &count));
  CHECK(axis == FOVEAL_PER_TENSOR && count == 1 && scales[0] == 3 && zero_points[0] == 0);
  OK(foveal_tensor_set_quantization(tensor, 0, NULL, NULL, 0));
  OK(foveal_tensor_quantization(tensor, NULL, NULL, NULL, &count));
  CHECK(count == 0);
  foveal_tensor_free(tensor);
}

static void types_have_sizes(void) {
  size_t size;
  OK(foveal_type_size(FOVEAL_BF16, &size));
  CHECK(size == 2);
  OK(foveal_type_size(FOVEAL_KEYPOINT, &size));
  CHECK(size == sizeof(foveal_keypoint));
  INVALID("type", foveal_type_size(FOVEAL_KEYPOINT + 1, &size));
  CHECK(size == 0);
}

static void bad_descriptions_are_refused(void) {
  float data[2];
  foveal_tensor* tensor = GARBAGE;
  INVALID("type", foveal_tensor_create(FOVEAL_NO_TYPE, INTS(1), 1, &tensor));
  CHECK(tensor == NULL);
  INVALID("type", foveal_tensor_create(256 + FOVEAL_F32, INTS(1), 1, &tensor));
  INVALID("negative", foveal_tensor_create(FOVEAL_F32, INTS(-1), 1, &tensor));
  INVALID("shape", foveal_tensor_create(FOVEAL_F32, INTS(1), (size_t)-1, &tensor));
  INVALID("", foveal_tensor_create(FOVEAL_F32, INTS(INT64_MAX, 4), 2, &tensor));
  FAILS(FOVEAL_ERROR_UNSUPPORTED, "at most 8 axes",
        foveal_tensor_create(FOVEAL_F32, ALL(INTS(1, 1, 1, 1, 1, 1, 1, 1, 1)), &tensor));
  FAILS(FOVEAL_ERROR_DEVICE, "out of memory",
        foveal_tensor_create(FOVEAL_F64, INTS(1 << 20, 1 << 20), 2, &tensor));
  INVALID("null", foveal_tensor_view(NULL, FOVEAL_F32, INTS(1), NULL, 1, &tensor));
  INVALID("multiple of 4",
          foveal_tensor_view((char*)data + 1, FOVEAL_F32, INTS(1), NULL, 1, &tensor));
  INVALID("", foveal_tensor_view(data, FOVEAL_F32, INTS(3), INTS(INT64_MAX), 1, &tensor));
}

void test_tensors(const foveal_device* cpu) {
  an_owned_tensor_begins_as_zeros();
  scalars_and_empty_tensors_need_no_arrays();
  a_view_shares_strided_memory(cpu);
  a_const_view_is_never_written();
  a_tensor_keeps_its_quantization();
  types_have_sizes();
  bad_descriptions_are_refused();
}
