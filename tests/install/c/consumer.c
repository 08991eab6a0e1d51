// Runs a kernel, and gets an error that the library has thrown and caught.

#include <foveal/foveal.h>

int main(void) {
  float values[] = {3, 3};
  const int64_t size = 2;
  foveal_device* cpu = NULL;
  foveal_op* softmax = NULL;
  foveal_tensor* x = NULL;
  foveal_model* model = NULL;
  foveal_device_create("cpu", 0, FOVEAL_PRECISION_FULL, &cpu);
  foveal_op_create("softmax", &softmax);
  foveal_tensor_view(values, FOVEAL_F32, &size, NULL, 1, &x);
  foveal_compute_into(softmax, cpu, &x, 1, &x, 1);
  const foveal_status status = foveal_model_load("absent.onnx", cpu, NULL, &model);
  foveal_tensor_free(x);
  foveal_op_free(softmax);
  foveal_device_free(cpu);
  return status == FOVEAL_ERROR_IO && values[1] == 0.5f ? 0 : 1;
}
