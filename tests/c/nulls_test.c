// One null at a time among good arguments. through_ctypes.py gives every function all nulls.

#include "harness.h"

#define REFUSED(argument, call) INVALID(argument ": expected a pointer, got null", call)

static void for_devices_and_tensors(const foveal_device* cpu, foveal_tensor* x) {
  foveal_device* device;
  foveal_tensor* tensor;
  const int64_t *shape = GARBAGE, *strides = GARBAGE;
  size_t rank = 1;
  REFUSED("name", foveal_device_create(NULL, 0, 0, &device));
  REFUSED("result", foveal_device_create("cpu", 0, 0, NULL));
  REFUSED("shape", foveal_tensor_create(FOVEAL_F32, NULL, 1, &tensor));
  REFUSED("result", foveal_tensor_clone(x, NULL));
  REFUSED("tensor", foveal_tensor_to_device(NULL, cpu, &tensor));
  REFUSED("device", foveal_tensor_to_device(x, NULL, &tensor));
  REFUSED("destination", foveal_tensor_copy(NULL, x));
  REFUSED("source", foveal_tensor_copy(x, NULL));
  REFUSED("scales", foveal_tensor_set_quantization(x, 0, NULL, NULL, 1));
  REFUSED("tensor", foveal_tensor_shape(NULL, &shape, &strides, &rank));
  CHECK(shape == NULL && strides == NULL && rank == 0);
}

static void for_models(const foveal_device* cpu, foveal_tensor* x) {
  foveal_model *model = load_accumulator(cpu), *other;
  foveal_state* state;
  foveal_request* request;
  foveal_tensor* tensor;
  REFUSED("path", foveal_model_load(NULL, cpu, NULL, &other));
  REFUSED("device", foveal_model_load("net.onnx", NULL, NULL, &other));
  REFUSED("content", foveal_model_load_bytes(NULL, 1, cpu, NULL, &other));
  REFUSED("port", foveal_port_shape(NULL, NULL, NULL, NULL));
  REFUSED("outputs", foveal_state_create(model, NULL, NAMES("total"), 1, &state));
  REFUSED("inputs", foveal_state_create(model, NAMES("sum"), NAMES(NULL), 1, &state));
  OK(foveal_request_create(model, &request));
  REFUSED("request", foveal_request_set_input(NULL, "x", x));
  REFUSED("name", foveal_request_set_input(request, NULL, x));
  REFUSED("tensor", foveal_request_set_input(request, "x", NULL));
  REFUSED("tensor", foveal_request_set_output(request, "sum", NULL));
  REFUSED("names", foveal_request_choose_outputs(request, NULL, 1));
  REFUSED("name", foveal_request_choose_outputs(request, NAMES(NULL), 1));
  REFUSED("state", foveal_request_set_state(request, NULL));
  REFUSED("name", foveal_request_output(request, NULL, &tensor));
  foveal_request_free(request);
  foveal_model_free(model);
}

static void for_operators(const foveal_device* cpu, foveal_tensor* x) {
  foveal_op* op = op_named("unary");
  foveal_operator* configured;
  foveal_tensor *y, *none = NULL;
  REFUSED("op", foveal_op_set_int(NULL, "alpha", 1));
  REFUSED("option", foveal_op_set_int(op, NULL, 1));
  REFUSED("values", foveal_op_set_reals(op, "alpha", NULL, 1));
  REFUSED("values", foveal_op_get_reals(op, "alpha", NULL, 1, NULL));
  REFUSED("word", foveal_op_set_word(op, "kind", NULL));
  REFUSED("op", foveal_compute(NULL, cpu, &x, 1, &y, 1));
  REFUSED("device", foveal_compute(op, NULL, &x, 1, &y, 1));
  REFUSED("inputs", foveal_compute(op, cpu, NULL, 1, &y, 1));
  REFUSED("outputs", foveal_compute(op, cpu, &x, 1, NULL, 1));
  INVALID("inputs", foveal_compute(op, cpu, &x, (size_t)-1, &y, 1));
  INVALID("outputs", foveal_compute(op, cpu, &x, 1, &y, (size_t)-1));
  INVALID("got nothing", foveal_compute(op, cpu, &none, 1, &y, 1));
  INVALID("got nothing", foveal_compute_into(op, cpu, &x, 1, &none, 1));
  INVALID("got nothing", foveal_operator_create(op, cpu, &none, 1, 1, NULL, 0, &configured));
  INVALID("got nothing", foveal_operator_create(op, cpu, &x, 1, 0, &none, 1, &configured));
  OK(foveal_operator_create(op, cpu, &x, 1, 0, NULL, 0, &configured));
  REFUSED("operator", foveal_operator_run(NULL, &x, 1, &x, 1));
  REFUSED("outputs", foveal_operator_run(configured, &x, 1, NULL, 1));
  REFUSED("outputs", foveal_operator_make_outputs(configured, NULL, 1));
  INVALID("got nothing", foveal_operator_run(configured, &none, 1, &x, 1));
  INVALID("got nothing", foveal_operator_run(configured, &x, 1, &none, 1));
  foveal_operator_free(configured);
  foveal_op_free(op);
}

void test_nulls(const foveal_device* cpu) {
  foveal_tensor* x = view_floats(FLOATS(1, 2), INTS(1, 2), 2);
  for_devices_and_tensors(cpu, x);
  for_models(cpu, x);
  for_operators(cpu, x);
  foveal_tensor_free(x);
}
