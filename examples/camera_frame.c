// Prepares a camera's frame for a model of one f32[1, 3, height, width] input, and runs that.

#include <foveal/foveal.h>
#include <stdio.h>
#include <stdlib.h>

static void check(foveal_status status) {
  if (status == FOVEAL_OK) return;
  fprintf(stderr, "%s\n", foveal_error_message());
  exit(1);
}

static const char* name_of(const foveal_port* port) {
  const char* name;
  check(foveal_port_name(port, &name));
  return name;
}

int main(int count, char** words) {
  if (count != 2) {
    fprintf(stderr, "usage: %s MODEL\n", words[0]);
    return 2;
  }
  foveal_device* cpu;
  foveal_model* model;
  check(foveal_device_create("cpu", 0, FOVEAL_PRECISION_FULL, &cpu));
  check(foveal_model_load(words[1], cpu, NULL, &model));

  const foveal_port *const *inputs, *const *outputs;
  const int64_t* shape;
  size_t input_count;
  int32_t rank = 0;
  check(foveal_model_inputs(model, &inputs, &input_count));
  check(foveal_model_outputs(model, &outputs, NULL));
  if (input_count == 1) check(foveal_port_shape(inputs[0], &shape, NULL, &rank));
  if (rank != 4) {
    fprintf(stderr, "expected a model with one input of 4 axes\n");
    return 1;
  }

  // 640 RGB pixels in each row of 2048 bytes.
  static uint8_t rows[480][2048];
  foveal_tensor *frame, *picture, *result;
  check(foveal_tensor_view_const(rows, FOVEAL_U8, (int64_t[]){480, 640, 3}, (int64_t[]){2048, 3, 1},
                                 3, &frame));

  foveal_op* prepare;
  check(foveal_op_create("prepare_image", &prepare));
  check(foveal_op_set_ints(prepare, "size", shape + 2, 2));
  check(foveal_op_set_word(prepare, "fit", "letterbox"));
  check(foveal_compute(prepare, cpu, &frame, 1, &picture, 1));

  foveal_request* request;
  int64_t elements;
  check(foveal_request_create(model, &request));
  check(foveal_request_set_input(request, name_of(inputs[0]), picture));
  check(foveal_request_run(request));
  check(foveal_request_output(request, name_of(outputs[0]), &result));
  check(foveal_tensor_elements(result, &elements));
  printf("%s has %lld elements\n", name_of(outputs[0]), (long long)elements);

  foveal_tensor_free(result);
  foveal_tensor_free(picture);
  foveal_tensor_free(frame);
  foveal_request_free(request);
  foveal_op_free(prepare);
  foveal_model_free(model);
  foveal_device_free(cpu);
  return elements > 0 ? 0 : 1;
}
