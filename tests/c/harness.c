#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "onnx_files.h"

void check(int is_true, const char* condition, const char* file, int line) {
  if (is_true) return;
  fprintf(stderr, "%s:%d: %s\nThe latest error: %s\n", file, line, condition,
          foveal_error_message());
  _Exit(1);
}

void skip(const char* missing) {
  fprintf(stderr, "missing: %s\n", missing);
  _Exit(getenv("FOVEAL_NO_SKIPS") != NULL ? 1 : 77);
}

int same_text(const char* a, const char* b) { return strcmp(a, b) == 0; }

int is_listed(const char* name, const char* const* names, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (same_text(name, names[i])) return 1;
  }
  return 0;
}

int holds(const foveal_tensor* tensor, const float* expected, size_t count) {
  foveal_tensor* dense;
  foveal_type type;
  int64_t elements;
  const void* data;
  OK(foveal_tensor_clone(tensor, &dense));
  OK(foveal_tensor_type(dense, &type));
  OK(foveal_tensor_elements(dense, &elements));
  OK(foveal_tensor_data(dense, &data));
  int agrees = type == FOVEAL_F32 && elements == (int64_t)count;
  for (size_t i = 0; agrees && i < count; ++i) {
    agrees = fabsf(((const float*)data)[i] - expected[i]) < 1e-6f;
  }
  foveal_tensor_free(dense);
  return agrees;
}

int gave(const foveal_request* request, const char* name, const float* expected, size_t count) {
  foveal_tensor* result;
  OK(foveal_request_output(request, name, &result));
  const int agrees = holds(result, expected, count);
  foveal_tensor_free(result);
  return agrees;
}

foveal_tensor* view_floats(float* data, const int64_t* shape, size_t rank) {
  foveal_tensor* tensor;
  OK(foveal_tensor_view(data, FOVEAL_F32, shape, NULL, rank, &tensor));
  return tensor;
}

foveal_op* op_named(const char* name) {
  foveal_op* op;
  OK(foveal_op_create(name, &op));
  return op;
}

foveal_model* load_accumulator(const foveal_device* device) {
  const onnx_message file = onnx_accumulator();
  foveal_model* model;
  OK(foveal_model_load_bytes(file.bytes, file.size, device, NULL, &model));
  return model;
}
